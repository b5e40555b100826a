"""Section 4.1.1: measures the targets of a frame. A target is the foreground in one rectangle.

Areas are fractions of the frame area, and lengths are fractions of its square root.
"""

import itertools
import math
from dataclasses import dataclass

import cv2

from upstander_core.media.arrays import Image
from upstander_ml.proposals.motion.rectangles import (
    Rectangle,
    find_bounding_rectangles,
    merge_rectangles,
)

# h_th of equation 2, as a fraction of the frame height. The paper gives no value.
_VERTICAL_TOLERANCE = 0.05
MEASUREMENT_NAMES = (
    "count",
    "width",
    "height",
    "aspect_ratio",
    "rectangle_area",
    "centroid_distance",
    "target_area",
    "target_area_sum",
)


@dataclass(frozen=True, slots=True)
class Targets:
    """The targets of one frame. Sizes and distances are maxima, unless named as a sum or minimum.

    `main_rectangle` bounds the target with the maximum area.
    """

    count: int = 0
    width: float = 0.0
    height: float = 0.0
    aspect_ratio: float = 0.0
    rectangle_area: float = 0.0
    centroid_distance: float = 0.0
    target_area: float = 0.0
    target_area_sum: float = 0.0
    min_target_area: float = 0.0
    main_rectangle: Rectangle | None = None


def measure_targets(mask: Image) -> Targets:
    rectangles = merge_rectangles(
        find_bounding_rectangles(mask), _VERTICAL_TOLERANCE * mask.shape[0]
    )
    if not rectangles:
        return Targets()
    length_unit = math.sqrt(mask.size)
    moments = [cv2.moments(mask[rectangle.slices]) for rectangle in rectangles]
    areas = [moment["m00"] / mask.size for moment in moments]
    centroids = [
        (
            rectangle.left + moment["m10"] / moment["m00"],
            rectangle.top + moment["m01"] / moment["m00"],
        )
        for rectangle, moment in zip(rectangles, moments, strict=True)
    ]
    distances = itertools.starmap(math.dist, itertools.combinations(centroids, 2))
    return Targets(
        count=len(rectangles),
        width=max(rectangle.width for rectangle in rectangles) / length_unit,
        height=max(rectangle.height for rectangle in rectangles) / length_unit,
        aspect_ratio=max(rectangle.width / rectangle.height for rectangle in rectangles),
        rectangle_area=max(rectangle.width * rectangle.height for rectangle in rectangles)
        / mask.size,
        centroid_distance=max(distances, default=0) / length_unit,
        target_area=max(areas),
        target_area_sum=sum(areas),
        min_target_area=min(areas),
        main_rectangle=rectangles[areas.index(max(areas))],
    )
