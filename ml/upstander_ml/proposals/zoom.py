"""Selects the small active areas of a high-resolution window, and crops them from full frames."""

from upstander_core.media.full_resolution import FullResolutionDecoder
from upstander_core.media.shots import Frame, FrameWindow, remove_repeated_frames
from upstander_ml.proposals.areas import Area
from upstander_ml.proposals.motion.regions import find_motion

# Video that was downscaled by less, such as 1080p, has little more detail to offer.
_MIN_DOWNSCALE = 2.0
# These sizes are fractions of the frame's width and height. Divided by the downscale, the minimum
# is 640 x 360 source pixels, which is the size of most training clips.
_MIN_AREA_SIZE, _MAX_AREA_SIZE = 0.5, 0.5
# The size of an area relative to its region.
_MARGIN_FACTOR = 1.2


def find_active_areas(window: FrameWindow) -> list[Area]:
    """Return an area around each moving region, or an empty list unless all of them are small."""
    motion = find_motion(window.frames) if window.downscale >= _MIN_DOWNSCALE else None
    if motion is None:
        return []
    areas: list[Area] = []
    for left, top, right, bottom in map(motion.get_box, motion.regions):
        size = max(
            _MARGIN_FACTOR * max(right - left, bottom - top), _MIN_AREA_SIZE / window.downscale
        )
        if size > _MAX_AREA_SIZE:
            return []
        area_left = min(max((left + right - size) / 2, 0), 1 - size)
        area_top = min(max((top + bottom - size) / 2, 0), 1 - size)
        areas.append(Area(area_left, area_top, area_left + size, area_top + size))
    return areas


def crop_full_frames(
    decoder: FullResolutionDecoder, frames: list[Frame], areas: list[Area]
) -> list[list[Frame]]:
    """Return the crops of `frames` for each area."""
    crops_by_time = {}
    for frame in remove_repeated_frames(frames):
        rgb = decoder.decode_image(frame.time_s)
        crops_by_time[frame.time_s] = [Frame(frame.time_s, area.crop_image(rgb)) for area in areas]
    return [[crops_by_time[frame.time_s][index] for frame in frames] for index in range(len(areas))]
