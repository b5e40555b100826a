"""The GPU baseline: transformers' X-CLIP in float16, on batches that OpenCV decodes in parallel."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from transformers import XCLIPConfig, XCLIPModel

from upstander_core.media.windows import WINDOW_S
from upstander_ml.encoders.xclip.network import PIXEL_MEAN, PIXEL_STD
from upstander_ml.encoders.xclip.shapes import VIEW_SIZE

FRAME_COUNT = 8


class TransformersEncoder:
    """It has the checkpoint's architecture and random weights, which take the same time."""

    def __init__(self, frame_count: int = FRAME_COUNT) -> None:
        config = XCLIPConfig(vision_config={"num_frames": frame_count})
        self._model = XCLIPModel(config).eval().to("cuda", torch.float16)
        self._mean, self._std = 255 * torch.tensor([PIXEL_MEAN, PIXEL_STD]).cuda().half()

    def normalize_pixels(self, windows: Tensor) -> Tensor:
        """Map uint8 (windows, frames, 224, 224, 3) to float16 (windows, frames, 3, 224, 224)."""
        return ((windows.cuda() - self._mean) / self._std).permute(0, 1, 4, 2, 3).contiguous()

    @torch.no_grad()
    def embed_pixels(self, pixels: Tensor) -> Tensor:
        frames = self._model.vision_model(pixel_values=pixels.flatten(0, 1)).pooler_output
        frames = self._model.visual_projection(frames).unflatten(0, pixels.shape[:2])
        return self._model.mit(frames).pooler_output


def decode_windows(paths: list[Path]) -> Tensor:
    """Return centre crops of 8 frames for every 2 s of each clip, (windows, 8, 224, 224, 3)."""
    cv2.setNumThreads(1)
    windows = []
    for path in paths:
        capture, frames = cv2.VideoCapture(str(path)), []
        while (frame := capture.read()[1]) is not None:
            frames.append(frame)
        window_count = max(1, round(len(frames) / capture.get(cv2.CAP_PROP_FPS) / WINDOW_S))
        indices = np.linspace(0, len(frames) - 1, window_count * FRAME_COUNT).round().astype(int)
        windows += [_crop_centre(frames[index]) for index in indices]
    return torch.from_numpy(np.stack(windows)).unflatten(0, (-1, FRAME_COUNT))


def _crop_centre(bgr: np.ndarray) -> np.ndarray:
    height, width = bgr.shape[:2]
    size = min(height, width)
    top, left = (height - size) // 2, (width - size) // 2
    square = cv2.resize(bgr[top : top + size, left : left + size], (VIEW_SIZE, VIEW_SIZE))
    return cv2.cvtColor(square, cv2.COLOR_BGR2RGB)
