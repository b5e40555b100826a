import errno
from unittest.mock import Mock

import pytest
from sqlalchemy.exc import IntegrityError, OperationalError

from upstander_core.db import heartbeats
from upstander_core.storage import outages

pytestmark = pytest.mark.parametrize("empty_stores", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def no_retry_delay(monkeypatch):
    monkeypatch.setattr(outages, "_RETRY_INTERVAL_S", 0)


def test_transaction_is_rolled_back_and_retried_after_a_transient_error(backend, caplog):
    worker_ids = ["third", "second", "first"]

    def record_heartbeat(session):
        heartbeats.record_heartbeat(session, worker_ids.pop(), "video")
        if worker_ids:
            raise OperationalError("SELECT secret", None, OSError("connection lost"))
        return heartbeats.count_live_workers(session)["video"]

    assert backend.database.run_transaction_with_retry(record_heartbeat) == 1
    assert caplog.messages == ["Waiting for the database: connection lost"] * 2


def test_permanent_database_error_is_not_retried(backend):
    operation = Mock(side_effect=[IntegrityError("INSERT", None, ValueError()), None])
    with pytest.raises(IntegrityError):
        backend.database.run_transaction_with_retry(operation)


def test_blob_operation_is_retried_while_the_disk_is_full(backend):
    operation = Mock(side_effect=[OSError(errno.ENOSPC, "No space left"), "stored"])
    assert backend.run_blob_operation_with_retry(operation) == "stored"


def test_error_of_a_single_blob_is_not_retried(backend):
    operation = Mock(side_effect=[FileNotFoundError(), None])
    with pytest.raises(FileNotFoundError):
        backend.run_blob_operation_with_retry(operation)
