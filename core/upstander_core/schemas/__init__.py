"""Data types of the API, the settings and the messages between services."""
