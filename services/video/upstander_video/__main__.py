"""The entry point of the video service."""

from upstander_core.runtime.scoring_worker import run_scoring_worker
from upstander_ml.inference.scorer import Scorer
from upstander_ml.inference.video_detectors import select_video_detector

run_scoring_worker(
    "video", lambda settings: Scorer("video", select_video_detector(settings), settings)
)
