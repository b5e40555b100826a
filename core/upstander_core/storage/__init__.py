"""Blob stores and file operations."""
