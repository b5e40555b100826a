"""Selects the GPU or the CPU from `UPSTANDER_DEVICE` and what the machine can run."""

import ctypes
import logging
from functools import cache

from upstander_core.config.settings import Settings
from upstander_core.schemas.errors import SetupError

logger = logging.getLogger(__name__)


def should_use_gpu(settings: Settings) -> bool:
    if settings.device == "cpu" or (settings.device == "auto" and not _has_cuda_driver()):
        return False
    error = _get_cuda_error()
    if error and settings.device == "cuda":
        raise SetupError(f"UPSTANDER_DEVICE is cuda, but torch finds no GPU it can use: {error}")
    if error:
        logger.warning("Using the CPU, because torch finds no GPU it can use: %s", error)
    return error is None


def _has_cuda_driver() -> bool:
    """Check without importing torch, which takes seconds and hundreds of megabytes."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def _get_cuda_error() -> str | None:
    """Run one kernel. `torch.cuda.is_available()` is also true for a GPU that torch cannot run."""
    import torch  # slow to import

    try:
        torch.ones(1, device="cuda").item()
    except (RuntimeError, AssertionError) as error:  # A CPU-only build raises AssertionError.
        return str(error).strip().partition("\n")[0]
    return None
