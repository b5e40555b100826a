"""Messages between services. proto/upstander/v1/messages.proto defines their wire format."""

from dataclasses import dataclass
from typing import Literal

Medium = Literal["video", "audio"]
# The services that process an upload.
QueueName = Literal["video", "audio", "fusion", "alerts"]
ServiceName = Literal[QueueName, "cameras", "recordings"]
# The reason why a fight could be missed in a window that was decoded.
# A window with "low_light" can still be classified, but less reliably.
VisibilityFault = Literal["dark", "covered", "noisy", "low_light"]


@dataclass(frozen=True, slots=True)
class Interval:
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class SeekPoint:
    """A packet from which a stream can be decoded, and the stream's clock just before it."""

    packet_number: int
    offset_s: float
    previous_s: float
    step_s: float
    position_bytes: int | None = None
    timestamp: int | None = None


@dataclass(frozen=True, slots=True)
class Span:
    """A time range of one stream, which is the unit of work for the video and audio services."""

    start_s: float
    end_s: float
    stream_index: int
    seek_point: SeekPoint
    stream_end_s: float


@dataclass(frozen=True, slots=True)
class Plan:
    """The spans into which a file is split. A medium that the file lacks has no spans."""

    duration_s: float = 0.0
    video: tuple[Span, ...] = ()
    audio: tuple[Span, ...] = ()
    lost: tuple[Interval, ...] = ()
    frame_rate: float = 0.0
    failure: Failure | None = None
    video_tracks: int = 0

    def get_spans(self, medium: Medium) -> tuple[Span, ...]:
        return self.video if medium == "video" else self.audio


@dataclass(frozen=True, slots=True)
class WindowScore:
    """A window's score. `probability` is None if it had no motion or audio activity to score."""

    start_s: float
    end_s: float
    probability: float | None = None
    box: tuple[float, ...] = ()
    voice: bool = False
    decided_by: str = ""
    visibility_fault: VisibilityFault | None = None

    @property
    def is_usable(self) -> bool:
        return self.visibility_fault in (None, "low_light")


@dataclass(frozen=True, slots=True)
class SpanEvidence:
    """A detector's result for one span. `lost` lists the intervals that were not decodable."""

    model: str = ""
    reliability: float = 0.0
    windows: tuple[WindowScore, ...] = ()
    lost: tuple[Interval, ...] = ()
    failure: Failure | None = None


@dataclass(frozen=True, slots=True)
class Wake:
    """Tells a service to poll the database for work. `analysis_id` is used only for logging."""

    analysis_id: str = ""
