"""Detects whether a window contains audio activity to classify, and whether it contains a voice."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from upstander_core.media.arrays import FloatArray
from upstander_core.media.audio import SAMPLE_RATE

_FRAME_LENGTH, _HOP_LENGTH, _FFT_SIZE = 640, 320, 1024
_VOICE_BAND_HZ = (200, 4000)
_PITCH_RANGE_HZ = (70, 1000)
_MIN_LEVEL_DBFS = -60.0
_MIN_FRAME_COUNT = 5
# The level of hum, hiss and fan noise varies by less than this. Even steady crowd noise exceeds it.
_MIN_DYNAMIC_RANGE_DB = 3.0
# A frame is voiced if its normalised autocorrelation exceeds this at a lag in the pitch range.
_MIN_AUTOCORRELATION = 0.5


@dataclass(frozen=True, slots=True)
class Activity:
    is_active: bool
    has_voice: bool


_NO_ACTIVITY = Activity(is_active=False, has_voice=False)


def detect_activity(samples: FloatArray) -> Activity:
    """Test 16 kHz mono `samples` for non-stationary energy in the voice band, and for pitch."""
    if len(samples) < _FRAME_LENGTH + _MIN_FRAME_COUNT * _HOP_LENGTH:
        return _NO_ACTIVITY
    hann_window = np.hanning(_FRAME_LENGTH)
    frames = sliding_window_view(samples, _FRAME_LENGTH)[::_HOP_LENGTH] * hann_window
    power = np.abs(np.fft.rfft(frames, _FFT_SIZE)) ** 2
    frequencies_hz = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
    power[:, (frequencies_hz < _VOICE_BAND_HZ[0]) | (frequencies_hz > _VOICE_BAND_HZ[1])] = 0
    levels_dbfs = 10 * np.log10(2 * power.sum(1) / (_FFT_SIZE * (hann_window**2).sum()) + 1e-12)
    is_audible = levels_dbfs > _MIN_LEVEL_DBFS
    floor_dbfs, peak_dbfs = np.percentile(levels_dbfs, [10, 95])
    if is_audible.sum() < _MIN_FRAME_COUNT or peak_dbfs - floor_dbfs < _MIN_DYNAMIC_RANGE_DB:
        return _NO_ACTIVITY

    autocorrelation = np.fft.irfft(power[is_audible])
    pitch_lags = slice(SAMPLE_RATE // _PITCH_RANGE_HZ[1], SAMPLE_RATE // _PITCH_RANGE_HZ[0])
    is_voiced = autocorrelation[:, pitch_lags].max(1) > _MIN_AUTOCORRELATION * autocorrelation[:, 0]
    return Activity(is_active=True, has_voice=bool(is_voiced.sum() >= _MIN_FRAME_COUNT))
