"""The interface for training, adapting and loading a detector's head."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_ml.heads.head import FrozenModel, Head


@dataclass(frozen=True)
class Samples:
    """Training data. Each field has one entry per window.

    An entry of `windows` lists the features of the window's proposals. The `weights` of one clip's
    windows sum to 1 on average.
    """

    windows: list[list[FloatArray]]
    violent: NDArray[np.bool]
    weights: FloatArray
    folds: NDArray[np.integer]

    @cached_property
    def primary_proposals(self) -> list[FloatArray]:
        """The features of each window's first proposal, which is its most prominent one."""
        return [window[0] for window in self.windows]


class Trainer(FrozenModel):
    """The base class of trainers. Its fields are the options in `--detector NAME:OPTION=VALUE`.

    Inference imports the trainers to load heads, and torch takes seconds to import. A trainer
    therefore imports torch inside the methods that need it.
    """

    # A neural network is slow to train, and the scale of its logits differs between training runs.
    # It is therefore trained once, and calibrated on one held-out fold.
    trains_once: ClassVar[bool] = False
    supports_adaptation: ClassVar[bool] = False

    fit: Literal["fresh", "adapt", "none"] = "fresh"
    # The prior odds that calibration assumes: non-violent clips per violent clip.
    calm_per_fight: PositiveFloat = 1

    @classmethod
    @abstractmethod
    def load_head(cls, path: Path, settings: Settings) -> Head:
        """Load a head. Raise OSError or ValueError if `path` is not a head of this type."""

    @abstractmethod
    def train_head(self, samples: Samples, settings: Settings) -> Head:
        """Train an uncalibrated head. On a CPU, the same samples give the same head."""

    def adapt_head(self, samples: Samples, initial_head: Head) -> Head:
        """Fine-tune `initial_head` on `samples`. Requires `supports_adaptation`."""
        raise NotImplementedError
