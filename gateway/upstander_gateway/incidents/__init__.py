"""Routes for reviewing, reporting and exporting incidents."""
