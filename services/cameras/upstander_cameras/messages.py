"""The messages between the service and a camera's decoder process. `*_at` fields are Unix times."""

from dataclasses import dataclass, field

from upstander_core.schemas.limits import Limits
from upstander_core.schemas.messages import Failure

# A polygon of (x, y) fractions of the frame size. The camera schema defines the same type, but
# importing it would load pydantic into every decoder process, which costs memory.
Zone = tuple[tuple[float, float], ...]


@dataclass(frozen=True, slots=True)
class StreamConfig:
    url: str = field(repr=False)
    audio_enabled: bool
    ignore_zones: tuple[Zone, ...]
    limits: Limits
    rotation: int = 0


@dataclass(frozen=True, slots=True)
class RecordingChunk:
    """The next bytes of a recording file: a copy of the stream that starts at a keyframe.

    All chunks of one file have the same `file_started_at`.
    """

    file_started_at: float
    ended_at: float
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class CapturedWindow:
    """One 2 s window of a live stream.

    recording_chunks: the stream data received since the previous window.
    snapshot: the window's last frame, as JPEG.
    clip: the window encoded for scoring, or None if it contains no motion.
    """

    started_at: float
    recording_chunks: list[RecordingChunk]
    fault: Failure | None
    snapshot: bytes | None = field(default=None, repr=False)
    clip: bytes | None = field(default=None, repr=False)
    has_audio: bool = False
