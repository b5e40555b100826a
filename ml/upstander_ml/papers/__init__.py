"""The detectors of the two papers."""
