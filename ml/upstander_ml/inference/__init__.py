"""Converts spans to scored windows, with the same code for every detector and every command."""
