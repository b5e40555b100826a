"""Selects and loads the detectors that the settings name."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from upstander_core.config.settings import Settings
from upstander_core.schemas.messages import Medium
from upstander_ml.encoders.checkpoint import Checkpoint
from upstander_ml.inference.audio_detectors import select_audio_detector
from upstander_ml.inference.detector import AnyDetector, DetectorFactory
from upstander_ml.inference.video_detectors import select_video_detector

Detectors = Mapping[Medium, DetectorFactory]


def select_detectors(settings: Settings) -> Detectors:
    if not settings.audio_enabled:
        return {"video": select_video_detector(settings)}
    return {"video": select_video_detector(settings), "audio": select_audio_detector(settings)}


def list_checkpoints(settings: Settings) -> list[Checkpoint]:
    detectors = select_detectors(settings).values()
    return [detector.checkpoint for detector in detectors if detector.checkpoint]


def load_detectors(detectors: Detectors, settings: Settings) -> dict[Medium, AnyDetector]:
    """Load the detectors concurrently. Video loads on this thread, so that Ctrl-C interrupts it."""
    with ThreadPoolExecutor(1) as pool:
        audio_future = pool.submit(detectors["audio"], settings) if "audio" in detectors else None
        loaded: dict[Medium, AnyDetector] = {}
        if "video" in detectors:
            loaded["video"] = detectors["video"](settings)
        if audio_future:
            loaded["audio"] = audio_future.result()
    return loaded
