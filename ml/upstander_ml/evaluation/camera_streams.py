"""Replays the clips of each camera, as one stream, through the incident state machine."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from upstander_core.media.windows import WINDOW_S
from upstander_core.schemas.analysis import Segment
from upstander_core.schemas.camera import CONTINUE_THRESHOLD
from upstander_core.schemas.messages import SpanEvidence
from upstander_ml.decision.incident_state import find_episodes
from upstander_ml.decision.source import EvidenceSource
from upstander_ml.evaluation.replay import sum_duration_s
from upstander_ml.training.manifest import LabelledClip

# The precision of the probabilities that a camera compares with its threshold.
PROBABILITY_DECIMALS = 4


@dataclass(frozen=True, slots=True)
class ReplayedClip:
    """A clip with the peak probability of each incident that it opens at the lowest threshold.

    A higher threshold delays or removes an incident, but never splits one. The clip therefore opens
    one incident for each peak that reaches the threshold, and one replay covers all thresholds.
    """

    clip: LabelledClip
    peaks: Sequence[float]
    motion_hours: float

    def count_incidents(self, threshold: float) -> int:
        return sum(peak >= threshold for peak in self.peaks)


def compute_clip_gap_s(cooldown_s: float) -> float:
    """Return the minimum time between two clips of a stream, which closes any open incident."""
    return cooldown_s + WINDOW_S


def replay_cameras(
    evidence: Mapping[LabelledClip, Sequence[SpanEvidence]], cooldown_s: float
) -> list[ReplayedClip]:
    """Replay the video evidence of each camera's clips, in the order of `evidence`."""
    clips_by_camera = defaultdict(list)
    for clip in evidence:
        clips_by_camera[clip.camera_id].append(clip)
    replayed_clips = []
    for clips in clips_by_camera.values():
        windows_by_clip = [_list_motion_windows(evidence[clip]) for clip in clips]
        peaks_by_clip = replay_stream(windows_by_clip, cooldown_s)
        for clip, windows, peaks in zip(clips, windows_by_clip, peaks_by_clip, strict=True):
            replayed_clips.append(ReplayedClip(clip, peaks, sum_duration_s(windows) / 3600))
    return replayed_clips


def replay_stream(
    windows_by_clip: Sequence[Sequence[Segment]], cooldown_s: float
) -> list[list[float]]:
    """Concatenate one camera's clips, and return the peaks of the incidents that open in each."""
    stream: list[Segment] = []
    offsets_s = []
    for windows in windows_by_clip:
        # A whole number of seconds adds no rounding error to windows that start on one.
        offset_s = math.ceil(stream[-1].end_s + compute_clip_gap_s(cooldown_s)) if stream else 0
        offsets_s.append(offset_s)
        stream.extend(_shift_window(window, offset_s) for window in windows)
    peaks_by_clip: list[list[float]] = [[] for _ in windows_by_clip]
    for episode in find_episodes(stream, CONTINUE_THRESHOLD, cooldown_s):
        peaks_by_clip[bisect_right(offsets_s, episode.started_at) - 1].append(episode.probability)
    return peaks_by_clip


def _list_motion_windows(spans: Sequence[SpanEvidence]) -> list[Segment]:
    return [
        Segment(
            start_s=window.start_s,
            end_s=window.end_s,
            probability=round(window.probability, PROBABILITY_DECIMALS),
        )
        for window in EvidenceSource.from_spans(spans).active_windows
    ]


def _shift_window(window: Segment, offset_s: float) -> Segment:
    return window.model_copy(
        update={"start_s": window.start_s + offset_s, "end_s": window.end_s + offset_s}
    )
