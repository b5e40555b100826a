"""Process environment, plugins and fixtures that all tests share."""

import os

import pytest
from hypothesis import settings as hypothesis_settings

from tests.support.receiver import Receiver
from tests.support.servers import S3, Postgres
from upstander import Analyzer, Settings
from upstander_core.db import schema
from upstander_core.runtime.backend import Backend

pytest_plugins = ["pytester", "tests.support.footage", "tests.support.scheduling"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# A developer's own settings must not point the tests at a real installation.
for name in [name for name in os.environ if name.startswith(("UPSTANDER_", "AWS_"))]:
    if name not in ("UPSTANDER_MODEL_DIR", "UPSTANDER_CACHE_DIR"):
        del os.environ[name]

# Two xdist workers share the cores, so additional torch threads would only busy-wait.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_stores(request, tmp_path):
    """Settings for an empty database and blob store: SQLite and files, or PostgreSQL and S3."""
    settings = {"data_dir": tmp_path / "data", "api_key": "key"}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").create_database()
        settings["blob_url"] = request.getfixturevalue("s3").create_prefix()
    return settings


@pytest.fixture
def open_backend(empty_stores):
    """A factory of migrated backends that share `empty_stores`. It accepts setting overrides."""
    backends = []

    def create_backend(**overrides):
        backends.append(backend := Backend(Settings(**empty_stores | overrides)))
        schema.migrate_database(backend.database)
        return backend

    yield create_backend
    for backend in backends:
        backend.database.engine.dispose()


@pytest.fixture
def backend(open_backend):
    return open_backend(webhook_allow="127.0.0.1")


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="session")
def analyzer():
    with Analyzer() as analyzer:
        yield analyzer
