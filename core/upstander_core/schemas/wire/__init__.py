"""Converts the dataclasses of `messages.py` to and from protobuf, matching them by name."""

from dataclasses import asdict
from typing import Any, TypeVar

from google.protobuf import json_format
from pydantic import TypeAdapter

from upstander_core.schemas.messages import Plan, Span, SpanEvidence, Wake
from upstander_core.schemas.wire import messages_pb2

_Message = TypeVar("_Message", Plan, Span, SpanEvidence, Wake)
_ADAPTERS: dict[type, TypeAdapter[Any]] = {
    message_type: TypeAdapter(message_type) for message_type in (Plan, Span, SpanEvidence, Wake)
}


def encode_message(message: Plan | Span | SpanEvidence | Wake) -> bytes:
    proto = getattr(messages_pb2, type(message).__name__)(**asdict(message))
    return bytes(proto.SerializeToString())


def decode_message(message_type: type[_Message], encoded: bytes) -> _Message:
    fields = json_format.MessageToDict(
        getattr(messages_pb2, message_type.__name__).FromString(encoded),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )
    message: _Message = _ADAPTERS[message_type].validate_python(fields)
    return message
