import pytest

from upstander_ml.evaluation.replay import replay_incidents


def test_false_incident_rate_is_per_motion_hour(analyze_clips):
    two_false_incidents = [0.9, 0.9, *[0.1] * 897, 0.9]
    analyses = analyze_clips(
        (True, [0.9]), (True, [0.75]), (False, two_false_incidents), (False, [0.1] * 900)
    )
    metrics = replay_incidents(analyses, cooldown_s=20)
    normal = metrics["normal"]
    assert (normal.fights_opened, metrics["high"].fights_opened) == ({"set": 0.5}, {"set": 1})
    assert (normal.calm_clips_opened, normal.false_per_motion_hour) == (0.5, 2)
    # The tabulated one-sided Poisson limits for 2 events and for 0 events.
    assert normal.false_per_motion_hour_upper_95 == pytest.approx(6.30, abs=0.01)
    assert metrics["low"].false_per_motion_hour_upper_95 == pytest.approx(3.00, abs=0.01)


def test_rate_is_none_without_nonviolent_clips(analyze_clips):
    metrics = replay_incidents(analyze_clips((True, [0.9])), cooldown_s=20)
    assert metrics["normal"].false_per_motion_hour is None
