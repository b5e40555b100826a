"""`upstander serve`: runs every service on one machine."""
