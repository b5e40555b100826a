"""The entry point of the audio service."""

from upstander_core.runtime.scoring_worker import run_scoring_worker
from upstander_ml.inference.audio_detectors import select_audio_detector
from upstander_ml.inference.scorer import Scorer

run_scoring_worker(
    "audio", lambda settings: Scorer("audio", select_audio_detector(settings), settings)
)
