"""Replaces a file atomically."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from upstander_core.schemas.errors import SetupError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file that replaces `path` if the block raises no exception."""
    if path.is_dir():
        raise SetupError(f"{path} is a directory. Specify the path of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{os.getpid()}.{path.name}")
    temporary_path.touch()
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
