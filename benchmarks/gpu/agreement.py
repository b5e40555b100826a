"""Compares the verdicts of the float16 runtime with those of the same weights in float32."""

from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from upstander import Analyzer, Settings
from upstander_ml.encoders.xclip import gpu
from upstander_ml.encoders.xclip.network import load_network
from upstander_ml.encoders.xclip.quantization import round_weights

_MAX_DIFFERENCE = 0.02


class Float32Runtime:
    """The reference: unfused layers, no CUDA graph and no padding of the batch."""

    batch_size = 16

    def __init__(self, checkpoint: Path) -> None:
        self._network = round_weights(load_network(checkpoint)).cuda()

    def embed_batch(self, views: Sequence[np.ndarray]) -> np.ndarray:
        return self._network(torch.from_numpy(np.stack(views)).cuda()).cpu().numpy()


def check_agreement(paths: list[Path], settings: Settings) -> None:
    actual = compute_probabilities(paths, settings)
    with patch.object(gpu, "GpuRuntime", Float32Runtime):
        expected = compute_probabilities(paths, settings)
    difference = np.abs(actual - expected).max()
    print(
        f"Against float32: {np.sum((actual >= 0.5) == (expected >= 0.5))} of {len(paths)} verdicts"
        f" are equal, and the maximum difference in probability is {difference:.4f}."
    )
    # No difference at all would mean that the reference runtime was not used.
    if not 0 < difference < _MAX_DIFFERENCE:
        raise SystemExit(f"Expected a difference in (0, {_MAX_DIFFERENCE}), got {difference}.")


def compute_probabilities(paths: list[Path], settings: Settings) -> np.ndarray:
    with Analyzer(settings) as analyzer:
        return np.array([analysis.probability for analysis in analyzer.analyze_many(paths)], float)
