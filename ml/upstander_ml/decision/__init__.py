"""Fusion of video and audio evidence, and the incident state machine."""
