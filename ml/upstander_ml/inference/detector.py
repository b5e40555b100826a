"""The detector interface, and the functions that find and load a detector's head."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray
from upstander_core.media.clip import Clip
from upstander_core.schemas.errors import SetupError
from upstander_core.schemas.messages import Interval, Span
from upstander_ml.encoders.checkpoint import Checkpoint
from upstander_ml.heads.head import Head
from upstander_ml.heads.migration import needs_migration
from upstander_ml.heads.trainer import Trainer
from upstander_ml.proposals.observations import Observation

_Inputs = TypeVar("_Inputs")

# Yields the windows of a span, then the intervals that could not be decoded. It runs in the decoder
# process and is pickled by name, so it must be defined at module level.
Reader = Callable[[Clip, Span], Iterator[Observation[_Inputs] | Interval]]


class Detector(Protocol[_Inputs]):
    """Converts a span to the features of its proposals. Training changes only the head."""

    batch_size: int

    @property
    def read_proposals(self) -> Reader[_Inputs]: ...

    @property
    def read_augmented(self) -> Reader[_Inputs] | None:
        """The reader of augmented windows for training, or None if the detector has none."""

    def compute_features(self, batch: Sequence[_Inputs]) -> Sequence[FloatArray] | FloatArray:
        """Return one array per proposal. It is always called from the same thread."""


AnyDetector = Detector[Any]


class DetectorFactory(Protocol):
    """A detector's class. Its attributes are cheap to read: only instantiation loads an encoder."""

    @property
    def name(self) -> str:
        """The versioned name. It changes with the features, so that stale heads are rejected."""

    @property
    def checkpoint(self) -> Checkpoint | None: ...

    @property
    def shipped_head_path(self) -> Path:
        """A site's head has the same file name. The file is absent if no head is shipped."""

    @property
    def trainer(self) -> type[Trainer]: ...

    @property
    def read_augmented(self) -> Reader[Any] | None: ...

    def get_precision(self, settings: Settings) -> str:
        """Return the numeric type of the encoder on this machine, or "" if there is no encoder."""

    def __call__(self, settings: Settings) -> AnyDetector: ...


def find_head_path(detector: DetectorFactory, heads_dir: Path | None) -> Path:
    """Return the detector's head in `heads_dir` if there is one, and otherwise the shipped head."""
    shipped_path = detector.shipped_head_path
    if heads_dir and not any([*heads_dir.glob("*.json"), *heads_dir.glob("*.safetensors")]):
        raise SetupError(f"UPSTANDER_HEADS_DIR ({heads_dir}) contains no head files.")
    if heads_dir and (heads_dir / shipped_path.name).exists():
        return heads_dir / shipped_path.name
    if not shipped_path.exists():
        raise SetupError(
            f"The {shipped_path.stem} detector has no shipped head. Train one with `upstander train"
            f" DATA --detector {shipped_path.stem} --out DIR`, and set UPSTANDER_HEADS_DIR=DIR."
            " docs/training.md lists the options, such as starting from a pretrained checkpoint."
        )
    return shipped_path


def load_head(detector: DetectorFactory, settings: Settings) -> Head:
    """Load the detector's head. Raise SetupError if the file is outdated or invalid."""
    path = find_head_path(detector, settings.heads_dir)
    if settings.heads_dir and needs_migration(path):
        raise SetupError(
            f"{path} has the format of an earlier release. Run `upstander migrate` with"
            f" UPSTANDER_HEADS_DIR={path.parent} to convert it. Its scores will not change."
        )
    try:
        head = detector.trainer.load_head(path, settings)
    except (OSError, ValueError) as error:
        raise SetupError(f"{path} is not a head from `upstander train`: {error}") from error
    if head.detector != detector.name:
        raise SetupError(
            f"{path} is for detector {head.detector!r}, expected {detector.name!r}: train it again."
        )
    return head
