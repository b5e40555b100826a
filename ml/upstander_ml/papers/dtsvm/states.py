"""Section 4.1.1 and figure 8: the state machine that assigns one of six states to a frame."""

import math
from enum import IntEnum

from upstander_ml.papers.dtsvm.targets import Targets

# The paper gives thresholds in pixels but no frame size. 640 x 480 is consistent with its figures.
PAPER_AREA = 640 * 480
PAPER_SIDE = math.sqrt(PAPER_AREA)

# The paper gives no values for these thresholds, so they are the closest in Table 5 and figure 9.
AREA_LOW, AREA_UP = 6_000 / PAPER_AREA, 13_500 / PAPER_AREA
MULTIPLE_AREA_1, MULTIPLE_AREA_2 = 18_000 / PAPER_AREA, 34_000 / PAPER_AREA
MAX_NEAR_DISTANCE = 300 / PAPER_SIDE


class State(IntEnum):
    EMPTY = 0
    ALONE = 1
    NEAR = 2
    UNCERTAIN = 3
    TOGETHER = 4
    PARTING = 5
    APART = 6


def compute_next_state(previous_state: State, targets: Targets) -> State:
    """Return the state of a frame. The comments give the paper's case numbers."""
    if targets.count == 0:
        return State.EMPTY
    if targets.count == 1:  # 1
        if targets.target_area < AREA_LOW:
            return State.ALONE
        return State.UNCERTAIN if targets.target_area <= AREA_UP else State.TOGETHER
    if targets.centroid_distance > MAX_NEAR_DISTANCE:  # 2a, 3b i
        return State.APART
    were_merged = previous_state in (State.UNCERTAIN, State.TOGETHER)
    if were_merged and targets.count == 2 and targets.target_area > MULTIPLE_AREA_1:  # 3a
        return State.PARTING
    if targets.target_area >= MULTIPLE_AREA_2:  # 2b, 3b ii
        return State.UNCERTAIN
    if targets.count == 2 and targets.min_target_area < AREA_LOW:  # 2c, 3b iii
        return State.ALONE
    if previous_state in (State.TOGETHER, State.PARTING):  # 3b iv
        return State.PARTING
    return State.NEAR  # 2d
