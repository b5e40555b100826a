"""The head of the default video detector."""
