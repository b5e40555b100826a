import sys
from contextlib import closing

import psutil
import pytest

from tests.support import readers
from upstander_core.media.decoder import MEMORY_LIMIT_BYTES, Decoder
from upstander_core.schemas.errors import MediaError


@pytest.mark.parametrize(
    ("reader", "expected_code"),
    [(readers.hang_reader, "decoder_timeout"), (readers.crash_reader, "decoder_crashed")],
)
def test_failed_child_is_killed_and_replaced(reader, expected_code):
    with closing(Decoder(timeout_s=2)) as decoder:
        items = decoder.run_reader(reader)
        pid = next(items)
        with pytest.raises(MediaError) as raised:
            next(items)
        assert raised.value.code == expected_code
        assert not psutil.pid_exists(pid)
        assert list(decoder.run_reader(readers.report_pid)) != [pid]


def test_child_is_reused_and_exits_on_close():
    with closing(Decoder(timeout_s=10)) as decoder:
        (first_pid,), (second_pid,) = (
            list(decoder.run_reader(readers.report_pid)) for _ in range(2)
        )
    assert first_pid == second_pid
    assert not psutil.pid_exists(first_pid)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_DATA.")
def test_child_memory_is_limited():
    with closing(Decoder(timeout_s=10)) as decoder:
        assert len(list(decoder.run_reader(readers.exhaust_memory, 1024**2))) == 2
        with pytest.raises(MediaError):
            list(decoder.run_reader(readers.exhaust_memory, MEMORY_LIMIT_BYTES))
