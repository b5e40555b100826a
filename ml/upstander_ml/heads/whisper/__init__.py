"""The head of the default audio detector."""
