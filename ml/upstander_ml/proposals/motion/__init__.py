"""Motion detection and localisation within one window."""
