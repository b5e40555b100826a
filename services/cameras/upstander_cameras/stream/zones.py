"""Masks a camera's ignore zones, so that motion in them is neither detected nor scored."""

from collections.abc import Sequence

import cv2
import numpy as np

from upstander_cameras.messages import Zone
from upstander_core.media.shots import Frame


def mask_zones(frames: list[Frame], zones: Sequence[Zone]) -> list[Frame]:
    """Return `frames` with each zone filled with uniform grey. The input is not modified."""
    if not zones:
        return frames
    height, width = frames[0].rgb.shape[:2]
    polygons = [np.multiply(zone, (width, height)).round().astype(np.int32) for zone in zones]
    # The median grey level neither resembles a letterbox bar nor increases the frame's contrast.
    fill_color = (float(np.median(frames[0].thumbnail)),) * 3
    masked_frames = [Frame(frame.time_s, frame.rgb.copy()) for frame in frames]
    for frame in masked_frames:
        # A single fillPoly call for all polygons would leave their overlaps unfilled.
        for polygon in polygons:
            cv2.fillPoly(frame.rgb, [polygon], fill_color)
    return masked_frames
