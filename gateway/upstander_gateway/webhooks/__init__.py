"""Routes for webhooks and their delivery logs."""
