"""Labelled clips, the feature cache, and the fitting and calibration of heads."""
