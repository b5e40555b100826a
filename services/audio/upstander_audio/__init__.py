"""The audio service: scores live windows and upload spans."""
