"""The threshold that a silent trial proposes."""

import pytest

from tests.support.site import UNREACHABLE_CAMERA_URL
from upstander_core.schemas.camera import CameraDefinition
from upstander_gateway.cameras.trial import build_trial_report


@pytest.mark.parametrize(
    ("watched_hours", "max_alerts_per_day", "expected_alerts_per_day", "expected_threshold"),
    [(16, 1, 1.5, 0.8601), (16, 3, 1.5, 0.5), (4, 1, 6, 0.9901), (0, 1, None, None)],
)
def test_proposed_threshold_is_lowest_within_alert_limit(
    watched_hours, max_alerts_per_day, expected_alerts_per_day, expected_threshold
):
    schedule = [{"days": ["mon", "tue"], "start": "08:00", "end": "16:00"}]
    camera = CameraDefinition(name="Hall", url=UNREACHABLE_CAMERA_URL, schedule=schedule)
    peaks = [0.6, 0.99, 0.86, 0.9]
    report = build_trial_report(camera, peaks, 3600 * watched_hours, max_alerts_per_day)
    assert report.alerts == 3
    assert report.alerts_per_day == expected_alerts_per_day
    assert report.proposed_threshold == expected_threshold
