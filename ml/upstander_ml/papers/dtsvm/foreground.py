"""Sections 3.2 and 3.3: computes a denoised foreground mask for each frame of a window."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from upstander_core.media.arrays import Image

SubtractorFactory = Callable[[], cv2.BackgroundSubtractor]

_WARMUP_STEP_COUNT = 4
_WARMUP_LEARNING_RATE = 0.9
_LEARNING_RATE = 0.01
_KERNEL_2X2, _KERNEL_3X3, _KERNEL_5X5 = (np.ones((size, size), np.uint8) for size in (2, 3, 5))


def create_knn_subtractor() -> cv2.BackgroundSubtractor:
    # KNN replaces its samples at random, so a seed makes it deterministic.
    cv2.setRNGSeed(0)
    # In greyscale, shadow detection would classify any darker object as a shadow.
    return cv2.createBackgroundSubtractorKNN(detectShadows=False)


def create_mog2_subtractor() -> cv2.BackgroundSubtractor:
    return cv2.createBackgroundSubtractorMOG2(detectShadows=False)


def find_foreground(
    grey_frames: list[Image], create_subtractor: SubtractorFactory
) -> Iterator[Image]:
    """Yield a binary mask (height, width) for each frame.

    The background model is initialised with the median frame, so a window needs no earlier frames.
    """
    subtractor = create_subtractor()
    sampled_frames = grey_frames[:: max(1, len(grey_frames) // 8)]
    median_frame = np.sort(sampled_frames, axis=0)[len(sampled_frames) // 2]
    for _ in range(_WARMUP_STEP_COUNT):
        subtractor.apply(median_frame, learningRate=_WARMUP_LEARNING_RATE)
    for frame in grey_frames:
        yield denoise_mask(subtractor.apply(frame, learningRate=_LEARNING_RATE))


def denoise_mask(foreground: Image) -> Image:
    """Apply a median filter and binarisation, then the morphological operations of figure 5."""
    _, mask = cv2.threshold(cv2.medianBlur(foreground, 3), 127, 1, cv2.THRESH_BINARY)
    mask = cv2.erode(cv2.morphologyEx(mask, cv2.MORPH_OPEN, _KERNEL_2X2), _KERNEL_2X2)
    return cv2.dilate(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _KERNEL_5X5), _KERNEL_3X3)
