"""Models of a camera: its definition, its state in the API, and its trial report."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StrictBool, StrictFloat

from upstander_core.schemas.camera_address import validate_camera_url
from upstander_core.schemas.fields import ForbidExtraModel, Label, Name
from upstander_core.schemas.messages import Failure
from upstander_core.schemas.schedule import Schedule

Sensitivity = Literal["low", "normal", "high"]
CameraStatus = Literal["connecting", "online", "offline"]

# The minimum probability at which a window opens an incident.
OPEN_THRESHOLDS: dict[Sensitivity, float] = {"low": 0.95, "normal": 0.85, "high": 0.7}
# The minimum probability at which a window extends an open incident.
CONTINUE_THRESHOLD = 0.5

UnitFloat = Annotated[StrictFloat, Field(ge=0, le=1)]
Zone = Annotated[tuple[tuple[UnitFloat, UnitFloat], ...], Field(min_length=3, max_length=64)]
Address = Annotated[str, Field(max_length=2000, examples=["rtsp://camera.example/stream2"])]


def _reject_boolean(value: object) -> object:
    """`Literal[0]` alone accepts `False`, which equals 0."""
    if isinstance(value, bool):
        raise ValueError(f"expected 0, 90, 180 or 270, got {value}")
    return value


Rotation = Annotated[
    Literal[0, 90, 180, 270],
    BeforeValidator(_reject_boolean),
    Field(description="The clockwise angle that makes frames upright. It affects only scoring."),
]


class CameraOptions(ForbidExtraModel):
    location: Label | None = None
    group: Label | None = None
    sensitivity: Sensitivity = "normal"
    threshold: StrictFloat | None = Field(
        None, ge=CONTINUE_THRESHOLD, le=1, description="Overrides the threshold of `sensitivity`."
    )
    ignore_zones: tuple[Zone, ...] = Field(
        (), max_length=20, description="Polygons of (x, y) points, as fractions of the frame."
    )
    rotation: Rotation = 0
    schedule: Schedule | None = Field(
        None, description="When the camera is armed. Null means always."
    )
    sound: StrictBool = False
    calm_sound_means_play: StrictBool | None = Field(
        None, description="If null, the global setting applies."
    )
    trial: StrictBool = Field(
        False,
        description="If true, incidents send no alerts, and a trial report is collected.",
    )

    @property
    def open_threshold(self) -> float:
        return self.threshold or OPEN_THRESHOLDS[self.sensitivity]


class CameraDefinition(CameraOptions):
    name: Name
    url: Annotated[Address, AfterValidator(validate_camera_url)] = Field(repr=False)
    # The default is not stored, because the previous release rejects unknown fields.
    rotation: Rotation = Field(0, exclude_if=lambda rotation: rotation == 0)


class Camera(CameraOptions, extra="ignore"):
    id: str
    name: str
    url: str = Field(description="The URL, with every part that may be a password redacted.")
    status: CameraStatus
    fault: Failure | None = Field(description="The current fault, even during the grace period.")
    armed: bool = Field(description="True if the camera is within its schedule and not snoozed.")
    snoozed_until: datetime | None
    seen_at: datetime | None = Field(description="The time of the last usable frame.")
    windows_dropped: int
    from_settings: bool
    created_at: datetime


class TrialReport(BaseModel):
    watched_days: float = Field(description="The monitored time, in days of the camera's schedule.")
    threshold: float
    alerts: int = Field(description="The number of alerts that `threshold` would have caused.")
    alerts_per_day: float | None
    proposed_threshold: float | None = Field(
        description="The lowest threshold that does not exceed the requested alert rate."
        " Null until the camera has been monitored."
    )
