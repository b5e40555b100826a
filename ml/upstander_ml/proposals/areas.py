"""A part of the frame that is analysed as if it were a separate camera."""

from dataclasses import dataclass

from upstander_core.media.arrays import Image


@dataclass(frozen=True, slots=True)
class Area:
    """The edges are fractions of the frame size, so they apply at any resolution."""

    left: float
    top: float
    right: float
    bottom: float

    def crop_image(self, rgb: Image) -> Image:
        """Return a copy, which does not keep the whole of `rgb` in memory."""
        height, width = rgb.shape[:2]
        return rgb[
            round(self.top * height) : round(self.bottom * height),
            round(self.left * width) : round(self.right * width),
        ].copy()

    def to_frame_box(self, box: tuple[float, ...]) -> tuple[float, ...]:
        """Convert `box` from fractions of this area to fractions of the frame."""
        origins = (self.left, self.top) * 2
        sizes = (self.right - self.left, self.bottom - self.top) * 2
        return tuple(
            round(origin + edge * size, 3)
            for origin, edge, size in zip(origins, box, sizes, strict=True)
        )
