"""The state machine that opens, extends and closes incidents.

It applies hysteresis: a window at `open_threshold` opens an incident, and a window at the lower
`continue_threshold` extends it, unless more than `cooldown_s` separates the two. Cameras, trials,
uploads and `upstander evaluate` all use these functions, which read no clock and no database.
Times are in seconds, either since the Unix epoch or since the start of a recording.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from upstander_core.schemas.analysis import Segment
from upstander_core.schemas.camera import CONTINUE_THRESHOLD

Transition = Literal["opened", "extended", "ignored"]


@dataclass(frozen=True, slots=True)
class Episode:
    """The time range of an incident, with the midpoint and probability of its peak window."""

    started_at: float
    ended_at: float
    peak_at: float
    probability: float

    @classmethod
    def from_window(cls, window: Segment) -> "Episode":
        midpoint = (window.start_s + window.end_s) / 2
        return cls(window.start_s, window.end_s, midpoint, window.probability)

    def merge_episode(self, other: "Episode") -> "Episode":
        """Return the range that covers both. Live windows can be scored out of order."""
        peak = max(self, other, key=lambda episode: episode.probability)
        return Episode(
            started_at=min(self.started_at, other.started_at),
            ended_at=max(self.ended_at, other.ended_at),
            peak_at=peak.peak_at,
            probability=peak.probability,
        )


# The initial value of `IncidentState.episode`: it ends before any window starts.
NO_EPISODE = Episode(-math.inf, -math.inf, -math.inf, 0.0)


@dataclass(frozen=True, slots=True)
class IncidentState:
    """The parameters of the rule, and the latest incident of one camera or recording."""

    cooldown_s: float
    open_threshold: float = CONTINUE_THRESHOLD
    continue_threshold: float = CONTINUE_THRESHOLD
    episode: Episode = NO_EPISODE
    is_open: bool = False

    def is_in_cooldown(self, timestamp: float) -> bool:
        """Return whether a window that starts at `timestamp` is early enough to extend it."""
        return timestamp <= self.episode.ended_at + self.cooldown_s


def update_incident_state(
    state: IncidentState, window: Segment
) -> tuple[IncidentState, Transition]:
    """Return the state after `window`, and the transition that led to it."""
    if window.probability < state.continue_threshold:
        return state, "ignored"
    episode = Episode.from_window(window)
    if state.is_open and state.is_in_cooldown(window.start_s):
        return replace(state, episode=state.episode.merge_episode(episode)), "extended"
    # A window that is scored after its incident has closed must not raise a second alert.
    is_late = window.start_s < state.episode.ended_at
    if is_late or window.probability < state.open_threshold:
        return state, "ignored"
    return replace(state, episode=episode, is_open=True), "opened"


def should_close_incident(
    state: IncidentState, now: float, oldest_queued_at: float | None = None
) -> bool:
    """Return whether the incident is open and no window can extend it any more.

    `oldest_queued_at` is the start time of the camera's oldest window that is not yet fused. Under
    overload, such a window can still extend the incident after the cool-down has passed.
    """
    next_window_at = now if oldest_queued_at is None else min(now, oldest_queued_at)
    return state.is_open and not state.is_in_cooldown(next_window_at)


def find_episodes(
    windows: Iterable[Segment], open_threshold: float, cooldown_s: float
) -> list[Episode]:
    """Run the state machine over the windows of a recording and return every incident."""
    state = IncidentState(cooldown_s, open_threshold)
    episodes: list[Episode] = []
    for window in windows:
        state, transition = update_incident_state(state, window)
        if transition == "opened":
            episodes.append(state.episode)
        elif transition == "extended":
            episodes[-1] = state.episode
    return episodes
