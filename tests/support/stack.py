"""Runs `upstander serve` in a subprocess, as a user does."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

from tests.support.ports import find_free_port
from tests.support.waiting import wait_until
from upstander import Client


class Stack:
    def __init__(self, directory, **environment):
        self.data_dir, self._log_path = directory / "data", directory / "serve.log"
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}"
        default_environment = {
            "UPSTANDER_DATA_DIR": str(self.data_dir),
            "UPSTANDER_WEBHOOK_ALLOW": "127.0.0.1",
        }
        with self._log_path.open("wb") as log_file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "upstander", "serve", "--port", str(port)],
                env=os.environ | default_environment | environment,
                cwd=directory,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log_path.read_text()

    def __enter__(self):
        try:
            # The first start on a machine downloads the models.
            wait_until(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, 900)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.process.kill()
            raise
        self.api_key = re.search(r"API key +(\S+)", self.output)[1]
        self.client = Client(self.url, self.api_key)
        return self

    def __exit__(self, *_):
        self.client.close()
        self.send_interrupt()

    def send_interrupt(self):
        """Send SIGINT to the process group, as Ctrl-C does, and return the exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(30)

    def list_descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def find_child(self, name):
        """Return the child process whose command line contains `name`, or None."""
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if name in " ".join(child.cmdline()):
                    return child
        return None


def have_all_exited(processes):
    def has_exited(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_exited, processes))
