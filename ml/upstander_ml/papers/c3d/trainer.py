"""The options of C3D training. Modules that import torch are imported on first use."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field, FilePath, PositiveInt

from upstander_core.config.settings import Settings
from upstander_core.schemas.errors import SetupError
from upstander_ml.encoders.device import should_use_gpu
from upstander_ml.heads.head import Head
from upstander_ml.heads.trainer import Samples, Trainer

DEFAULT_EPOCH_COUNT = 50
_DEFAULT_CPU_WIDTH = 1 / 16


class C3dTrainer(Trainer):
    trains_once: ClassVar[bool] = True

    # Multiplies the channel counts. The default is 1 on a GPU or with `sports1m`.
    width: float | None = Field(default=None, ge=1 / 64, le=1)
    epochs: PositiveInt = DEFAULT_EPOCH_COUNT
    # A pretrained checkpoint. With it, only the classifier is trained.
    sports1m: FilePath | None = None

    @classmethod
    def load_head(cls, path: Path, settings: Settings) -> Head:
        from upstander_ml.papers.c3d.head import C3dHead

        return C3dHead.read_file(path).load_on_device(_select_device(settings))

    def train_head(self, samples: Samples, settings: Settings) -> Head:
        from upstander_ml.papers.c3d.training import train_head

        if self.sports1m and self.width not in (None, 1):
            raise SetupError(f"A Sports-1M checkpoint requires width=1, got width={self.width}.")
        device = _select_device(settings)
        width = self.width or (1 if self.sports1m or device == "cuda" else _DEFAULT_CPU_WIDTH)
        return train_head(samples, width, self.epochs, self.sports1m, device)


def _select_device(settings: Settings) -> str:
    return "cuda" if should_use_gpu(settings) else "cpu"
