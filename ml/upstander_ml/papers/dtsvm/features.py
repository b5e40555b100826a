"""Section 4.1: computes the features of a window, in the decoder process.

The paper classifies each frame. This implementation classifies a window by its means over frames.
"""

import itertools
from collections.abc import Iterator
from dataclasses import astuple
from functools import partial

import numpy as np

from upstander_core.media.arrays import FloatArray
from upstander_core.media.clip import Clip
from upstander_core.media.shots import Frame, remove_repeated_frames
from upstander_core.schemas.messages import Interval, Span
from upstander_ml.papers.dtsvm.flow import ADDED_FLOW_FEATURES, PAPER_FLOW_FEATURES, measure_flow
from upstander_ml.papers.dtsvm.foreground import SubtractorFactory, find_foreground
from upstander_ml.papers.dtsvm.states import State, compute_next_state
from upstander_ml.papers.dtsvm.targets import MEASUREMENT_NAMES, measure_targets
from upstander_ml.proposals.motion.rectangles import Rectangle
from upstander_ml.proposals.motion.regions import build_grey_map
from upstander_ml.proposals.observations import Observation, Proposal
from upstander_ml.proposals.video_windows import read_video_observations

_NONEMPTY_STATES = [state for state in State if state != State.EMPTY]
# Head files store these names, so they must not change.
PAPER_FEATURE_NAMES = (
    *MEASUREMENT_NAMES,
    *(f"{name}_variation" for name in MEASUREMENT_NAMES),
    *(f"state_{state.value}" for state in _NONEMPTY_STATES),
    *PAPER_FLOW_FEATURES,
)
FEATURE_NAMES = PAPER_FEATURE_NAMES + ADDED_FLOW_FEATURES
_GREY_FRAME_PIXELS = 160 * 90
# A window is static if a smaller fraction of its frames has a target. This implements the rule of
# Table 5 for a target count of 0.
_MIN_OCCUPIED_FRACTION = 0.25
_LOG_OFFSET = 0.01


def apply_log_transform(features: FloatArray) -> FloatArray:
    """Compress sizes and speeds, which differ between cameras by too much for a z-score alone."""
    return np.asarray(np.log(features + _LOG_OFFSET))


def read_features(
    create_subtractor: SubtractorFactory, clip: Clip, span: Span
) -> Iterator[Observation[FloatArray] | Interval]:
    """Yield windows with at most one proposal, whose values are in the order of FEATURE_NAMES."""
    return read_video_observations(clip, span, partial(_build_proposals, create_subtractor))


def _build_proposals(
    create_subtractor: SubtractorFactory, frames: list[Frame]
) -> tuple[Proposal[FloatArray], ...]:
    frames = remove_repeated_frames(frames)
    grey_frames = [build_grey_map(frame.rgb, _GREY_FRAME_PIXELS) for frame in frames]
    masks = list(find_foreground(grey_frames, create_subtractor))
    frame_targets = list(map(measure_targets, masks))
    main_rectangles = [
        astuple(targets.main_rectangle) for targets in frame_targets if targets.main_rectangle
    ]
    if len(main_rectangles) < _MIN_OCCUPIED_FRACTION * len(frame_targets):
        return ()
    measurements = np.array(
        [[getattr(targets, name) for name in MEASUREMENT_NAMES] for targets in frame_targets]
    )
    states = list(itertools.accumulate(frame_targets, compute_next_state, initial=State.EMPTY))[1:]
    features = np.hstack(
        [
            measurements.mean(0),
            np.abs(np.diff(measurements, axis=0)).mean(0),
            [states.count(state) / len(states) for state in _NONEMPTY_STATES],
            measure_flow([frame.time_s for frame in frames], grey_frames, masks),
        ]
    )
    median_rectangle = Rectangle(*np.median(main_rectangles, axis=0).astype(int).tolist())
    return (Proposal(features, median_rectangle.to_fractions(masks[0].shape)),)
