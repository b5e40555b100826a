"""Runs X-CLIP in float16 on a CUDA device, as one CUDA graph for each of a few batch sizes.

Replaying a graph launches all kernels in one call, so a small batch does not wait for Python.
Unlike `torch.compile`, it needs no C compiler, which the images do not have.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from upstander_core.media.arrays import FloatArray, Image
from upstander_ml.encoders.xclip.layer_fusion import fuse_layers
from upstander_ml.encoders.xclip.network import XClip, load_network
from upstander_ml.encoders.xclip.quantization import round_weights
from upstander_ml.encoders.xclip.shapes import VIEW_SHAPE

_GRAPH_BATCH_SIZES = (4, 16, 32, 64, 128)
# The memory-efficient kernel is the fastest on 51 tokens. MATH is for GPUs that lack it.
_ATTENTION_BACKENDS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def load_float16_network(checkpoint: Path) -> XClip:
    return fuse_layers(round_weights(load_network(checkpoint))).half()


class GpuRuntime:
    batch_size = max(_GRAPH_BATCH_SIZES)

    def __init__(self, checkpoint: Path) -> None:
        self._network = load_float16_network(checkpoint).cuda()
        self._input = torch.zeros(self.batch_size, *VIEW_SHAPE, dtype=torch.uint8, device="cuda")
        # Graphs never run concurrently, so the smaller ones reuse the memory of the first.
        self._memory_pool = torch.cuda.graph_pool_handle()
        self._graphs = {size: self._capture_graph(size) for size in reversed(_GRAPH_BATCH_SIZES)}

    def embed_batch(self, views: Sequence[Image]) -> FloatArray:
        """Map RGB views, each (4, 224, 224, 3), to embeddings, (views, 512)."""
        embeddings = []
        for start in range(0, len(views), self.batch_size):
            chunk = views[start : start + self.batch_size]
            # A copy from pinned memory is asynchronous, so the next chunk is stacked meanwhile.
            pinned = torch.empty(len(chunk), *VIEW_SHAPE, dtype=torch.uint8, pin_memory=True)
            np.stack(chunk, out=pinned.numpy())
            embeddings.append(self.embed_tensor(pinned))
        return torch.cat(embeddings).cpu().numpy()

    def embed_tensor(self, views: Tensor) -> Tensor:
        """Replay the smallest graph that holds `views`. Its other rows do not affect the result."""
        graph, output = self._graphs[min(size for size in self._graphs if size >= len(views))]
        self._input[: len(views)].copy_(views, non_blocking=True)
        graph.replay()
        return output[: len(views)].float()

    def _capture_graph(self, batch_size: int) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph, views = torch.cuda.CUDAGraph(), self._input[:batch_size]
        with torch.no_grad(), sdpa_kernel(_ATTENTION_BACKENDS):
            self._network(views)  # cuBLAS initialises on first use, which a capture does not allow.
            with torch.cuda.graph(graph, self._memory_pool, capture_error_mode="thread_local"):
                return graph, self._network(views)
