"""Configures text or JSON logging, and adds the current analysis id to each record."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

from upstander_core.config.settings import Settings

_analysis_id: ContextVar[str | None] = ContextVar("analysis_id", default=None)


@contextmanager
def bind_analysis_id(analysis_id: str | None) -> Iterator[None]:
    token = _analysis_id.set(analysis_id)
    try:
        yield
    finally:
        _analysis_id.reset(token)


def configure_logging(service: str, settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_analysis_id)
    handler.setFormatter(
        _build_json_formatter(service) if settings.log_format == "json" else _TextFormatter(service)
    )
    logging.basicConfig(handlers=[handler])
    for package in ("core", "ml", "gateway", service):
        logging.getLogger(f"upstander_{package}").setLevel(logging.INFO)
    logging.captureWarnings(True)
    sys.excepthook = lambda *exc_info: logging.critical("Crashed", exc_info=exc_info)


def _add_analysis_id(record: logging.LogRecord) -> bool:
    if analysis_id := _analysis_id.get():
        record.analysis_id = analysis_id
    return True


def _build_json_formatter(service: str) -> logging.Formatter:
    formatter = JsonFormatter(
        ["asctime", "levelname", "name", "message"],
        rename_fields={"asctime": "time", "levelname": "level", "name": "logger"},
        static_fields={"service": service},
    )
    formatter.converter = time.gmtime
    formatter.default_time_format, formatter.default_msec_format = "%Y-%m-%dT%H:%M:%S", "%s.%03dZ"
    return formatter


class _TextFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__(f"%(asctime)s {service:<7} %(levelname)s %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        suffix = f" (analysis {record.analysis_id})" if hasattr(record, "analysis_id") else ""
        return super().formatMessage(record) + suffix
