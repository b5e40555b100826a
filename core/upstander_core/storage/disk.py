"""Checks free disk space, so that uploads leave enough for the work already accepted."""

import errno
import shutil
from pathlib import Path


def check_free_space(directory: Path, required_bytes: int) -> None:
    if shutil.disk_usage(directory).free < required_bytes:
        raise OSError(errno.ENOSPC, f"Fewer than {required_bytes:,} bytes are free", str(directory))
