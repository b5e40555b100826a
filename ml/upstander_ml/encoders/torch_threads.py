"""Limits torch to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Leave the other cores to the video encoder, and make the order of summation repeatable."""
    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous_thread_count)
