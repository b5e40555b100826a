"""Small thread pools for the most frequent blocking calls.

More threads would only compete with the event loop for the GIL.
"""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread

_LARGE_UPLOAD_BYTES = 10 * 1024**2

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class ThreadPool:
    def __init__(self, thread_count: int) -> None:
        self._limiter = CapacityLimiter(thread_count)

    async def run_function(
        self,
        function: Callable[_Parameters, _Result],
        *args: _Parameters.args,
        **kwargs: _Parameters.kwargs,
    ) -> _Result:
        return await to_thread.run_sync(partial(function, *args, **kwargs), limiter=self._limiter)


class ThreadPools:
    """Separate pools, so that writing large uploads to a slow blob store delays nothing else."""

    def __init__(self) -> None:
        self.database = ThreadPool(thread_count=3)
        self._small_uploads = ThreadPool(thread_count=4)
        self._large_uploads = ThreadPool(thread_count=8)

    def select_upload_pool(self, size_bytes: int) -> ThreadPool:
        return self._small_uploads if size_bytes < _LARGE_UPLOAD_BYTES else self._large_uploads
