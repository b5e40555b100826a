"""Merges the violent windows of a violent recording into segments."""

from upstander_core.schemas.analysis import Segment
from upstander_ml.decision.fuser import Fuser
from upstander_ml.decision.masses import VIOLENCE_THRESHOLD
from upstander_ml.decision.source import ActiveWindow


def find_segments(fuser: Fuser) -> list[Segment]:
    """Group consecutive violent windows into runs, and return the significant runs.

    The run that contains the peak window is always returned. Any other run is returned if its
    own pooled probability would make the recording violent.
    """
    peak_window = max(fuser.video.active_windows, key=lambda window: window.probability)
    runs: list[list[ActiveWindow]] = []
    for window in fuser.video.active_windows:
        is_violent = fuser.compute_fused_probability(window) >= VIOLENCE_THRESHOLD
        if not is_violent and window is not peak_window:
            continue
        if runs and window.start_s <= runs[-1][-1].end_s:
            runs[-1].append(window)
        else:
            runs.append([window])
    return [
        Segment(
            start_s=round(run[0].start_s, 2),
            end_s=round(max(window.end_s for window in run), 2),
            probability=round(max(map(fuser.compute_fused_probability, run)), 4),
        )
        for run in runs
        if peak_window in run or fuser.fuse_windows(run).combined.probability >= VIOLENCE_THRESHOLD
    ]
