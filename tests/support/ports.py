"""Allocates and probes TCP ports on loopback."""

import itertools
import os
import socket
from contextlib import suppress

# Candidates lie below the ephemeral range, where a client socket could take the port of a server
# that a test has stopped. Each xdist worker uses every fourth port, starting at its own offset.
_WORKER_OFFSET = int(os.environ.get("PYTEST_XDIST_WORKER", "gw3").removeprefix("gw")) % 4
_CANDIDATE_PORTS = itertools.cycle(
    range(10_000 + os.getpid() % 40 * 400 + _WORKER_OFFSET, 32_000, 4)
)


def find_free_port():
    while True:
        port = next(_CANDIDATE_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
