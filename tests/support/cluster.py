"""Runs each service in its own processes and restarts those that exit, as an orchestrator does."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
from sqlalchemy import func, select

from tests.support.cli import format_settings_as_environment
from tests.support.ports import find_free_port
from tests.support.processes import Process
from tests.support.servers import S3, Postgres, Redis
from upstander import Settings
from upstander_core.db.database import TRANSIENT_DATABASE_ERRORS, Database
from upstander_core.db.tables import DeliveryRow, IncidentRow, JobRow

API_KEY = "key"
AUTH_HEADERS = {"Authorization": f"Bearer {API_KEY}"}
REPLICATED_SERVICES = ("gateway", "video", "audio", "fusion", "alerts", "recordings")
_REPOSITORY_ROOT = Path(__file__).parents[2]


class Cluster:
    """Every service, with Redis and a database, on loopback.

    `store` is "sqlite" or "postgresql". With "postgresql", blobs are stored in S3 and no two
    processes share a data directory. `replica_count` applies to REPLICATED_SERVICES, and
    `cameras_replica_count` to the cameras service. With `crash_on_marker`, the video service is
    the one in crashing_video_service.py. No process is restarted while `restart_lock` is held.
    """

    def __init__(
        self,
        directory,
        store,
        replica_count=1,
        crash_on_marker=False,
        cameras_replica_count=0,
        **settings,
    ):
        self.directory, self._store, self._crash_on_marker = directory, store, crash_on_marker
        self._replica_counts = dict.fromkeys(REPLICATED_SERVICES, replica_count)
        self._replica_counts["cameras"] = cameras_replica_count
        self.settings = {"api_key": API_KEY, "webhook_allow": "127.0.0.1", "log_format": "json"}
        self.settings |= settings
        self.postgres = self.s3 = None
        self.services, self.urls = {}, {}
        self._cleanup, self._closing = ExitStack(), threading.Event()
        self.restart_lock = threading.RLock()

    def __enter__(self):
        with ExitStack() as stack:
            self._start_stores(stack)
            command = [sys.executable, "-m", "upstander", "migrate"]
            subprocess.run(command, env=self.build_environment(), check=True, capture_output=True)
            url = self.settings.get("database_url")
            self.database = Database(Settings(data_dir=self.directory / "shared", database_url=url))
            stack.callback(self.database.engine.dispose)
            for service, count in self._replica_counts.items():
                self.services[service] = [self._start_replica(service, i) for i in range(count)]
                for process in self.services[service]:
                    stack.callback(process.stop_process)
            for process in self.processes:
                # The first start on a machine downloads the models.
                process.wait_until_ready(900)
            supervisor = threading.Thread(target=self._restart_exited_processes, daemon=True)
            supervisor.start()
            stack.callback(supervisor.join)
            stack.callback(self._closing.set)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    @property
    def processes(self):
        return [process for replicas in self.services.values() for process in replicas]

    @property
    def gateway_url(self):
        return self.urls["gateway"][0]

    def build_environment(self, name="shared", **settings):
        """Return the environment of the process called `name`, with `settings` overridden."""
        data_directory = self.directory / (name if self.s3 else "shared")
        settings = self.settings | {"data_dir": data_directory} | settings
        s3_environment = self.s3.environment if self.s3 else {}
        return os.environ | format_settings_as_environment(settings) | s3_environment

    def stop_service(self, service, signal_number=signal.SIGKILL):
        """Stop every replica of `service`, and return their exit statuses."""
        with self.restart_lock:
            return [process.stop_process(signal_number) for process in self.services[service]]

    def count_leased_jobs(self, service):
        """Count the tasks that `service` has claimed and not finished, or 0 during an outage."""
        now = time.time()
        if service == "alerts":
            filters = DeliveryRow.attempts > 0, DeliveryRow.last_outcome.is_(None)
        elif service == "recordings":
            filters = (IncidentRow.leased_until > now,)
        else:
            filters = JobRow.service == service, ~JobRow.done, JobRow.leased_until > now
        with suppress(*TRANSIENT_DATABASE_ERRORS), self.database.begin_read() as session:
            return session.scalar(select(func.count()).where(*filters))
        return 0

    def read_log(self, service):
        """Return the JSON log records of every replica of `service`."""
        return [
            json.loads(line)
            for process in self.services[service]
            for line in process.log_path.read_text().splitlines()
            if line.startswith("{")
        ]

    def _start_stores(self, stack):
        self.redis = stack.enter_context(Redis(self.directory))
        self.settings["broker_url"] = self.redis.url
        if self._store == "postgresql":
            self.postgres = stack.enter_context(Postgres(self.directory, durable=True))
            self.s3 = stack.enter_context(S3(self.directory))
            self.settings["database_url"] = self.postgres.create_database()
            self.settings["blob_url"] = self.s3.create_prefix()

    def _start_replica(self, service, index):
        name, port = f"{service}-{index}", find_free_port()
        url = f"http://127.0.0.1:{port}"
        self.urls.setdefault(service, []).append(url)
        module = f"upstander_{service}"
        if self._crash_on_marker and service == "video":
            module = "tests.support.crashing_video_service"
        return Process(
            [sys.executable, "-m", module],
            self.directory / f"{name}.log",
            lambda: _is_ready(url),
            env=self.build_environment(name, port=port, probe_port=port),
            cwd=_REPOSITORY_ROOT,
        ).start_process()

    def _restart_exited_processes(self):
        while not self._closing.wait(0.5):
            with self.restart_lock:
                for process in self.processes:
                    if process.has_exited():
                        process.start_process()


def _is_ready(base_url):
    try:
        return httpx.get(f"{base_url}/readyz", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
