"""Selects the correction that makes a dim window resemble the well-lit training clips."""

from upstander_core.media.contrast import normalize_contrast
from upstander_core.media.denoising import denoise_frames
from upstander_core.media.noise import MIN_DENOISED_NOISE, measure_relative_noise
from upstander_core.media.shots import Frame


def enhance_frames(frames: list[Frame]) -> list[Frame]:
    """Correct one window's `frames`. Frames that have enough contrast are returned unchanged."""
    if measure_relative_noise(frames) >= MIN_DENOISED_NOISE:
        return denoise_frames(frames)
    return normalize_contrast(frames)
