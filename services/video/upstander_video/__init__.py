"""The video service: scores live windows and upload spans."""
