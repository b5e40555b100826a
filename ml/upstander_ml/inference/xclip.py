"""The default video detector, whose features are an X-CLIP embedding and flow statistics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from upstander_core.config.settings import Settings
from upstander_core.media.arrays import FloatArray, Image
from upstander_ml.encoders.device import should_use_gpu
from upstander_ml.encoders.xclip.checkpoint import CHECKPOINT
from upstander_ml.heads.xclip.trainer import XClipTrainer
from upstander_ml.proposals.views import Region, read_augmented_views, read_views


class _Runtime(Protocol):
    batch_size: int

    def embed_batch(self, views: Sequence[Image]) -> FloatArray: ...


class XClipDetector:
    name = "xclip-2"
    checkpoint = CHECKPOINT
    shipped_head_path = Path(__file__).parents[1] / "heads" / "xclip" / "xclip.json"
    trainer = XClipTrainer
    read_proposals = staticmethod(read_views)
    read_augmented = staticmethod(read_augmented_views)

    def __init__(self, settings: Settings) -> None:
        self._runtime = _load_runtime(self.checkpoint.fetch_weights(settings.model_dir), settings)
        self.batch_size = self._runtime.batch_size

    @staticmethod
    def get_precision(settings: Settings) -> str:
        return "float16" if should_use_gpu(settings) else "int8"

    def compute_features(self, batch: Sequence[Region]) -> FloatArray:
        """Return each region's normalised mean view embedding followed by its flow statistics.

        The result has shape (regions, EMBEDDING_WIDTH + FLOW_STATISTIC_COUNT).
        """
        views = [view for region in batch for view in region.views]
        view_embeddings = _normalize_rows(self._runtime.embed_batch(views))
        first_view_indices = np.cumsum([0, *(len(region.views) for region in batch[:-1])])
        region_embeddings = _normalize_rows(np.add.reduceat(view_embeddings, first_view_indices))
        return np.hstack([region_embeddings, [region.flow for region in batch]])


def _normalize_rows(rows: FloatArray) -> FloatArray:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _load_runtime(checkpoint_path: Path, settings: Settings) -> _Runtime:
    # Each runtime takes seconds to import, and a machine needs only one.
    if should_use_gpu(settings):
        from upstander_ml.encoders.xclip.gpu import GpuRuntime

        return GpuRuntime(checkpoint_path)
    from upstander_ml.encoders.xclip.cpu import CpuRuntime

    return CpuRuntime(checkpoint_path, settings.cache_dir)
