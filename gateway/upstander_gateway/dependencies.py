"""FastAPI dependencies and parameter types that several routers use."""

import re
from typing import Annotated, cast

from fastapi import Depends, Path, Request, params
from pydantic import AwareDatetime, BeforeValidator
from pydantic.json_schema import SkipJsonSchema

from upstander_core.runtime.backend import Backend
from upstander_core.schemas.fields import PRINTABLE_PATTERN
from upstander_gateway.thread_pools import ThreadPools


def build_state_dependency(attribute_name: str) -> params.Depends:
    """Return a dependency that injects the attribute `attribute_name` of `app.state`."""

    async def get_state_attribute(request: Request) -> object:
        return getattr(request.app.state, attribute_name)

    return cast(params.Depends, Depends(get_state_attribute))


async def _get_client_address(request: Request) -> str:
    return request.client.host if request.client else ""


def _validate_date_prefix(value: object) -> object:
    """Reject a string such as 2027 or 20270104, which Pydantic would parse as a Unix timestamp."""
    if isinstance(value, str) and not re.match(r"\d{4}-\d\d-\d\d", value):
        raise ValueError(f"expected a time such as 2027-01-04T09:30:00Z, got {value[:40]!r}")
    return value


IsoDatetime = Annotated[AwareDatetime, BeforeValidator(_validate_date_prefix)]
# `T | Omitted` declares in OpenAPI a field that is optional but not nullable.
Omitted = SkipJsonSchema[None]
PathId = Annotated[str, Path(pattern=PRINTABLE_PATTERN)]

BackendDep = Annotated[Backend, build_state_dependency("backend")]
ThreadPoolsDep = Annotated[ThreadPools, build_state_dependency("thread_pools")]
ClientAddressDep = Annotated[str, Depends(_get_client_address)]
