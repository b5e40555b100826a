"""The startup steps of every service process: signal handling, settings and logging."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from upstander_core.config.settings import Settings, load_settings
from upstander_core.runtime.logs import configure_logging
from upstander_core.schemas.errors import SetupError

logger = logging.getLogger(__name__)


@contextmanager
def start_service_process(name: str) -> Iterator[Settings]:
    """Yield the settings. Log a SetupError from the `with` block, and exit with status 2."""
    # PID 1 in a container ignores every signal for which it has no handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        settings = load_settings()
        configure_logging(name, settings)
        yield settings
    except SetupError as error:
        logger.critical("%s", error)
        raise SystemExit(2) from None
