"""Augments training audio, so that a head cannot overfit to the acoustics or the speaker."""

from collections.abc import Callable

import numpy as np

from upstander_core.media.arrays import FloatArray
from upstander_core.media.audio import SAMPLE_RATE

Augmentation = Callable[[FloatArray, np.random.Generator], FloatArray]


def add_reverberation_and_noise(samples: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Add reverberation (RT60 of 0.2 to 1 s) and coloured noise (SNR of 5 to 25 dB)."""
    decay_s = rng.uniform(0.2, 1.0)
    times_s = np.arange(round(decay_s * SAMPLE_RATE)) / SAMPLE_RATE
    impulse_response = rng.standard_normal(len(times_s)) * 10 ** (-3 * times_s / decay_s)
    impulse_response *= rng.uniform(0.3, 1.5) / np.linalg.norm(impulse_response)
    impulse_response[0] = 1
    fft_size = 1 << (len(samples) + len(impulse_response)).bit_length()
    reverberant = np.fft.irfft(
        np.fft.rfft(samples, fft_size) * np.fft.rfft(impulse_response, fft_size)
    )[: len(samples)]

    noise_spectrum = np.fft.rfft(rng.standard_normal(fft_size))
    spectral_tilt = np.arange(200, len(noise_spectrum) + 200) ** -rng.uniform(0, 1)
    noise = np.fft.irfft(noise_spectrum * spectral_tilt)[: len(samples)]
    noise *= reverberant.std() / noise.std() * 10 ** (-rng.uniform(5, 25) / 20)
    return np.asarray(reverberant + noise, np.float32)


def perturb_speed(samples: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Scale speed and pitch together by a factor of 0.82 to 1.22."""
    return _resample_audio(samples, np.exp(rng.uniform(-0.2, 0.2)))


def raise_pitch(samples: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Scale speed and pitch together by a factor of 1.16 to 1.57, to simulate a child's voice.

    In recordings of adults, high pitch correlates with anger and fear.
    """
    return _resample_audio(samples, np.exp(rng.uniform(-0.45, -0.15)))


def _resample_audio(samples: FloatArray, length_factor: float) -> FloatArray:
    sample_count = round(len(samples) * length_factor)
    return np.asarray(np.fft.irfft(np.fft.rfft(samples), sample_count), np.float32)
