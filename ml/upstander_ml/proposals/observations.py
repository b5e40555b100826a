"""The data types that carry a span's proposals from the decoder process to the head."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from upstander_core.media.arrays import FloatArray
from upstander_core.schemas.messages import Failure, Interval, VisibilityFault

_Inputs = TypeVar("_Inputs")


@dataclass(frozen=True, slots=True)
class Proposal(Generic[_Inputs]):
    """One candidate to classify: a moving region, or a window of active audio.

    `box` is (left, top, right, bottom) as fractions of the frame size. It is empty for audio.
    """

    inputs: _Inputs
    box: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Observation(Generic[_Inputs]):
    """One window's proposals, strongest first. A static or silent window has none."""

    interval: Interval
    proposals: tuple[Proposal[_Inputs], ...] = ()
    voice: bool = False
    visibility_fault: VisibilityFault | None = None


@dataclass(frozen=True, slots=True)
class SpanFeatures:
    """A span after feature extraction: each proposal's `inputs` is its feature array.

    `lost` lists the intervals in which frames are missing or corrupt.
    """

    windows: tuple[Observation[FloatArray], ...] = ()
    lost: tuple[Interval, ...] = ()
    failure: Failure | None = None
