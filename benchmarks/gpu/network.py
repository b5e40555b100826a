"""Times the video network alone against the baseline."""

import statistics
import time
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.gpu.baseline import FRAME_COUNT, TransformersEncoder
from upstander_ml.encoders.xclip.gpu import GpuRuntime
from upstander_ml.encoders.xclip.shapes import FRAMES_PER_VIEW, VIEW_SIZE


def measure_seconds(run_batch: Callable[[], object]) -> float:
    """Return the median time of a call, over 7 groups of 5 calls after 2 groups of warm-up."""
    durations = []
    for _ in range(9):
        started = time.perf_counter()
        for _ in range(5):
            run_batch()
        torch.cuda.synchronize()
        durations.append((time.perf_counter() - started) / 5)
    return statistics.median(durations[2:])


def print_network_table(runtime: GpuRuntime) -> None:
    encoders = {count: TransformersEncoder(count) for count in (FRAME_COUNT, FRAMES_PER_VIEW)}
    print("| Batch | Input | Views a second | Times baseline | Times baseline on 4 frames |")
    for batch_size in (2, 16, runtime.batch_size):
        for on_device in (True, False):
            seconds = _time_runtime(runtime, batch_size, on_device)
            ratios = (
                f"{_time_baseline(encoder, frame_count, batch_size, on_device) / seconds:.2f}"
                for frame_count, encoder in encoders.items()
            )
            memory = "GPU memory" if on_device else "host memory"
            rate = batch_size / seconds
            print(f"| {batch_size} | {memory} | {rate:,.0f} | {' | '.join(ratios)} |")


def _generate_views(batch_size: int, frame_count: int) -> list[np.ndarray]:
    shape = (batch_size, frame_count, VIEW_SIZE, VIEW_SIZE, 3)
    return list(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))


def _time_runtime(runtime: GpuRuntime, batch_size: int, on_device: bool) -> float:
    views = _generate_views(batch_size, FRAMES_PER_VIEW)
    if not on_device:
        return measure_seconds(lambda: runtime.embed_batch(views))
    tensor = torch.from_numpy(np.stack(views)).cuda()
    return measure_seconds(lambda: runtime.embed_tensor(tensor))


def _time_baseline(
    encoder: TransformersEncoder, frame_count: int, batch_size: int, on_device: bool
) -> float:
    views = _generate_views(batch_size, frame_count)
    pinned = torch.from_numpy(np.stack(views)).pin_memory()

    def load_pixels() -> torch.Tensor:
        np.stack(views, out=pinned.numpy())
        return encoder.normalize_pixels(pinned)

    if not on_device:
        return measure_seconds(lambda: encoder.embed_pixels(load_pixels()).cpu())
    pixels = load_pixels()
    return measure_seconds(lambda: encoder.embed_pixels(pixels))
