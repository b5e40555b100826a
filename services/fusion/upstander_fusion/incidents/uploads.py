"""Creates the incidents of a violent upload."""

from sqlalchemy.orm import Session

from upstander_core.config.settings import Settings
from upstander_core.db import incidents
from upstander_core.db.tables import IncidentRow
from upstander_core.schemas.analysis import Analysis
from upstander_core.schemas.camera import CONTINUE_THRESHOLD
from upstander_ml.decision.fusion import find_peak_window
from upstander_ml.decision.incident_state import Episode, find_episodes


def record_upload_incidents(session: Session, settings: Settings, analysis: Analysis) -> int:
    """Merge the segments of `analysis` across the cool-down into incidents. Return the count."""
    # Every segment must count. The segment of the peak window can score slightly below the
    # threshold although the whole recording reaches it.
    segments = (
        segment.model_copy(update={"probability": max(segment.probability, CONTINUE_THRESHOLD)})
        for segment in analysis.segments
    )
    episodes = find_episodes(segments, CONTINUE_THRESHOLD, settings.cooldown_s)
    for episode in episodes:
        row = _build_incident_row(analysis, episode)
        incidents.record_file_incident(session, settings, row, analysis.id)
    return len(episodes)


def _build_incident_row(analysis: Analysis, episode: Episode) -> IncidentRow:
    """Convert `episode`, whose times are offsets in the file, to a row with Unix times."""
    start_s, end_s = episode.started_at, episode.ended_at
    video_windows = (analysis.evidence and analysis.evidence.video.windows) or []
    peak_window = find_peak_window(video_windows, start_s, end_s)
    uploaded_at = analysis.created_at.timestamp()
    file_started_at = (
        incidents.compute_start_time(analysis.recorded_at, start_s, uploaded_at) - start_s
    )
    return IncidentRow(
        source="upload",
        camera=analysis.camera,
        analysis_id=analysis.id,
        offset_s=start_s,
        started_at=file_started_at + start_s,
        ended_at=file_started_at + end_s,
        peak_at=file_started_at + (peak_window.start_s + peak_window.end_s) / 2,
        probability=episode.probability,
        box=peak_window.box,
    )
