"""The queue of incidents whose clip is due.

The clip of an open incident is extracted again as its recording grows. The `cut_*` columns of an
incident hold the state of the extraction.
"""

import itertools
import time
from dataclasses import dataclass

from sqlalchemy import and_, case, select
from sqlalchemy.orm import Session

from upstander_core.db import incidents
from upstander_core.db.tables import IncidentRow, RecordingChunkRow
from upstander_core.queue.lease_queue import NOW, Lease, LeaseQueue
from upstander_core.schemas.incident import CLIP_MARGIN_S, MAX_CLIP_DURATION_S, UNFINISHED_FOOTAGE

# The last recording chunk may arrive this long after its incident closes.
_LAST_CHUNK_TIMEOUT_S = 10.0
_TRUNCATION_NOTE = f"The clip holds only the first {MAX_CLIP_DURATION_S / 60:g} minutes."

_MAX_END_AT = IncidentRow.started_at + MAX_CLIP_DURATION_S
_PADDED_END_AT = IncidentRow.ended_at + CLIP_MARGIN_S
_TARGET_END_AT = case((_PADDED_END_AT < _MAX_END_AT, _PADDED_END_AT), else_=_MAX_END_AT)
_IS_FIRST_CLIP_DUE = IncidentRow.cut_until.is_(None) & (IncidentRow.recorded_until > 0)
_IS_LONGER_CLIP_DUE = and_(
    IncidentRow.cut_until < IncidentRow.recorded_until,
    IncidentRow.cut_until < _TARGET_END_AT,
    IncidentRow.cut_after <= NOW,
)
_IS_FINAL_CLIP_DUE = (IncidentRow.status == "closed") & (
    (IncidentRow.recorded_until >= _TARGET_END_AT)
    | (IncidentRow.closed_at < NOW - _LAST_CHUNK_TIMEOUT_S)
)

CLIP_QUEUE = LeaseQueue(
    table=IncidentRow,
    id_column=IncidentRow.id,
    lease_column=IncidentRow.leased_until,
    duration_s=10.0,
    attempt_column=IncidentRow.cut_attempts,
    claim_filter=IncidentRow.footage.in_(UNFINISHED_FOOTAGE)
    & (_IS_FIRST_CLIP_DUE | _IS_LONGER_CLIP_DUE | _IS_FINAL_CLIP_DUE),
    # Camera incidents come first, because someone may be waiting to view a fight in progress.
    order_by=[IncidentRow.source != "camera", IncidentRow.cut_after, IncidentRow.number],
)


@dataclass(frozen=True, slots=True)
class ClipJob:
    """A claimed clip extraction. Times are seconds since the Unix epoch.

    Attributes:
        recordings: For each recording file, its start time and the blob names of its chunks.
        is_final: The incident is closed and no more footage is expected.
        is_up_to_date: The stored clip already ends at `end_at`.
    """

    incident_id: str
    analysis_id: str | None
    attempt: int
    start_at: float
    peak_at: float
    end_at: float
    recordings: tuple[tuple[float, tuple[str, ...]], ...]
    is_final: bool
    is_up_to_date: bool

    @property
    def lease(self) -> Lease:
        return Lease(self.incident_id, self.attempt)


@dataclass(frozen=True, slots=True)
class ClipResult:
    clip_blob: str
    snapshot_blob: str
    sha256: str
    started_at: float
    ended_at: float


def claim_clip_job(session: Session) -> ClipJob | None:
    row = CLIP_QUEUE.claim_row(session)
    if row is None:
        return None
    query = select(_TARGET_END_AT, _IS_FINAL_CLIP_DUE).where(IncidentRow.id == row.id)
    target_end_at, is_final = session.execute(query, {"now": time.time()}).one()
    end_at = target_end_at if is_final else min(target_end_at, row.recorded_until)
    return ClipJob(
        incident_id=row.id,
        analysis_id=row.analysis_id,
        attempt=row.cut_attempts,
        start_at=row.started_at - CLIP_MARGIN_S,
        peak_at=row.peak_at,
        end_at=end_at,
        recordings=_list_recordings(session, row.id),
        is_final=bool(is_final),
        is_up_to_date=row.cut_until == end_at and row.footage_note is None,
    )


def finish_clip_job(session: Session, job: ClipJob, outcome: ClipResult | str | None) -> list[str]:
    """Store `outcome`, and return the names of the blobs to delete after the commit.

    `outcome` is the new clip, an error message, or None if the stored clip is up to date.
    """
    new_blobs = (
        [outcome.clip_blob, outcome.snapshot_blob] if isinstance(outcome, ClipResult) else []
    )
    row = IncidentRow.find_by_id(session, job.incident_id, lock=True)
    if row is None:
        return new_blobs
    if row.clip_blob in new_blobs:
        return []  # This is a retry of a commit that succeeded, but whose response was lost.
    if row.footage not in UNFINISHED_FOOTAGE or not CLIP_QUEUE.lock_owned_rows(
        session, [job.lease]
    ):
        return new_blobs
    replaced_blobs = [*filter(None, [row.clip_blob, row.snapshot_blob])] if new_blobs else []
    if isinstance(outcome, ClipResult):
        _attach_clip(row, outcome)
    elif outcome:
        row.footage_note = outcome
    # Each clip is twice as long as the previous one, so all extractions together cost twice as
    # much as the final one.
    next_clip_at = time.time() + (job.end_at - job.start_at)
    CLIP_QUEUE.finish_lease(
        session, job.lease, cut_attempts=0, cut_until=job.end_at, cut_after=next_clip_at
    )
    if not job.is_final:
        return replaced_blobs
    row.footage = "ready" if row.clip_blob else "lost"
    return [*replaced_blobs, *incidents.delete_recording_chunks(session, row)]


def _list_recordings(
    session: Session, incident_id: str
) -> tuple[tuple[float, tuple[str, ...]], ...]:
    """Group the chunks of an incident into files. Chunks of one file have the same start time."""
    chunks = session.scalars(
        select(RecordingChunkRow)
        .filter_by(incident_id=incident_id)
        .order_by(RecordingChunkRow.started_at, RecordingChunkRow.number)
    )
    return tuple(
        (started_at, tuple(chunk.blob for chunk in file_chunks))
        for started_at, file_chunks in itertools.groupby(chunks, lambda chunk: chunk.started_at)
    )


def _attach_clip(row: IncidentRow, result: ClipResult) -> None:
    row.footage = "partial"
    row.clip_blob, row.snapshot_blob = result.clip_blob, result.snapshot_blob
    row.clip_sha256, row.clip_started_at = result.sha256, result.started_at
    is_truncated = result.ended_at > row.started_at + MAX_CLIP_DURATION_S - 1
    row.footage_note = _TRUNCATION_NOTE if is_truncated else None
    if row.source == "reported":
        row.ended_at = max(row.started_at, min(row.ended_at, result.ended_at))
