import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import pytest
from sqlalchemy import bindparam, event, select

from tests.support.site import list_rows
from upstander_core.db.tables import CameraRow
from upstander_core.queue import lease_queue
from upstander_core.queue.lease_queue import Lease, LeaseQueue

DURATION_S = 10
# The cameras table has no foreign key, and has a text and an integer column to hold a token.
OWNERLESS_QUEUE = LeaseQueue(
    table=CameraRow,
    id_column=CameraRow.id,
    lease_column=CameraRow.leased_until,
    duration_s=DURATION_S,
    order_by=[CameraRow.name],
)
OWNER_QUEUE = replace(OWNERLESS_QUEUE, owner_column=CameraRow.watcher)
ATTEMPT_QUEUE = replace(OWNERLESS_QUEUE, attempt_column=CameraRow.windows_dropped)


@pytest.fixture(params=[OWNER_QUEUE, ATTEMPT_QUEUE], ids=["owner", "attempt"])
def queue(request):
    return request.param


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(lease_queue, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


def add_rows(backend, row_ids):
    with backend.database.begin_write() as session:
        session.add_all(CameraRow(id=row_id, name=row_id, definition="") for row_id in row_ids)


def claim_lease(backend, queue, **options):
    owner = uuid4().hex
    with backend.database.begin_write() as session:
        row = queue.claim_row(session, owner=owner, **options)
        return row and Lease(row.id, owner if queue.owner_column else row.windows_dropped)


def run_operation(backend, operation, *arguments, **values):
    with backend.database.begin_write() as session:
        return operation(session, *arguments, **values)


def load_expiry_times(backend):
    return {row.id: row.leased_until for row in list_rows(backend, CameraRow)}


def test_claim_applies_the_order_the_filter_and_the_exclusions(backend):
    add_rows(backend, "dcba")
    queue = replace(OWNER_QUEUE, claim_filter=CameraRow.name != bindparam("skipped_name"))
    leases = [claim_lease(backend, queue, skipped_name="a", excluded_ids=["c"]) for _ in range(3)]
    assert [lease and lease.row_id for lease in leases] == ["b", "d", None]


def test_expired_lease_is_reclaimed(backend, queue, clock):
    add_rows(backend, "a")
    first_lease = claim_lease(backend, queue)
    clock.now += DURATION_S - 1
    assert claim_lease(backend, queue) is None
    clock.now += 2
    second_lease = claim_lease(backend, queue)
    assert second_lease.row_id == "a"
    assert second_lease.token != first_lease.token


def test_several_leases_are_renewed_in_one_statement(backend, queue, clock):
    add_rows(backend, "abc")
    leases = [claim_lease(backend, queue) for _ in range(3)]
    clock.now += 5
    statements = []
    with backend.database.begin_write() as session:
        event.listen(
            session.connection(), "before_cursor_execute", lambda *call: statements.append(call)
        )
        queue.renew_leases(session, leases[:2])
    assert len(statements) == 1
    assert load_expiry_times(backend) == {"a": 1015, "b": 1015, "c": 1010}


def test_release_stores_the_declared_values(backend):
    add_rows(backend, "a")
    queue = replace(OWNER_QUEUE, get_release_values=lambda: {"watcher": None})
    run_operation(backend, queue.release_leases, [claim_lease(backend, queue)])
    (row,) = list_rows(backend, CameraRow)
    assert (row.watcher, row.leased_until) == (None, 0)


def test_ownership_check_without_a_token_column_is_an_error(backend):
    with pytest.raises(TypeError, match="attempt_column or owner_column"):
        run_operation(backend, OWNERLESS_QUEUE.renew_leases, [Lease("a", 1)])


def test_concurrent_claimers_lease_each_row_once(backend, queue, clock):
    row_ids = [f"{index:02}" for index in range(40)]
    add_rows(backend, row_ids)
    with ThreadPoolExecutor(8) as pool:
        leases = list(pool.map(lambda _: claim_lease(backend, queue), range(60)))
    assert sorted(lease.row_id for lease in leases if lease) == row_ids


@pytest.mark.parametrize("empty_stores", ["postgresql"], indirect=True)
def test_only_finish_waits_for_a_locked_row(backend, queue, clock):
    add_rows(backend, "abc")
    lease = claim_lease(backend, queue)
    with ThreadPoolExecutor(1) as pool:
        with backend.database.begin_write() as session:
            session.execute(select(CameraRow).where(CameraRow.id != "c").with_for_update())
            assert pool.submit(claim_lease, backend, queue).result(timeout=5).row_id == "c"
            for operation in (queue.renew_leases, queue.release_leases):
                pool.submit(run_operation, backend, operation, [lease]).result(timeout=5)
            finishing = pool.submit(run_operation, backend, queue.finish_lease, lease, status="x")
            time.sleep(0.2)
            assert not finishing.done()
        finishing.result(timeout=5)
    assert list_rows(backend, CameraRow)[0].status == "x"


@pytest.mark.parametrize("seed", [0, 1])
def test_random_operations_match_a_reference_model(backend, queue, clock, seed):
    """No row is leased twice at a time, and a stale owner cannot renew, release or finish."""
    generator = random.Random(seed)
    add_rows(backend, "abc")
    expiry_times = dict.fromkeys("abc", 0)
    current_leases, issued_leases, operation_counts = {}, [], Counter()
    for _ in range(200):
        clock.now += generator.uniform(0, 2)
        if not issued_leases or generator.random() < 0.4:
            free_ids = [row_id for row_id, expiry in expiry_times.items() if expiry <= clock.now]
            lease = claim_lease(backend, queue)
            assert (lease and lease.row_id) == min(free_ids, default=None)
            if lease:
                issued_leases.append(lease)
                current_leases[lease.row_id] = lease
                expiry_times[lease.row_id] = clock.now + DURATION_S
        else:
            lease = generator.choice(issued_leases[-6:])
            is_owned = current_leases[lease.row_id] == lease
            assert len(run_operation(backend, queue.lock_owned_rows, [lease])) == is_owned
            operation, argument, new_expiry = generator.choice(
                [
                    (queue.renew_leases, [lease], clock.now + DURATION_S),
                    (queue.release_leases, [lease], 0),
                    (queue.finish_lease, lease, 0),
                ]
            )
            run_operation(backend, operation, argument)
            operation_counts[operation.__name__, is_owned] += 1
            if is_owned:
                expiry_times[lease.row_id] = new_expiry
        assert load_expiry_times(backend) == expiry_times
    assert len(operation_counts) == 6, "Each operation must run with an owned and a stale lease"
