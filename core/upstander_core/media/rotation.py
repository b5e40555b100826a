"""Turns the frames of a sideways or inverted camera upright for scoring.

A live window stores the camera's rotation in a stream tag. Only scoring applies that tag, so zones,
boxes, snapshots and clips all keep the orientation in which the camera sends its frames.
"""

import numpy as np
from av.stream import Stream

from upstander_core.media.shots import Frame

# The value is the clockwise angle in degrees that makes the frames upright.
ROTATION_TAG = "UPSTANDER_ROTATION"
_QUARTER_TURNS_BY_TAG = {"90": 1, "180": 2, "270": 3}


def read_quarter_turns(stream: Stream) -> int:
    """Return the number of clockwise quarter turns, which is 0 if the tag is absent or invalid."""
    return _QUARTER_TURNS_BY_TAG.get(stream.metadata.get(ROTATION_TAG, ""), 0)


def rotate_frames(frames: list[Frame], quarter_turns: int) -> list[Frame]:
    if not quarter_turns:
        return frames
    return [
        Frame(frame.time_s, np.ascontiguousarray(np.rot90(frame.rgb, -quarter_turns)))
        for frame in frames
    ]


def unrotate_box(box: tuple[float, ...], quarter_turns: int) -> tuple[float, ...]:
    """Convert `box` from fractions of a rotated frame to fractions of the original frame."""
    for _ in range(quarter_turns):
        left, top, right, bottom = box
        box = top, round(1 - right, 3), bottom, round(1 - left, 3)
    return box
