"""The base class of detectors that have no pretrained encoder."""

from collections.abc import Sequence

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray


class EncoderlessDetector:
    """By default, a proposal's inputs from the decoder process are also its features."""

    checkpoint = None
    batch_size = 8

    def __init__(self, settings: Settings) -> None:
        pass

    @staticmethod
    def get_precision(settings: Settings) -> str:
        return ""

    def compute_features(self, batch: Sequence[FloatArray]) -> Sequence[FloatArray]:
        return batch
