"""Fixtures for a gateway that runs without any worker services."""

import pytest

from tests.support.gateway import run_gateway


@pytest.fixture
def backend(open_backend):
    return open_backend(webhook_allow="127.0.0.1", max_size_bytes=100_000)


@pytest.fixture
def api(backend):
    with run_gateway(backend) as client:
        yield client
