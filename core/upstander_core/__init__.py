"""Infrastructure that all services share. It imports no model code and no service."""
