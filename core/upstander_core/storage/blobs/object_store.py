"""A blob store in an object store, configured by the provider's variables, such as AWS_*."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import IO, TYPE_CHECKING, Literal

from obstore.exceptions import BaseError
from obstore.store import from_url

from upstander_core.schemas.errors import SetupError, StorageError
from upstander_core.storage.blobs.names import CLIPS_PREFIX, is_blob_name

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer
    from obstore.store import ObjectStore

_READ_AHEAD_BYTES = 1024**2
# Each part buffers 5 MiB, and a gateway handles many uploads concurrently.
_MAX_CONCURRENT_PARTS = 2


class ObjectBlobStore:
    def __init__(self, url: str) -> None:
        self._url = url
        try:
            self._store = _open_store(url)
        except (ValueError, BaseError) as error:
            raise SetupError(
                f"UPSTANDER_BLOB_URL cannot be used: {_format_store_error(error)}"
            ) from error

    def put_blob(self, name: str, file: IO[bytes]) -> None:
        file.seek(0)
        with _convert_store_errors():
            self._store.put(_build_key(name), file, max_concurrency=_MAX_CONCURRENT_PARTS)

    def get_blob(self, name: str) -> "_ObjectReference":
        return _ObjectReference(self._url, _build_key(name))

    def delete_blob(self, name: str) -> None:
        with suppress(FileNotFoundError), _convert_store_errors():
            self._store.delete(_build_key(name))

    def list_blobs(self) -> Iterator[tuple[str, float]]:
        with _convert_store_errors():
            for page in self._store.list(CLIPS_PREFIX):
                for entry in page:
                    if is_blob_name(name := entry["path"].removeprefix(_build_key(""))):
                        yield name, entry["last_modified"].timestamp()

    def get_health_error(self) -> str | None:
        try:
            # A listing fails only if the bucket is missing; a read also fails if the object is.
            self._store.list_with_delimiter("nothing")
        except (BaseError, OSError) as error:
            return _format_store_error(error)
        return None


@dataclass(frozen=True, slots=True)
class _ObjectReference:
    """A picklable reference to an object, which a decoder process can open."""

    store_url: str
    key: str

    def open(self, mode: Literal["rb"], /) -> IO[bytes]:
        return io.BufferedReader(
            _RangeReader(_open_store(self.store_url), self.key), _READ_AHEAD_BYTES
        )


class _RangeReader(io.RawIOBase):
    """A seekable file that reads an object through range requests."""

    def __init__(self, store: "ObjectStore", key: str) -> None:
        self._store, self._key, self._position = store, key, 0
        with _convert_store_errors():
            self._size_bytes = store.head(key)["size"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size_bytes)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        length = max(0, min(len(target), self._size_bytes - self._position))
        if length:
            with _convert_store_errors():
                chunk = self._store.get_range(self._key, start=self._position, length=length)
            target[:length] = memoryview(chunk)
            self._position += length
        return length


@cache
def _open_store(url: str) -> "ObjectStore":
    # By default obstore retries for 3 minutes, longer than the client's and decoder's timeouts.
    return from_url(url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)})


def _build_key(name: str) -> str:
    return f"{CLIPS_PREFIX}/{name}"


@contextmanager
def _convert_store_errors() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise StorageError(_format_store_error(error)) from None


def _format_store_error(error: Exception) -> str:
    return " ".join(str(error).partition("Debug source")[0].split())
