"""A TCP proxy on loopback that simulates an outage of the server behind it."""

import socket
import socketserver
import threading
from contextlib import suppress


class TcpProxy(socketserver.ThreadingTCPServer):
    """Closes every connection once the server has sent `remaining_bytes` bytes.

    Set `remaining_bytes` to a positive value to end the outage.
    """

    daemon_threads = True

    def __init__(self, upstream_port):
        self.remaining_bytes = float("inf")
        self._upstream_port = upstream_port
        super().__init__(("127.0.0.1", 0), None)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def finish_request(self, client, _):
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self._upstream_port)) as server,
        ):
            threading.Thread(target=_forward_bytes, args=[client, server], daemon=True).start()
            while self.remaining_bytes > 0 and (data := server.recv(65_536)):
                self.remaining_bytes -= len(data)
                if self.remaining_bytes > 0:
                    client.sendall(data)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def _forward_bytes(source, target):
    with suppress(OSError):
        while data := source.recv(65_536):
            target.sendall(data)
