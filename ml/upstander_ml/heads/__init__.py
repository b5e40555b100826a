"""Classifiers from features to a calibrated probability, with their trainers."""
