"""A blob store in a local directory.

obstore's `LocalStore` is not used, because it does not sync files or list partially written ones.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from upstander_core.storage.blobs.names import CLIPS_PREFIX, is_blob_name
from upstander_core.storage.disk import check_free_space


class FilesystemBlobStore:
    def __init__(self, root: Path, min_free_bytes: int) -> None:
        self._directory = root / CLIPS_PREFIX
        self._min_free_bytes = min_free_bytes
        self._directory.mkdir(exist_ok=True)

    def put_blob(self, name: str, file: IO[bytes]) -> None:
        # No temporary file is needed, because a blob is not read until its row is committed.
        check_free_space(self._directory, file.seek(0, os.SEEK_END) + self._min_free_bytes)
        file.seek(0)
        try:
            with self.get_blob(name).open("wb") as target:
                shutil.copyfileobj(file, target)
                target.flush()
                os.fsync(target.fileno())
            self._sync_directory()
        except OSError:
            self.delete_blob(name)
            raise

    def get_blob(self, name: str) -> Path:
        return self._directory / name

    def delete_blob(self, name: str) -> None:
        self.get_blob(name).unlink(missing_ok=True)

    def list_blobs(self) -> Iterator[tuple[str, float]]:
        for path in self._directory.iterdir():
            if is_blob_name(path.name):
                with suppress(FileNotFoundError):
                    yield path.name, path.stat().st_mtime

    def get_health_error(self) -> str | None:
        if os.access(self._directory, os.R_OK | os.W_OK | os.X_OK):
            return None
        return f"{self._directory} is missing, or this user has no permission to write to it."

    def _sync_directory(self) -> None:
        descriptor = os.open(self._directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
