"""Bounding rectangles and their merging ("integration" in section 3.4 of the DT-SVM paper)."""

from dataclasses import dataclass

import cv2

from upstander_core.media.arrays import Image


@dataclass(frozen=True, slots=True)
class Rectangle:
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def shorter_side(self) -> int:
        return min(self.width, self.height)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """The row and column slices that select this rectangle from an image."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def to_fractions(self, shape: tuple[int, ...]) -> tuple[float, ...]:
        """Return (left, top, right, bottom) as fractions of an image of `shape` (height, width)."""
        height, width = shape
        edges = self.left / width, self.top / height, self.right / width, self.bottom / height
        return tuple(round(edge, 3) for edge in edges)

    def collides_with(self, other: "Rectangle", vertical_tolerance: float) -> bool:
        """Test for overlap by the paper's equations 1 and 2. `vertical_tolerance` is h_th."""
        (x, y), (other_x, other_y) = self.centre, other.centre
        return (
            abs(x - other_x) < (self.width + other.width) / 2
            and abs(y - other_y) < (self.height + other.height) / 2 + vertical_tolerance
        )

    def expand_by(self, margin: int) -> "Rectangle":
        left, top = max(0, self.left - margin), max(0, self.top - margin)
        return Rectangle(left, top, self.right + margin, self.bottom + margin)

    def compute_union(self, other: "Rectangle") -> "Rectangle":
        return Rectangle(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )


def find_bounding_rectangles(mask: Image) -> list[Rectangle]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [
        Rectangle(left, top, left + width, top + height)
        for left, top, width, height in map(cv2.boundingRect, contours)
    ]


def merge_rectangles(rectangles: list[Rectangle], vertical_tolerance: float) -> list[Rectangle]:
    """Merge rectangles until none collide, so that a detached limb is joined to its body."""
    disjoint: list[Rectangle] = []
    for rectangle in rectangles:
        merged = rectangle
        while colliding := next(
            (other for other in disjoint if merged.collides_with(other, vertical_tolerance)), None
        ):
            disjoint.remove(colliding)
            merged = merged.compute_union(colliding)
        disjoint.append(merged)
    return disjoint
