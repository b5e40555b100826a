"""Runs decoding in a child process that loads no model, and kills that process if it hangs.

The child is a plain subprocess, because a Celery worker may not start `multiprocessing` children,
and because such a child would execute the calling script again.
"""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

from upstander_core.config.child_environment import build_child_environment
from upstander_core.schemas.errors import MediaError, StorageError

# Sufficient for 10-bit 8K video with all its reference frames.
MEMORY_LIMIT_BYTES = 6 * 1024**3

_Arguments = ParamSpec("_Arguments")
_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class _ChildProcess:
    process: subprocess.Popen[bytes]
    connection: Connection

    def kill_process(self) -> None:
        self.process.kill()
        self.process.wait()


class Decoder:
    """One child process, started on first use and restarted after a failure.

    Only one thread at a time may call `run_reader`.
    """

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._child: _ChildProcess | None = None
        self._is_closed = False

    def run_reader(
        self,
        reader: Callable[_Arguments, Iterator[_Item]],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> Iterator[_Item]:
        """Run the generator function `reader` in the child process and yield its items.

        `reader` is pickled by name, so it must be defined at module level. Raise MediaError if the
        child crashes or sends no item within `timeout_s`.
        """
        connection = self._ensure_child_running()
        is_finished = False
        try:
            connection.send((reader, args, kwargs))
            while not is_finished:
                if not connection.poll(self._timeout_s):
                    raise MediaError(
                        "decoder_timeout",
                        f"Decoding made no progress for {self._timeout_s:g} s and was stopped.",
                    )
                item = connection.recv()
                is_finished = item is None or isinstance(item, Exception)
                if isinstance(item, Exception):
                    raise item
                if item is not None:
                    yield item
        except (EOFError, OSError) as error:
            raise MediaError("decoder_crashed", "The decoder crashed on this file.") from error
        finally:
            if not is_finished:
                self._discard_child()

    def _ensure_child_running(self) -> Connection:
        if self._is_closed:
            raise MediaError("decoder_crashed", "The decoder was shut down.")
        if self._child and self._child.process.poll() is not None:
            self._discard_child()
        if self._child is None:
            parent_end, child_end = Pipe()
            with child_end:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, str(child_end.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[child_end.fileno()],
                    env=_build_decoder_environment(),
                    # Ctrl-C must reach only the parent, which would otherwise report a crash.
                    process_group=0,
                )
            self._child = _ChildProcess(process, parent_end)
        return self._child.connection

    def close(self) -> None:
        """Shut down permanently, from any thread. A running reader fails with `decoder_crashed`."""
        self._is_closed = True
        if child := self._child:
            child.kill_process()

    def _discard_child(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill_process()
            child.connection.close()


def _build_decoder_environment() -> dict[str, str]:
    # Decoder processes run in parallel, so additional threads would only contend for the cores.
    return build_child_environment() | {
        "OPENCV_FOR_THREADS_NUM": "1",
        "OPENBLAS_NUM_THREADS": "1",
        # glibc would otherwise map and unmap memory for every frame.
        "MALLOC_MMAP_THRESHOLD_": str(32 * 1024**2),
        "MALLOC_TRIM_THRESHOLD_": str(128 * 1024**2),
    }


def _watch_parent(parent_pid: int) -> None:
    """Kill this process when its parent exits."""
    while os.getppid() == parent_pid:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGKILL)


def _serve_requests(connection: Connection) -> None:
    # systemd sends SIGTERM to every process of a service, but the parent still needs this process
    # to finish its running tasks.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_watch_parent, args=[os.getppid()], daemon=True).start()
    with suppress(ValueError):  # The system's hard limit is already lower.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    while True:
        reader, args, kwargs = connection.recv()
        try:
            for item in reader(*args, **kwargs):
                connection.send(item)
            connection.send(None)
        except (MediaError, StorageError) as error:
            connection.send(error)
        except ConnectionError:
            raise
        except Exception as error:
            traceback.print_exc()
            message = f"Decoding failed on this file ({type(error).__name__})."
            connection.send(MediaError("decoder_crashed", message))


if __name__ == "__main__":
    try:
        _serve_requests(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit()
