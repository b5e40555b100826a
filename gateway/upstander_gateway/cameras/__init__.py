"""Routes for live cameras."""
