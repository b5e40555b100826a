"""Routes that create, list and revoke named API keys."""

import time
from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from upstander_core.db.tables import KeyRow
from upstander_core.schemas.api import Page
from upstander_core.schemas.fields import ForbidExtraModel, Name
from upstander_core.security.api_key import generate_api_key
from upstander_gateway.access.caller import OWNER, Role
from upstander_gateway.access.credentials import hash_secret
from upstander_gateway.dependencies import BackendDep, PathId
from upstander_gateway.lookup import require_row
from upstander_gateway.pagination import PaginatorDep
from upstander_gateway.problems import (
    build_name_taken_error,
    declare_error_responses,
    require_unique_name,
)

router = APIRouter(prefix="/keys", tags=["access"])


class NewKey(ForbidExtraModel):
    name: Name
    role: Role


class Key(BaseModel):
    id: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class CreatedKey(Key):
    key: str = Field(description="The secret key. Only this response contains it.")


@router.post("", status_code=201, responses=declare_error_responses(400, 409, 413))
def create_key(backend: BackendDep, new_key: NewKey) -> CreatedKey:
    """Create a key. Names are never reused, so that a name in a log identifies one key."""
    if new_key.name == OWNER.name:
        raise build_name_taken_error("key", new_key.name)
    secret = generate_api_key()
    row = KeyRow(name=new_key.name, role=new_key.role, digest=hash_secret(secret))
    with require_unique_name("key", new_key.name), backend.database.begin_write() as session:
        session.add(row)
    return CreatedKey(**dict(_load_key(row)), key=secret)


@router.get("")
def list_keys(backend: BackendDep, paginator: PaginatorDep) -> Page[Key]:
    with backend.database.begin_read() as session:
        return paginator.read_page(session, KeyRow, _load_key)


@router.delete("/{key_id}", status_code=204, responses=declare_error_responses(404))
def revoke_key(backend: BackendDep, key_id: PathId) -> None:
    """Revoke the key immediately, along with every console session that signed in with it."""
    with backend.database.begin_write() as session:
        row = require_row(session, KeyRow, key_id)
        row.revoked_at = row.revoked_at or time.time()


def _load_key(row: KeyRow) -> Key:
    return Key.model_validate(row, from_attributes=True)
