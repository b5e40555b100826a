"""Configures a private Redis server as the broker of one `serve` instance."""

import secrets
import shutil
import socket
from pathlib import Path

from upstander.serve.supervisor import SupervisedProcess


def configure_private_redis(directory: Path) -> tuple[SupervisedProcess, str] | None:
    """Return the unstarted process and its URL, or None if no Redis server is installed."""
    executable = shutil.which("redis-server") or shutil.which("valkey-server")
    if executable is None:
        return None
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    password = secrets.token_hex(24)
    # The password is in a file, because other users can read a command line. Persistence is off,
    # because the broker carries only wake-up messages.
    config_path = directory / "redis.conf"
    config_path.touch(mode=0o600)
    config_path.write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass {password}\n"
        'save ""\nappendonly no\nmaxmemory-policy noeviction\n'
    )
    options = ["--dir", str(directory), "--logfile", "redis.log", "--loglevel", "warning"]
    process = SupervisedProcess("redis", [executable, str(config_path), *options])
    return process, f"redis://:{password}@127.0.0.1:{port}"
