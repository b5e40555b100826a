"""Stores footage as immutable blobs, in a directory or an object store."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

from upstander_core.config.settings import Settings
from upstander_core.media.clip import Openable
from upstander_core.schemas.errors import SetupError
from upstander_core.storage.blobs.filesystem import FilesystemBlobStore
from upstander_core.storage.blobs.object_store import ObjectBlobStore


class BlobStore(Protocol):
    """On failure, an object store raises `StorageError`, and a filesystem raises `OSError`."""

    def put_blob(self, name: str, file: IO[bytes]) -> None:
        """Store the content of `file` under `name`, and return once it is durable."""

    def get_blob(self, name: str) -> Openable: ...

    def delete_blob(self, name: str) -> None:
        """Delete the blob if it exists."""

    def list_blobs(self) -> Iterator[tuple[str, float]]:
        """Yield each blob's name and modification time, skipping files with other names."""

    def get_health_error(self) -> str | None:
        """Return the reason why the store is unavailable, or None if it is available."""


def open_blob_store(settings: Settings) -> BlobStore:
    if not settings.blob_url:
        (directory := settings.data_dir / "blobs").mkdir(mode=0o700, exist_ok=True)
        return FilesystemBlobStore(directory, settings.min_free_bytes)
    url = urlsplit(settings.blob_url)
    if url.scheme != "file":
        return ObjectBlobStore(settings.blob_url)
    directory = Path(url2pathname(url.path))
    if url.netloc not in ("", "localhost") or not directory.is_dir():
        raise SetupError(
            "UPSTANDER_BLOB_URL does not name an existing directory."
            " Use file:// followed by the directory's absolute path."
        )
    return FilesystemBlobStore(directory, settings.min_free_bytes)
