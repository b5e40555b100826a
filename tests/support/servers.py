"""PostgreSQL, Redis and S3 servers on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import obstore
import psycopg
import redis

from tests.support.ports import find_free_port, is_listening
from tests.support.processes import Process
from tests.support.programs import require_program


class Postgres(Process):
    def __init__(self, directory, durable=False):
        initdb, postgres = require_program("initdb"), require_program("postgres")
        # PostgreSQL refuses to run as root, and other users cannot enter pytest's directories.
        self.data_directory, user = (
            Path(tempfile.mkdtemp()),
            "nobody" if os.geteuid() == 0 else None,
        )
        if user:
            shutil.chown(self.data_directory, user)
        options = {"user": user, "cwd": self.data_directory}
        initdb_command = [
            initdb,
            "--username=upstander",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-sync",
        ]
        subprocess.run(
            [*initdb_command, self.data_directory], check=True, capture_output=True, **options
        )
        port = find_free_port()
        self._url = f"postgresql://upstander@127.0.0.1:{port}"
        command = [postgres, "-D", self.data_directory, "-h", "127.0.0.1", "-p", port, "-k", ""]
        command += ["-c", f"fsync={durable}"]
        super().__init__(command, directory / "postgres.log", self._is_ready, **options)

    def create_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._url}/{name}"

    def stop_process(self, signal_number=signal.SIGQUIT):
        """Stop without a checkpoint, so that the next start performs crash recovery."""
        return super().stop_process(signal_number)

    def _is_ready(self):
        try:
            psycopg.connect(f"{self._url}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def __exit__(self, *_):
        self.stop_process()
        shutil.rmtree(self.data_directory)


class Redis(Process):
    def __init__(self, directory):
        port = find_free_port()
        self.url = f"redis://127.0.0.1:{port}"
        command = [
            require_program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            port,
            "--save",
            "",
        ]
        super().__init__(
            command, directory / "redis.log", lambda: is_listening(port), cwd=directory
        )

    def flush_keys(self):
        with redis.Redis.from_url(self.url) as connection:
            connection.flushall()


class S3(Process):
    """A SeaweedFS server. Clients need the variables in `environment`."""

    def __init__(self, directory):
        self.data_directory = directory / "s3"
        self.data_directory.mkdir()
        ports = {component: find_free_port() for component in ("master", "volume", "filer", "s3")}
        self._credentials = {"access_key_id": "test", "secret_access_key": uuid.uuid4().hex}
        self._endpoint = f"http://127.0.0.1:{ports['s3']}"
        self.environment = {
            f"AWS_{name.upper()}": value for name, value in self._credentials.items()
        } | {
            "AWS_ENDPOINT_URL": self._endpoint,
            "AWS_ALLOW_HTTP": "true",
        }
        command = [require_program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-s3"]
        command += ["-s3.port.iceberg=0", "-master.peers=none"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=200"]
        command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        for component, port in ports.items():
            command += [f"-{component}.port={port}", f"-{component}.port.grpc={find_free_port()}"]
        options = {"cwd": self.data_directory, "env": os.environ | self.environment}
        super().__init__(command, directory / "s3.log", self._is_ready, **options)

    def create_prefix(self):
        return f"s3://clips/{uuid.uuid4().hex}"

    def _is_ready(self):
        """Write and read one object. The first write also creates the bucket."""
        store = obstore.store.S3Store(
            "clips",
            endpoint=self._endpoint,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
            **self._credentials,
        )
        try:
            store.put("ready", b"yes")
            store.get("ready").bytes()
        except obstore.exceptions.BaseError:
            return False
        return True
