"""Validates the configuration, starts the services, and supervises them until a stop signal."""

import os
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import get_args

import httpx
from filelock import FileLock, Timeout

from upstander.migration import migrate_installation
from upstander.serve.banner import format_banner
from upstander.serve.redis_server import configure_private_redis
from upstander.serve.sample import write_sample_clip
from upstander.serve.supervisor import STOP_TIMEOUT_S, SupervisedProcess, stop_processes
from upstander_alerts.notifier import Notifier
from upstander_core.config.settings import Settings
from upstander_core.db import heartbeats
from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS
from upstander_core.runtime.backend import Backend
from upstander_core.runtime.logs import configure_logging
from upstander_core.schemas.errors import SetupError
from upstander_core.schemas.messages import ServiceName
from upstander_ml.decision.verdict import VerdictBuilder
from upstander_ml.inference.detector import find_head_path
from upstander_ml.inference.models import list_checkpoints, select_detectors

_MAX_FAILED_STARTS = 3
_POLL_INTERVAL_S = 0.2


def run_stack(settings: Settings) -> None:
    configure_logging("serve", settings)
    backend = Backend(settings)
    try:
        with FileLock(settings.data_dir / "serve.lock", timeout=0):
            _validate_configuration(backend)
            migrate_installation(backend)
            _download_checkpoints(settings)
            _supervise_services(backend)
    except Timeout:
        raise SetupError(f"Another `upstander serve` is using {settings.data_dir}.") from None


def _validate_configuration(backend: Backend) -> None:
    """Raise one SetupError for a problem that would otherwise crash a service repeatedly."""
    settings = backend.settings
    try:
        socket.create_server((settings.host, settings.port), family=settings.address_family).close()
    except OSError as error:
        raise SetupError(f"Cannot listen: {error.strerror}. Choose another --port.") from error
    # These constructors validate the fusion rule and the channel URLs.
    VerdictBuilder(settings)
    Notifier(settings.channels)
    for detector in select_detectors(settings).values():
        find_head_path(detector, settings.heads_dir)
    if backend.broker.get_health_error():
        raise SetupError("The broker in UPSTANDER_BROKER_URL does not respond.")
    if blob_store_error := backend.blobs.get_health_error():
        raise SetupError(f"Clips cannot be stored: {blob_store_error}")
    if settings.probe_port:
        raise SetupError(
            f"Unset UPSTANDER_PROBE_PORT ({settings.probe_port}): it applies only to a service"
            " that runs in its own container."
        )


def _download_checkpoints(settings: Settings) -> None:
    for checkpoint in list_checkpoints(settings):
        print(f"Fetching {checkpoint.repository}", file=sys.stderr)
        checkpoint.fetch_weights(settings.model_dir)


def _supervise_services(backend: Backend) -> None:
    settings = backend.settings
    scratch_directory = _recreate_directory(settings.data_dir / "upstander-scratch")
    environment = _build_service_environment(settings, scratch_directory)
    brokers = []
    if settings.broker_url:
        broker_description = "as configured"
    elif private_redis := configure_private_redis(scratch_directory):
        redis_process, environment["UPSTANDER_BROKER_URL"] = private_redis
        brokers.append(redis_process)
        broker_description = "a private Redis"
    else:
        broker_description = "files (no Redis found)"
    services = [
        SupervisedProcess(name, [sys.executable, "-P", "-m", f"upstander_{name}"], environment)
        for name in ("gateway", *_list_workers(settings))
    ]

    received_signals = _install_stop_handlers()
    print("Starting the services", file=sys.stderr)
    started_at, is_ready = time.time(), False
    try:
        while not received_signals:
            for process in (*brokers, *services):
                process.ensure_running()
                if not is_ready and process.consecutive_exit_count >= _MAX_FAILED_STARTS:
                    raise SetupError(f"The {process.name} service cannot start; see its log above.")
            if not is_ready and (is_ready := _is_stack_ready(backend, started_at)):
                write_sample_clip(sample_path := scratch_directory / "sample.mp4")
                print(format_banner(settings, broker_description, sample_path), flush=True)
            time.sleep(_POLL_INTERVAL_S)
    finally:
        stop_processes(services)
        stop_processes(brokers)


def _list_workers(settings: Settings) -> list[ServiceName]:
    """List the services that run in addition to the gateway."""
    return [name for name in get_args(ServiceName) if name != "audio" or settings.audio_enabled]


def _build_service_environment(settings: Settings, scratch_directory: Path) -> dict[str, str]:
    return os.environ | {
        "UPSTANDER_HOST": settings.host,
        "UPSTANDER_PORT": str(settings.port),
        # Ctrl-C must return quickly. Released jobs are claimed again after the next start.
        "UPSTANDER_DRAIN_S": str(min(settings.drain_s, STOP_TIMEOUT_S / 2)),
        # Uploads are spooled here, because the system's temporary directory is often small or
        # in memory.
        "TMPDIR": str(scratch_directory),
        # Celery's warning about running as root concerns pickled messages, which are not used.
        "PYTHONWARNINGS": "ignore:You're running the worker with superuser",
    }


def _install_stop_handlers() -> list[int]:
    """Return a list to which each received stop signal is appended."""
    received_signals: list[int] = []
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, SIGHUP is ignored and must stay ignored.
        if stop_signal != signal.SIGHUP or signal.getsignal(stop_signal) != signal.SIG_IGN:
            signal.signal(stop_signal, lambda signum, _: received_signals.append(signum))
    return received_signals


def _is_stack_ready(backend: Backend, started_at: float) -> bool:
    with suppress(httpx.TransportError, *TRANSIENT_DATABASE_ERRORS):
        with backend.database.begin_read() as session:
            # /readyz alone would accept stale heartbeats from before a quick restart.
            worker_counts = heartbeats.count_live_workers(session, since=started_at)
        if all(worker_counts[name] for name in _list_workers(backend.settings)):
            return httpx.get(f"{backend.settings.local_url}/readyz", trust_env=False).is_success
    return False


def _recreate_directory(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(mode=0o700)
    return directory
