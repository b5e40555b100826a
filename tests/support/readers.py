"""Reader functions that simulate failures in the decoder process. Each first yields its PID."""

import mmap
import os
import signal
import time


def hang_reader():
    yield os.getpid()
    time.sleep(600)


def crash_reader():
    yield os.getpid()
    os.kill(os.getpid(), signal.SIGKILL)


def exhaust_memory(size_bytes):
    yield os.getpid()
    yield mmap.mmap(-1, size_bytes, mmap.MAP_PRIVATE).tell()


def report_pid():
    yield os.getpid()
