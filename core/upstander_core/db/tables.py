"""The database tables. Any change requires a migration. Times are Unix times in seconds."""

import time
import uuid
from typing import Annotated, ClassVar, Self

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, MetaData, Text, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

# SQLite auto-increments only a primary key whose type is exactly INTEGER.
SerialPrimaryKey = Annotated[
    int, mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
]
PublicId = Annotated[str, mapped_column(unique=True, insert_default=lambda: uuid.uuid4().hex)]
InsertTime = Annotated[float, mapped_column(insert_default=time.time)]


class Base(DeclarativeBase):
    type_annotation_map: ClassVar = {str: Text, float: Double}
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )


class PaginatedRow(Base):
    """A row that the API identifies by `id` and paginates by `number`."""

    __abstract__ = True

    number: Mapped[SerialPrimaryKey]
    id: Mapped[PublicId]
    created_at: Mapped[InsertTime]

    @classmethod
    def find_by_id(cls, session: Session, public_id: str, lock: bool = False) -> Self | None:
        query = select(cls).filter_by(id=public_id)
        return session.scalar(query.with_for_update() if lock else query)


def _build_covering_index(*leading_columns: str) -> Index:
    """Build an index with every filter column, so that filtering does not read large rows."""
    filter_columns = ("status", "violent", "camera", "reference", "recorded_at", "created_at")
    other_columns = (column for column in filter_columns if column not in leading_columns)
    return Index("_".join(["ix_analyses_by", *leading_columns]), *leading_columns, *other_columns)


class AnalysisRow(PaginatedRow):
    __tablename__ = "analyses"
    __table_args__ = (
        _build_covering_index("number"),
        *(
            _build_covering_index(column, "number")
            for column in ("status", "violent", "camera", "reference")
        ),
        Index(None, "owner", "number"),
    )

    status: Mapped[str]
    progress: Mapped[float] = mapped_column(default=0.0)
    violent: Mapped[bool | None]
    camera: Mapped[str | None]
    reference: Mapped[str | None]
    recorded_at: Mapped[float | None]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    fingerprint: Mapped[str | None]
    # The id of the named API key that uploaded the file.
    owner: Mapped[str | None]
    # The analysis as JSON: `summary` omits the windows, and `document` includes them.
    summary: Mapped[str]
    document: Mapped[str] = mapped_column(deferred=True)


class JobRow(Base):
    """One step of an analysis. Its jobs are deleted when the analysis ends."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "service", "done", "due_at"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: uuid.uuid4().hex)
    analysis_id: Mapped[str] = mapped_column(
        ForeignKey("analyses.id", ondelete="CASCADE"), index=True
    )
    service: Mapped[str]
    due_at: Mapped[float]
    is_long: Mapped[bool] = mapped_column(default=False)
    done: Mapped[bool] = mapped_column(default=False)
    attempts: Mapped[int] = mapped_column(default=0)
    leased_until: Mapped[float] = mapped_column(default=0.0)
    # Protobuf messages: a Span and its SpanEvidence, or a null request and the Plan.
    request: Mapped[bytes | None]
    result: Mapped[bytes | None]


class PreviewRow(Base):
    """A part of an upload, transcoded to H.264. The row is deleted after a few minutes."""

    __tablename__ = "previews"

    analysis_id: Mapped[str] = mapped_column(
        ForeignKey("analyses.id", ondelete="CASCADE"), primary_key=True
    )
    start_s: Mapped[int] = mapped_column(primary_key=True)
    changed_at: Mapped[InsertTime]
    leased_until: Mapped[float] = mapped_column(default=0.0)
    failure: Mapped[str | None]
    clip: Mapped[bytes | None] = mapped_column(deferred=True)


class WebhookRow(PaginatedRow):
    __tablename__ = "webhooks"

    url: Mapped[str]
    secret: Mapped[str]
    events: Mapped[list[str]] = mapped_column(JSON)


class DeliveryRow(PaginatedRow):
    """An outbox entry, either for a webhook or for one recipient of a channel."""

    __tablename__ = "deliveries"

    webhook_id: Mapped[str | None] = mapped_column(
        ForeignKey("webhooks.id", ondelete="CASCADE"), index=True
    )
    channel: Mapped[str | None]
    recipient: Mapped[str | None]
    analysis_id: Mapped[str | None]
    incident_id: Mapped[str | None] = mapped_column(index=True)
    type: Mapped[str]
    body: Mapped[str]
    status: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[int] = mapped_column(default=0)
    last_outcome: Mapped[str | None]
    next_attempt_at: Mapped[float | None] = mapped_column(index=True)


class HeartbeatRow(Base):
    __tablename__ = "heartbeats"

    worker_id: Mapped[str] = mapped_column(primary_key=True)
    service: Mapped[str]
    seen_at: Mapped[float]


class CounterRow(Base):
    __tablename__ = "tallies"

    name: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    total: Mapped[float]


class CameraRow(PaginatedRow):
    __tablename__ = "cameras"

    name: Mapped[str] = mapped_column(unique=True)
    # A CameraDefinition as JSON, including the camera's password.
    definition: Mapped[str]
    from_settings: Mapped[bool] = mapped_column(default=False)
    snoozed_until: Mapped[float] = mapped_column(default=0.0)
    status: Mapped[str] = mapped_column(default="connecting")
    fault_code: Mapped[str | None]
    fault_message: Mapped[str | None]
    seen_at: Mapped[float | None]
    windows_dropped: Mapped[int] = mapped_column(BigInteger, default=0)
    trial_watched_s: Mapped[float] = mapped_column(default=0.0)
    # The id of the worker that holds the lease.
    watcher: Mapped[str | None]
    leased_until: Mapped[float] = mapped_column(default=0.0)
    # When a snapshot was last requested, and the JPEG, which is kept for only a few seconds.
    picture_wanted_at: Mapped[float] = mapped_column(default=0.0)
    picture: Mapped[bytes | None] = mapped_column(deferred=True)


class WindowRow(Base):
    """A two-second camera window in the live queue. The row is deleted within seconds."""

    __tablename__ = "windows"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: uuid.uuid4().hex)
    camera_id: Mapped[str]
    started_at: Mapped[float]
    has_sound: Mapped[bool]
    # The service that processes the window next.
    service: Mapped[str] = mapped_column(default="video")
    due_at: Mapped[float]
    leased_until: Mapped[float] = mapped_column(default=0.0)
    # The video evidence and the audio evidence, each a protobuf SpanEvidence.
    seen: Mapped[bytes | None]
    heard: Mapped[bytes | None]
    clip: Mapped[bytes] = mapped_column(deferred=True)


class TrialEpisodeRow(Base):
    """An episode during a trial that would be an incident at the lowest threshold."""

    __tablename__ = "trial_episodes"
    __table_args__ = (Index(None, "camera_id", "ended_at"),)

    number: Mapped[SerialPrimaryKey]
    camera_id: Mapped[str] = mapped_column(ForeignKey("cameras.id", ondelete="CASCADE"))
    started_at: Mapped[float]
    ended_at: Mapped[float]
    peak_at: Mapped[float]
    probability: Mapped[float]


class CoverageRow(Base):
    """The coverage status. All alerts replicas share one row, so a change is reported once."""

    __tablename__ = "coverage"

    number: Mapped[SerialPrimaryKey]
    status: Mapped[str]
    message: Mapped[str]


class IncidentRow(PaginatedRow):
    __tablename__ = "incidents"
    __table_args__ = (Index(None, "camera_id", "ended_at"), Index(None, "camera", "number"))

    source: Mapped[str]
    status: Mapped[str] = mapped_column(default="open", index=True)
    camera_id: Mapped[str | None]
    camera: Mapped[str | None]
    location: Mapped[str | None]
    group: Mapped[str | None]
    analysis_id: Mapped[str | None] = mapped_column(index=True)
    offset_s: Mapped[float | None]
    started_at: Mapped[float] = mapped_column(index=True)
    ended_at: Mapped[float]
    peak_at: Mapped[float]
    closed_at: Mapped[float | None]
    probability: Mapped[float | None]
    box: Mapped[list[float] | None] = mapped_column(JSON)
    silent: Mapped[bool] = mapped_column(default=False)

    acknowledged_at: Mapped[float | None]
    acknowledged_by: Mapped[str | None]
    decision: Mapped[str | None]
    decided_by: Mapped[str | None]
    notes: Mapped[list[dict[str, object]]] = mapped_column(JSON, default=list)
    held: Mapped[bool] = mapped_column(default=False)

    footage: Mapped[str] = mapped_column(default="pending", index=True)
    footage_note: Mapped[str | None]
    clip_blob: Mapped[str | None]
    snapshot_blob: Mapped[str | None]
    clip_sha256: Mapped[str | None]
    clip_started_at: Mapped[float | None]
    # The end time of the recording chunks: now, and when the clip was last extracted.
    recorded_until: Mapped[float] = mapped_column(default=0.0)
    cut_until: Mapped[float | None]
    # The earliest time of the next clip extraction, and the number of attempts.
    cut_after: Mapped[float] = mapped_column(default=0.0)
    cut_attempts: Mapped[int] = mapped_column(default=0)
    leased_until: Mapped[float] = mapped_column(default=0.0)


class RecordingChunkRow(Base):
    """A source of an incident's clip. Chunks with the same `started_at` form one file."""

    __tablename__ = "reels"

    number: Mapped[SerialPrimaryKey]
    incident_id: Mapped[str] = mapped_column(
        ForeignKey("incidents.id", ondelete="CASCADE"), index=True
    )
    blob: Mapped[str] = mapped_column(index=True)
    started_at: Mapped[float]


class ViewingRow(PaginatedRow):
    """An entry in the viewing log. It is kept after the footage is deleted."""

    __tablename__ = "viewings"

    subject: Mapped[str]
    subject_id: Mapped[str] = mapped_column(index=True)
    what: Mapped[str]
    viewer: Mapped[str]
    address: Mapped[str | None]


class KeyRow(PaginatedRow):
    __tablename__ = "keys"

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    revoked_at: Mapped[float | None]


class SignInRow(Base):
    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    # Null for the installation's own key. `seal` is then that key's HMAC, keyed with the cookie.
    key_id: Mapped[str | None] = mapped_column(ForeignKey("keys.id", ondelete="CASCADE"))
    seal: Mapped[str | None]
    expires_at: Mapped[float]
