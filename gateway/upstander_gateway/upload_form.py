"""The fields of the multipart form that uploads a recording."""

from typing import Annotated

from fastapi import Depends, Form, Request, UploadFile

from upstander_core.schemas.fields import Label
from upstander_gateway.body_limit import build_too_large_error
from upstander_gateway.dependencies import BackendDep, IsoDatetime, Omitted
from upstander_gateway.problems import ProblemError


async def _validate_file(backend: BackendDep, request: Request, file: UploadFile) -> UploadFile:
    # Given several files, FastAPI keeps the last one and silently discards the others.
    file_count = len((await request.form()).getlist("file"))
    if file_count > 1:
        detail = f"body.file: expected one file per request, got {file_count}"
        raise ProblemError(422, "invalid_request", detail)
    if (file.size or 0) > backend.settings.max_size_bytes:
        raise build_too_large_error(backend.settings.max_size_bytes)
    return file


FileField = Annotated[UploadFile, Depends(_validate_file)]
LabelField = Annotated[Label | Omitted, Form()]
DatetimeField = Annotated[IsoDatetime | Omitted, Form()]
