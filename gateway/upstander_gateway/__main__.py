"""Run the gateway under uvicorn."""

import gc
import math
import sys

import uvicorn

from upstander_core.db import schema
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.startup import start_service_process
from upstander_gateway.app import create_app

# This exceeds a reverse proxy's idle timeout. Otherwise the proxy could reuse a connection at the
# moment when the gateway closes it.
_KEEP_ALIVE_TIMEOUT_S = 125

with start_service_process("gateway") as settings:
    backend = Backend(settings)
    schema.wait_for_migration(backend.database)
    server: uvicorn.Server = uvicorn.Server(
        uvicorn.Config(
            create_app(backend, is_stopping=lambda: server.should_exit),
            host=settings.host,
            port=settings.port,
            # uvicorn prefers httptools if it is installed, but httptools has no header size limit.
            http="h11",
            # Under heavy load, uvloop delays new connections behind the established ones.
            loop="asyncio",
            log_config=None,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_TIMEOUT_S,
            timeout_graceful_shutdown=math.ceil(settings.drain_s),
        )
    )
    # The event loop releases the GIL at each system call, and by default waits 5 ms to regain it.
    sys.setswitchinterval(0.0005)
    # A full garbage collection stalls every request. Exclude the objects created by imports, and
    # collect less often.
    gc.freeze()
    gc.set_threshold(20_000)
    server.run()
