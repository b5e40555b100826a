"""Serve footage, and record each access in the viewing log."""
