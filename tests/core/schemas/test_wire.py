import dataclasses

import pytest

from upstander_core.schemas import messages, wire
from upstander_core.schemas.messages import (
    Failure,
    Interval,
    Plan,
    SeekPoint,
    Span,
    SpanEvidence,
    WindowScore,
)
from upstander_core.schemas.wire import messages_pb2

SPANS = (
    Span(0, 30, 0, SeekPoint(0, 0, 0, 0.04), 41.5),
    Span(
        30, 41.5, 1, SeekPoint(750, -1.4, 29.9, 0.04, position_bytes=0, timestamp=2**60 + 1), 41.5
    ),
)
WINDOWS = (
    WindowScore(0, 2, visibility_fault="dark"),
    WindowScore(2, 4, 0.0, (0, 0.1, 0.5, 1), voice=True),
)


@pytest.mark.parametrize(
    "message",
    [
        Plan(41.5, SPANS, SPANS[:1], (Interval(0, 2),), 25),
        Plan(failure=Failure("too_long", "Süd")),
        SpanEvidence("model", 0.8, WINDOWS),
        SpanEvidence(),
    ],
)
def test_message_round_trips(message):
    assert wire.decode_message(type(message), wire.encode_message(message)) == message


@pytest.mark.parametrize("name", messages_pb2.DESCRIPTOR.message_types_by_name)
def test_dataclass_fields_match_protobuf_fields(name):
    fields = {field.name for field in dataclasses.fields(getattr(messages, name))}
    assert fields == set(getattr(messages_pb2, name).DESCRIPTOR.fields_by_name)
