"""The options of MFCC-CNN training. Modules that import torch are imported on first use."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from upstander_core.config.settings import Settings
from upstander_ml.heads.head import Head
from upstander_ml.heads.trainer import Samples, Trainer


class MfccTrainer(Trainer):
    trains_once: ClassVar[bool] = True

    steps: int = Field(default=6000, ge=10)

    @classmethod
    def load_head(cls, path: Path, settings: Settings) -> Head:
        from upstander_ml.papers.mfcc.head import MfccHead

        return MfccHead.read_file(path)

    def train_head(self, samples: Samples, settings: Settings) -> Head:
        from upstander_ml.papers.mfcc.training import train_head

        return train_head(samples, self.steps)
