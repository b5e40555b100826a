"""Runs X-CLIP in int8 on OpenVINO. Only the one-time conversion needs torch."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from joblib import cpu_count

from upstander_core.config.child_environment import build_child_environment
from upstander_core.media.arrays import FloatArray, Image
from upstander_core.schemas.errors import SetupError
from upstander_ml.encoders.xclip.openvino_runtime import ov
from upstander_ml.encoders.xclip.shapes import EMBEDDING_WIDTH

# Part of the cache key. Raise it when the checkpoint, the network or the quantisation changes.
CONVERSION_VERSION = 1


class CpuRuntime:
    def __init__(self, checkpoint: Path, cache_dir: Path) -> None:
        core_count = cpu_count()
        # One stream per core has a higher throughput than one request on all cores.
        options = {
            "NUM_STREAMS": core_count,
            "INFERENCE_NUM_THREADS": core_count,
            # The default is bfloat16 on some CPUs, whose results would then differ from the rest.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        model = ov.Core().compile_model(
            _ensure_converted_model(checkpoint, cache_dir), "CPU", options
        )
        self._queue = ov.AsyncInferQueue(model, 2 * core_count)
        self._queue.set_callback(_copy_output)
        self.batch_size = 2 * core_count

    def embed_batch(self, views: Sequence[Image]) -> FloatArray:
        """Map RGB views, each (4, 224, 224, 3), to embeddings, (views, 512)."""
        embeddings = np.empty((len(views), EMBEDDING_WIDTH), np.float32)
        for view, embedding in zip(views, embeddings, strict=True):
            self._queue.start_async([view[None]], embedding)
        self._queue.wait_all()
        return embeddings


def _copy_output(request: ov.InferRequest, embedding: FloatArray) -> None:
    embedding[:] = request.get_output_tensor().data[0]


def _ensure_converted_model(checkpoint: Path, cache_dir: Path) -> Path:
    """Return the path of the int8 model, converting `checkpoint` if it is not cached."""
    openvino_version = ov.get_version().partition("-")[0]
    directory = cache_dir / f"xclip-int8-v{CONVERSION_VERSION}-openvino-{openvino_version}"
    cache_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(cache_dir / "convert.lock"):
        if not directory.exists():
            print("Preparing the video model for this CPU, once.", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=cache_dir) as temporary_directory:
                output_directory = Path(temporary_directory, "model")
                _run_converter(checkpoint, output_directory / "model.xml")
                output_directory.rename(directory)
    return directory / "model.xml"


def _run_converter(checkpoint: Path, output_path: Path) -> None:
    """Convert in a child process, whose gigabytes of memory are freed when it exits."""
    command = [sys.executable, "-P", "-m", f"{__package__}.convert", checkpoint, output_path]
    if exit_status := subprocess.call(list(map(str, command)), env=build_child_environment()):
        raise SetupError(
            f"The video model could not be converted (exit status {exit_status}). Conversion needs"
            " 4 GB of memory, and 200 MB in UPSTANDER_CACHE_DIR."
        )
