import itertools
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander_core.schemas.analysis import Segment
from upstander_core.schemas.camera import CONTINUE_THRESHOLD
from upstander_ml.decision.incident_state import (
    Episode,
    IncidentState,
    find_episodes,
    should_close_incident,
    update_incident_state,
)

# The cool-down of this incident ends at 24 s.
OPEN_STATE = IncidentState(
    cooldown_s=4, open_threshold=0.85, episode=Episode(10, 20, 15, 0.9), is_open=True
)
CLOSED_STATE = replace(OPEN_STATE, is_open=False)
probability_lists = st.lists(st.floats(0, 1), max_size=40)
open_thresholds = st.floats(CONTINUE_THRESHOLD, 1)
cooldowns = st.integers(4, 12)


def make_window(start_s, probability):
    return Segment(start_s=start_s, end_s=start_s + 2, probability=probability)


def make_windows(probabilities):
    return [make_window(2 * index, probability) for index, probability in enumerate(probabilities)]


@pytest.mark.parametrize(
    ("state", "start_s", "probability", "expected_transition", "expected_episode"),
    [
        (IncidentState(4, 0.85), 0, 0.85, "opened", Episode(0, 2, 1, 0.85)),
        (OPEN_STATE, 24, 0.5, "extended", Episode(10, 26, 15, 0.9)),
        (OPEN_STATE, 20, 0.9, "extended", Episode(10, 22, 15, 0.9)),
        (OPEN_STATE, 8, 0.95, "extended", Episode(8, 20, 9, 0.95)),
        (OPEN_STATE, 20, 0.49, "ignored", OPEN_STATE.episode),
        (replace(OPEN_STATE, continue_threshold=0.7), 20, 0.6, "ignored", OPEN_STATE.episode),
        (OPEN_STATE, 24.1, 0.84, "ignored", OPEN_STATE.episode),
        (OPEN_STATE, 25, 0.85, "opened", Episode(25, 27, 26, 0.85)),
        (CLOSED_STATE, 19, 0.99, "ignored", OPEN_STATE.episode),
        (CLOSED_STATE, 20, 0.99, "opened", Episode(20, 22, 21, 0.99)),
    ],
    ids=[
        "first incident",
        "end of cool-down",
        "tied peak",
        "out of order",
        "below default continue_threshold",
        "below custom continue_threshold",
        "below open_threshold",
        "after cool-down",
        "late window",
        "after closing",
    ],
)
def test_transitions(state, start_s, probability, expected_transition, expected_episode):
    new_state, transition = update_incident_state(state, make_window(start_s, probability))
    is_open = state.is_open or expected_transition == "opened"
    assert transition == expected_transition
    assert new_state == replace(state, episode=expected_episode, is_open=is_open)


@pytest.mark.parametrize(
    ("state", "now", "oldest_queued_at", "expected"),
    [
        (OPEN_STATE, 24, None, False),
        (OPEN_STATE, 24.1, None, True),
        (OPEN_STATE, 60, 24, False),
        (OPEN_STATE, 60, 24.1, True),
        (OPEN_STATE, 23, 30, False),
        (CLOSED_STATE, 60, None, False),
    ],
)
def test_closing_depends_on_clock_and_queue(state, now, oldest_queued_at, expected):
    assert should_close_incident(state, now, oldest_queued_at) is expected


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ([0.8, 0.8, 0.8], []),
        ([0.6, 0.9, 0.6, 0.4], [(2, 6)]),
        ([0.9, 0, 0, 0.6], [(0, 8)]),
        ([0.9, 0, 0, 0, 0.6], [(0, 2)]),
        ([0.9, 0, 0, 0, 0.9], [(0, 2), (8, 10)]),
    ],
    ids=["never opens", "hysteresis", "gap within cool-down", "gap too long", "two incidents"],
)
def test_episodes_follow_thresholds_and_cooldown(probabilities, expected):
    episodes = find_episodes(make_windows(probabilities), open_threshold=0.85, cooldown_s=4)
    assert [(episode.started_at, episode.ended_at) for episode in episodes] == expected


@given(probability_lists, open_thresholds, cooldowns)
def test_trial_peaks_predict_alerts_at_any_threshold(probabilities, open_threshold, cooldown_s):
    episodes = find_episodes(make_windows(probabilities), open_threshold, cooldown_s)
    trial_episodes = find_episodes(make_windows(probabilities), CONTINUE_THRESHOLD, cooldown_s)
    assert [episode.peak_at for episode in episodes] == [
        episode.peak_at for episode in trial_episodes if episode.probability >= open_threshold
    ]
    for earlier, later in itertools.pairwise(episodes):
        assert later.started_at > earlier.ended_at + cooldown_s


@given(probability_lists, open_thresholds, cooldowns)
def test_each_window_at_open_threshold_is_in_one_episode(probabilities, open_threshold, cooldown_s):
    windows = make_windows(probabilities)
    episodes = find_episodes(windows, open_threshold, cooldown_s)
    for window in windows:
        if window.probability >= open_threshold:
            (episode,) = [e for e in episodes if e.started_at <= window.start_s < e.ended_at]
            assert episode.probability >= window.probability


@given(st.lists(st.floats(0.85, 1), min_size=1, max_size=10, unique=True), st.randoms())
def test_window_order_within_cooldown_is_irrelevant(probabilities, rng):
    windows = make_windows(probabilities)
    shuffled = rng.sample(windows, len(windows))
    (episode,) = find_episodes(shuffled, open_threshold=0.85, cooldown_s=20)
    assert [episode] == find_episodes(windows, open_threshold=0.85, cooldown_s=20)


@given(st.floats(0, 40), st.floats(0, 40))
def test_incident_closes_exactly_when_no_window_can_extend_it(now, oldest_queued_at):
    transitions = [
        update_incident_state(OPEN_STATE, make_window(start_s, 1))[1]
        for start_s in (now, oldest_queued_at)
    ]
    can_be_extended = "extended" in transitions
    assert should_close_incident(OPEN_STATE, now, oldest_queued_at) is not can_be_extended
