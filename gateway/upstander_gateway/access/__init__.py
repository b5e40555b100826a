"""Authentication and role-based authorisation."""
