"""Starts child processes, restarts those that exit, and stops them all on shutdown."""

import logging
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]

STOP_TIMEOUT_S = 5.0
_MAX_RESTART_DELAY_S = 30.0
# A process that runs for longer than this has its restart backoff reset.
_STABLE_UPTIME_S = 20.0

logger = logging.getLogger(__name__)


@dataclass
class SupervisedProcess:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] | None = None
    consecutive_exit_count: int = 0
    _process: subprocess.Popen[bytes] | None = None
    _started_at: float = 0.0
    _restart_at: float = 0.0

    def ensure_running(self) -> None:
        """Start the process, or restart it with exponential backoff. Call this periodically."""
        now = time.monotonic()
        if self._process and (exit_status := self._process.poll()) is not None:
            was_stable = now - self._started_at > _STABLE_UPTIME_S
            self.consecutive_exit_count = 1 if was_stable else self.consecutive_exit_count + 1
            delay_s = min(2 ** (self.consecutive_exit_count - 1) - 1, _MAX_RESTART_DELAY_S)
            self._process, self._restart_at = None, now + delay_s
            logger.warning("%s ended with status %d; restarting it", self.name, exit_status)
        if self._process is None and now >= self._restart_at:
            self._started_at = now
            self._process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                # Ctrl-C reaches only the supervisor, which stops its children in order.
                start_new_session=True,
                # On Linux, the child is killed even if the supervisor receives SIGKILL.
                preexec_fn=partial(set_pdeathsig, signal.SIGKILL),
            )

    def request_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def wait_for_exit(self, deadline: float) -> None:
        """Wait for the process to exit, and kill it when `time.monotonic()` passes `deadline`."""
        if self._process:
            try:
                self._process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()


def stop_processes(processes: Sequence[SupervisedProcess]) -> None:
    deadline = time.monotonic() + STOP_TIMEOUT_S
    for process in processes:
        process.request_stop()
    for process in processes:
        process.wait_for_exit(deadline)
