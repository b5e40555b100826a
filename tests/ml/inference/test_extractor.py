from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.messages import Failure, Plan
from upstander_ml.inference.extractor import plan_clip


@pytest.mark.parametrize(
    ("error_codes", "expected_plan", "expected_retry_count"),
    [
        ([], Plan(2.0), 0),
        (["decoder_crashed"], Plan(2.0), 1),
        (["decoder_crashed"] * 2, Plan(failure=Failure("decoder_crashed", "message")), 1),
        (["not_media"], Plan(failure=Failure("not_media", "message")), 0),
    ],
)
def test_only_decoder_crash_is_retried_once(
    error_codes, expected_plan, expected_retry_count, caplog
):
    remaining_codes = iter(error_codes)

    def run_reader(reader, clip):
        if code := next(remaining_codes, None):
            raise MediaError(code, "message")
        return [Plan(2.0)]

    decoder = SimpleNamespace(run_reader=run_reader)
    decoders = SimpleNamespace(borrow_decoder=lambda: nullcontext(decoder))
    assert plan_clip(decoders, clip=None) == expected_plan
    assert caplog.text.count("The decoder crashed") == expected_retry_count
