"""A subprocess that a test can start, stop and restart."""

import os
import signal
import subprocess
from contextlib import suppress

from tests.support.waiting import wait_until


class Process:
    """Runs `command` in its own process group, and appends its output to `log_path`."""

    def __init__(self, command, log_path, is_ready=lambda: True, **popen_options):
        self.log_path, self._is_ready = log_path, is_ready
        self._command, self._popen_options = list(map(str, command)), popen_options
        self.popen = None

    def start_process(self):
        with self.log_path.open("ab") as log_file:
            self.popen = subprocess.Popen(
                self._command,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
                **self._popen_options,
            )
        return self

    def wait_until_ready(self, timeout_s=120):
        wait_until(lambda: self.has_exited() or self._is_ready(), timeout_s)
        assert not self.has_exited(), self.log_path.read_text()[-3000:]

    def has_exited(self):
        return self.popen.poll() is not None

    def stop_process(self, signal_number=signal.SIGKILL):
        """Send `signal_number` to the process group, and return the exit status."""
        if not self.has_exited():
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal_number)
        return self.popen.wait(60)

    def __enter__(self):
        try:
            self.start_process().wait_until_ready()
        except BaseException:
            self.stop_process()
            raise
        return self

    def __exit__(self, *_):
        self.stop_process()
