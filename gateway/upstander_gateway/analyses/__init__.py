"""Routes for uploads and their analyses."""
