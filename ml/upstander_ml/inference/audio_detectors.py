"""The audio detectors, by their value of `UPSTANDER_AUDIO_DETECTOR`."""

from upstander_core.config.choices import select_choice
from upstander_core.config.settings import Settings
from upstander_ml.inference.detector import DetectorFactory
from upstander_ml.inference.whisper import WhisperDetector
from upstander_ml.papers.mfcc.detector import MfccDetector

AUDIO_DETECTORS: dict[str, DetectorFactory] = {"whisper": WhisperDetector, "mfcc-cnn": MfccDetector}


def select_audio_detector(settings: Settings) -> DetectorFactory:
    return select_choice(AUDIO_DETECTORS, settings.audio_detector, "UPSTANDER_AUDIO_DETECTOR")
