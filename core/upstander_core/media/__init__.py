"""Decoding of untrusted files into timestamped frames and audio samples, and MP4 encoding."""
