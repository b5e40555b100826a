"""Summarise a camera's silent trial, and propose an alert threshold from it."""

import math
from collections.abc import Sequence

from upstander_core.schemas.camera import CONTINUE_THRESHOLD, CameraDefinition, TrialReport
from upstander_core.schemas.schedule import compute_mean_day_length_s

# Stored probabilities are rounded to four decimal places.
_PROBABILITY_RESOLUTION = 0.0001


def build_trial_report(
    camera: CameraDefinition,
    peak_probabilities: Sequence[float],
    watched_s: float,
    max_alerts_per_day: float,
) -> TrialReport:
    """Propose the lowest threshold at which the trial stays within `max_alerts_per_day`.

    `peak_probabilities` has one value for each episode in the `watched_s` seconds of the trial.
    """
    watched_days = watched_s / (compute_mean_day_length_s(camera.schedule) or math.inf)
    alert_count = sum(peak >= camera.open_threshold for peak in peak_probabilities)
    max_alert_count = math.floor(max_alerts_per_day * watched_days)
    excess_peaks = sorted(peak_probabilities, reverse=True)[max_alert_count:]
    proposed_threshold = CONTINUE_THRESHOLD
    if excess_peaks:
        proposed_threshold = min(1.0, round(excess_peaks[0] + _PROBABILITY_RESOLUTION, 4))
    if max_alert_count == 0:
        # A trial this short can show that a threshold is too low, but not that it is too high.
        proposed_threshold = max(proposed_threshold, camera.open_threshold)
    return TrialReport(
        watched_days=round(watched_days, 4),
        threshold=camera.open_threshold,
        alerts=alert_count,
        alerts_per_day=round(alert_count / watched_days, 2) if watched_days else None,
        proposed_threshold=proposed_threshold if watched_days else None,
    )
