from dataclasses import replace

import pytest

from tests.support.replays import generate_evidence, make_clip
from tests.support.site import make_evidence
from upstander_core.schemas.analysis import Segment
from upstander_core.schemas.messages import SpanEvidence, WindowScore
from upstander_ml.decision.incident_state import find_episodes
from upstander_ml.evaluation.camera_streams import replay_cameras


def get_peaks(evidence, cooldown_s=4):
    return {replay.clip.path: replay.peaks for replay in replay_cameras(evidence, cooldown_s)}


@pytest.mark.parametrize("cooldown_s", [4, 20, 600])
def test_incident_neither_hides_nor_extends_into_next_clip(cooldown_s):
    probabilities_by_clip = [(0.9,), (0.95, 0.6), (), (0.6,), (0.1,), (0.1, 0.99)]
    evidence = {
        make_clip(str(index), group="hall"): [make_evidence(*probabilities)]
        for index, probabilities in enumerate(probabilities_by_clip)
    }
    expected = [[0.9], [0.95], [], [0.6], [], [0.99]]
    assert list(get_peaks(evidence, cooldown_s).values()) == expected


def test_cooldown_applies_within_clip():
    evidence = {make_clip("a"): [make_evidence(0.6, 0.1, 0.1, 0.9, 0.1, 0.1, 0.1, 0.7)]}
    (replay,) = replay_cameras(evidence, cooldown_s=4)
    assert replay.peaks == [0.9, 0.7]
    assert [replay.count_incidents(threshold) for threshold in (0.7, 0.9, 0.91)] == [2, 1, 0]


def test_motion_time_omits_still_windows_and_overlaps():
    windows = WindowScore(0, 2), WindowScore(2, 4, 0.1), WindowScore(3, 5, 0.1)
    (replay,) = replay_cameras({make_clip("a"): [SpanEvidence("model", 1, windows)]}, 20)
    assert replay.motion_hours == 3 / 3600


def test_clips_are_grouped_by_camera_in_manifest_order():
    cameras = {"z": ("a", "1"), "y": ("a", "2"), "x": ("b", "1"), "w": ("a", "1")}
    evidence = {
        make_clip(name, set_name=set_name, group="hall", camera=camera): []
        for name, (set_name, camera) in cameras.items()
    }
    assert [path.name for path in get_peaks(evidence)] == ["z", "w", "y", "x"]


@pytest.mark.parametrize("seed", range(10))
def test_peaks_give_incident_count_of_live_rule_at_every_threshold(seed):
    evidence = generate_evidence(seed)
    for replay in replay_cameras(evidence, cooldown_s=4):
        windows = [
            Segment(start_s=window.start_s, end_s=window.end_s, probability=window.probability)
            for window in evidence[replay.clip][0].windows
        ]
        for threshold in (0.5, 0.62, 0.85, 0.99, 1):
            assert replay.count_incidents(threshold) == len(find_episodes(windows, threshold, 4))


@pytest.mark.parametrize("seed", range(5))
def test_replay_depends_on_neither_labels_nor_later_clips(seed):
    evidence = generate_evidence(seed)
    expected = get_peaks(evidence)
    inverted = {replace(clip, violent=not clip.violent): spans for clip, spans in evidence.items()}
    assert get_peaks(inverted) == expected
    assert get_peaks(dict(list(evidence.items())[:30])).items() <= expected.items()
