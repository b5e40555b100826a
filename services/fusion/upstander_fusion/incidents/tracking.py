"""Loads a camera's incident state from SQL, runs the state machine, and stores the result."""

from dataclasses import asdict

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from upstander_core.config.settings import Settings
from upstander_core.db import cameras, incidents
from upstander_core.db.tables import CameraRow, IncidentRow, TrialEpisodeRow, WindowRow
from upstander_core.schemas.analysis import Segment
from upstander_core.schemas.camera import CONTINUE_THRESHOLD
from upstander_ml.decision.incident_state import (
    Episode,
    IncidentState,
    should_close_incident,
    update_incident_state,
)


def apply_window(
    session: Session,
    settings: Settings,
    camera: CameraRow,
    window: Segment,
    box: tuple[float, ...] | None,
) -> IncidentRow | None:
    """Return the incident that `window` opens, if any. The caller must have locked `camera`."""
    if window.probability < CONTINUE_THRESHOLD:
        return None  # Most windows end here, which saves the queries below.
    definition = cameras.parse_definition(camera)
    if definition.trial:
        _update_trial_episode(session, settings, camera, window)

    row = _lock_latest_incident(session, camera)
    if row and row.silent and not definition.trial:
        row = None  # A fight that outlasts the camera's trial must still raise an alert.
    state = _load_state(row, settings, definition.open_threshold)
    state, transition = update_incident_state(state, window)

    if transition == "opened":
        row = IncidentRow(
            source="camera", silent=definition.trial, box=box, **asdict(state.episode)
        )
        incidents.open_incident(session, settings, row, camera)
        return row
    if transition == "extended" and row:
        _store_episode(row, state.episode)
        if state.episode.peak_at == Episode.from_window(window).peak_at:
            row.box = list(box) if box else None
    return None


def close_expired_incidents(session: Session, settings: Settings, now: float) -> int:
    """Close each incident that no window can extend any more, and return the count."""
    oldest_queued_at = (
        select(func.min(WindowRow.started_at))
        .where(WindowRow.camera_id == IncidentRow.camera_id)
        .scalar_subquery()
    )
    candidates = select(IncidentRow, oldest_queued_at).where(IncidentRow.status == "open")
    closed_count = 0
    for row, queued_at in session.execute(candidates).all():
        should_close = should_close_incident(_load_state(row, settings), now, queued_at)
        if should_close and _lock_if_unchanged(session, row):
            incidents.close_incident(session, settings, row)
            closed_count += 1
    return closed_count


def _update_trial_episode(
    session: Session, settings: Settings, camera: CameraRow, window: Segment
) -> None:
    """Track episodes at the minimum threshold.

    Each episode corresponds to one alert at every threshold up to its peak probability, so the
    trial report can count the alerts of any threshold.
    """
    query = select(TrialEpisodeRow).filter_by(camera_id=camera.id)
    row = session.scalar(query.order_by(TrialEpisodeRow.ended_at.desc()).limit(1))
    state, transition = update_incident_state(_load_state(row, settings), window)
    if transition == "opened":
        session.add(TrialEpisodeRow(camera_id=camera.id, **asdict(state.episode)))
    elif transition == "extended" and row:
        _store_episode(row, state.episode)


def _lock_latest_incident(session: Session, camera: CameraRow) -> IncidentRow | None:
    query = select(IncidentRow).filter_by(camera_id=camera.id, source="camera")
    return session.scalar(query.order_by(IncidentRow.ended_at.desc()).limit(1).with_for_update())


def _lock_if_unchanged(session: Session, row: IncidentRow) -> bool:
    """Lock and reload `row`, unless another transaction holds, has extended or has closed it."""
    query = select(IncidentRow).filter_by(id=row.id, status="open", ended_at=row.ended_at)
    query = query.with_for_update(skip_locked=True).execution_options(populate_existing=True)
    return session.scalar(query) is not None


def _load_state(
    row: IncidentRow | TrialEpisodeRow | None,
    settings: Settings,
    open_threshold: float = CONTINUE_THRESHOLD,
) -> IncidentState:
    if row is None:
        return IncidentState(settings.cooldown_s, open_threshold)
    return IncidentState(
        settings.cooldown_s,
        open_threshold,
        episode=Episode(row.started_at, row.ended_at, row.peak_at, row.probability or 0),
        # A trial episode sends no events, so it is never closed.
        is_open=isinstance(row, TrialEpisodeRow) or row.status == "open",
    )


def _store_episode(row: IncidentRow | TrialEpisodeRow, episode: Episode) -> None:
    row.started_at, row.ended_at = episode.started_at, episode.ended_at
    row.peak_at, row.probability = episode.peak_at, episode.probability
