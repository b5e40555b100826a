"""The default audio detector, whose features are statistics of the Whisper encoder's layers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_ml.encoders.checkpoint import Checkpoint
from upstander_ml.heads.whisper.trainer import WhisperTrainer
from upstander_ml.proposals.audio_augmentation import (
    add_reverberation_and_noise,
    perturb_speed,
    raise_pitch,
)
from upstander_ml.proposals.audio_windows import (
    read_audio_proposals,
    read_augmented_audio_proposals,
)


class WhisperDetector:
    name = "whisper-2"
    checkpoint = Checkpoint(
        "openai/whisper-tiny",
        revision="169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        sha256="7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    )
    shipped_head_path = Path(__file__).parents[1] / "heads" / "whisper" / "whisper.json"
    trainer = WhisperTrainer
    batch_size = 8
    read_proposals = staticmethod(read_audio_proposals)
    read_augmented = staticmethod(
        partial(
            read_augmented_audio_proposals,
            (add_reverberation_and_noise, perturb_speed, raise_pitch),
        )
    )

    def __init__(self, settings: Settings) -> None:
        # torch takes seconds to import, and `serve` needs only the class attributes.
        from upstander_ml.encoders.whisper.runtime import WhisperRuntime

        self._runtime = WhisperRuntime(self.checkpoint.fetch_weights(settings.model_dir))

    @staticmethod
    def get_precision(settings: Settings) -> str:
        return "float32"

    def compute_features(self, batch: Sequence[FloatArray]) -> FloatArray:
        return self._runtime.embed_batch(batch)
