from dataclasses import replace

import pytest

from tests.support.replays import (
    generate_evidence,
    make_clip,
    make_long_evidence,
    partition_evidence,
)
from tests.support.site import make_evidence
from upstander_ml.evaluation.camera_streams import replay_cameras
from upstander_ml.evaluation.headline import compute_headline
from upstander_ml.evaluation.headline_tables import build_tables
from upstander_ml.evaluation.plots import draw_recall_curve


def evaluate_evidence(evidence, *target_rates, cooldown_s=20):
    return compute_headline(partition_evidence(evidence), cooldown_s, target_rates)


@pytest.fixture
def evidence():
    """Each fold has half an hour of non-violent motion. The yard scores higher than the hall."""
    return {
        make_clip("a", False, 0, "hall"): make_long_evidence(0.5, 0.7, 0.6),
        make_clip("b", True, 0, "hall"): [make_evidence(0.92)],
        make_clip("c", True, 0, "hall"): [make_evidence(0.85)],
        make_clip("d", False, 1, "yard"): make_long_evidence(0.5, 0.95, 0.9, 0.8),
        make_clip("e", True, 1, "yard"): [make_evidence(0.99, *[0.1] * 20, 0.99)],
        make_clip("no motion", True, 1, "yard"): [],
    }


def test_operating_point_matches_worked_example(evidence):
    headline = evaluate_evidence(evidence, 2)
    assert (headline.cameras, headline.fights, headline.calm_motion_hours) == (6, 4, 1)
    (point,) = headline.operating_points
    assert point.thresholds == {"0": 0.9501, "1": 0.7001}
    overall = point.overall
    assert (overall.fights_found, overall.recall, overall.recall_interval) == (1, 0.25, None)
    assert (overall.false_incidents, overall.false_per_motion_hour) == (3, 3)
    # The tabulated one-sided Poisson limit for 3 events.
    assert overall.false_per_motion_hour_upper_95 == 7.75
    assert {
        name: (outcome.recall, outcome.false_per_motion_hour)
        for name, outcome in point.sets.items()
    } == {"hall": (0, 0), "yard": (0.5, 6)}


def test_oracle_matches_worked_example(evidence):
    headline = evaluate_evidence(evidence, 1, 2)
    assert [
        (point.threshold, point.false_per_motion_hour, point.recall)
        for point in headline.oracle_curve
    ] == [
        (0.9501, 0, 0.25),
        (0.9001, 1, 0.5),
        (0.8001, 2, 0.75),
        (0.7001, 3, 0.75),
        (0.6001, 4, 0.75),
        (0.5, 5, 0.75),
    ]
    assert [point.overall.recall for point in headline.oracle_points] == [0.5, 0.75]
    # Half an hour does not resolve 1 per hour.
    yard = headline.oracle_points[0].sets["yard"]
    assert (yard.false_incidents, yard.false_per_motion_hour) == (1, None)


def test_tables_show_resolved_rates_and_explain_others(evidence):
    operating, oracle = build_tables("xclip", evaluate_evidence(evidence, 1, 2))
    assert operating.rows == [
        ["All sets", "4", "60.0", "25.0", "3 = 3.0/h (7.8)"],
        ["hall", "2", "30.0", "0.0", "0 = 0.0/h (6.0)"],
        ["yard", "2", "30.0", "50.0", "3 = 6.0/h (15.5)"],
        ["Threshold", "", "", "0.7001-0.9501", ""],
    ]
    assert "resolve 1 per hour: it needs 60.0 minutes" in operating.notes[0]
    assert operating.notes[0].endswith("have 30.0.")
    assert oracle.rows[0][3:] == ["50.0", "1 = 1.0/h (4.7)", "75.0", "2 = 2.0/h (6.3)"]


def test_one_fold_without_enough_inner_motion_leaves_rate_unresolved(evidence):
    del evidence[make_clip("a", False, 0, "hall")]
    headline = evaluate_evidence(evidence, 10)
    (point,) = headline.operating_points
    assert (point.selection_hours, point.thresholds, point.overall, point.sets) == (0, {}, None, {})
    assert headline.oracle_points[0].overall.recall == 0.75


@pytest.mark.parametrize("violent", [False, True])
def test_single_label_gives_only_defined_values(evidence, violent):
    evidence = {clip: spans for clip, spans in evidence.items() if clip.violent == violent}
    headline = evaluate_evidence(evidence, 2)
    overall = headline.operating_points[0].overall
    if violent:
        assert overall is None
    else:
        assert (overall.recall, overall.false_incidents) == (None, 3)
    assert (headline.oracle_curve, draw_recall_curve(headline)) == ([], None)
    assert [bool(table.rows) for table in build_tables("xclip", headline)] == [not violent] * 2


def test_no_headline_without_video_or_with_group_in_two_folds():
    assert evaluate_evidence({}, 1) is None
    clips = [make_clip(str(fold), fold=fold, group="hall") for fold in range(2)]
    assert evaluate_evidence({clip: [] for clip in clips}, 1) is None


@pytest.mark.parametrize("seed", range(10))
def test_curve_is_monotone_and_agrees_with_direct_counts(seed):
    evidence = generate_evidence(seed)
    headline = evaluate_evidence(evidence, 10, 30, 100, cooldown_s=4)
    curve, replays = headline.oracle_curve, replay_cameras(evidence, 4)
    for values in (
        [-point.threshold for point in curve],
        [point.false_per_motion_hour for point in curve],
        [point.recall for point in curve],
        *zip(*(point.recall_interval for point in curve), strict=True),
    ):
        assert list(values) == sorted(values)
    for point in curve:
        counts = {replay.clip: replay.count_incidents(point.threshold) for replay in replays}
        found = [count > 0 for clip, count in counts.items() if clip.violent]
        assert point.recall == pytest.approx(sum(found) / len(found), abs=1e-4)
        assert point.false_incidents == sum(counts[clip] for clip in counts if not clip.violent)
    for point in headline.oracle_points:
        rate = point.target_per_motion_hour
        recalls = [other.recall for other in curve if other.false_per_motion_hour <= rate]
        assert point.overall.false_per_motion_hour <= rate
        assert point.overall.recall == max(recalls)


def test_duplicates_within_group_do_not_narrow_intervals():
    evidence = generate_evidence(0)
    duplicated = {
        replace(clip, path=clip.path / str(index)): spans
        for clip, spans in evidence.items()
        for index in range(4)
    }
    first, second = (
        evaluate_evidence(clips, 30).oracle_points[0] for clips in (evidence, duplicated)
    )
    for outcomes in ((first.overall, second.overall), (first.sets["set"], second.sets["set"])):
        lower, upper = outcomes[0].recall_interval
        assert lower < outcomes[0].recall < upper
        assert outcomes[1].recall_interval == (lower, upper)
