"""A service's connections to the database, the broker and the blob store."""

import errno
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from upstander_core.config.settings import Settings
from upstander_core.db.counters import MetricsBuffer
from upstander_core.db.database import Database
from upstander_core.queue.broker import Broker
from upstander_core.schemas.errors import StorageError

if TYPE_CHECKING:
    from upstander_core.storage.blobs import BlobStore

_Result = TypeVar("_Result")


class Backend:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings)
        self.outages = self.database.outages
        self.broker = Broker(settings)
        self.metrics = MetricsBuffer()

    @cached_property
    def blobs(self) -> "BlobStore":
        # Imported lazily: the alerts service has neither blob store access nor its client library.
        from upstander_core.storage.blobs import open_blob_store

        return open_blob_store(self.settings)

    def run_blob_operation_with_retry(self, operation: Callable[[], _Result]) -> _Result:
        """Call `operation`, retrying while the blob store is unavailable or its disk is full.

        An error that concerns only one blob is raised.
        """
        return self.outages.run_with_retry(operation, "blob store", self._is_blob_store_outage)

    def get_health_errors(self) -> dict[str, str | None]:
        """Return, for each dependency, the reason why it is unavailable, or None."""
        return {
            "database": self.database.get_health_error(),
            "broker": self.broker.get_health_error(),
            "blobs": self.blobs.get_health_error(),
        }

    def _is_blob_store_outage(self, error: BaseException) -> bool:
        if not isinstance(error, StorageError | OSError):
            return False
        is_disk_full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        return is_disk_full or bool(self.blobs.get_health_error())
