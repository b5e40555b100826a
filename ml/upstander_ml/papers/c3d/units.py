"""Section 3.1.1: converts a window to one "unit" of 16 uncropped frames of 112 x 112 pixels."""

from collections.abc import Iterator

import cv2
import numpy as np

from upstander_core.media.arrays import Image
from upstander_core.media.clip import Clip
from upstander_core.media.shots import Frame, sample_frames_uniformly
from upstander_core.schemas.messages import Interval, Span
from upstander_ml.proposals.motion.regions import find_motion
from upstander_ml.proposals.observations import Observation, Proposal
from upstander_ml.proposals.video_windows import read_video_observations

FRAMES_PER_UNIT = 16
FRAME_SIZE = 112


def read_units(clip: Clip, span: Span) -> Iterator[Observation[Image] | Interval]:
    """Yield windows with one uint8 RGB unit (16, 112, 112, 3), boxed at the main motion region."""
    return read_video_observations(clip, span, _build_proposals)


def _build_proposals(frames: list[Frame]) -> tuple[Proposal[Image], ...]:
    motion = find_motion(frames)
    if motion is None:
        return ()
    unit = np.array(
        [
            cv2.resize(rgb, (FRAME_SIZE, FRAME_SIZE), interpolation=cv2.INTER_AREA)
            for rgb in sample_frames_uniformly(frames, FRAMES_PER_UNIT)
        ]
    )
    return (Proposal(unit, motion.get_box(motion.regions[0])),)
