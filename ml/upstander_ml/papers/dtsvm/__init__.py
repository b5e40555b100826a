"""The detector of "A Video-Based DT-SVM School Violence Detecting Algorithm"."""
