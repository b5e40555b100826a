"""Creates and updates the incident rows of cameras and uploads."""
