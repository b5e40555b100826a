"""The maximum size, duration and resolution of an input file."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    size_bytes: int
    duration_s: float
    pixels: int
