"""The authenticated caller and role checks."""

from dataclasses import dataclass
from typing import Annotated, Literal, cast, get_args

from fastapi import Depends, Request, params

from upstander_gateway.problems import ProblemError

# In ascending order: each role has all the permissions of the roles before it.
Role = Literal["uploader", "reviewer", "admin"]


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    key_id: str | None

    def has_role(self, min_role: Role) -> bool:
        """Return whether the caller's role is `min_role` or higher."""
        return get_args(Role).index(self.role) >= get_args(Role).index(min_role)

    def scope_idempotency_key(self, idempotency_key: str | None) -> str | None:
        """Prefix `idempotency_key` with `key_id`, so it cannot match another caller's analysis."""
        if idempotency_key and self.key_id:
            return f"{self.key_id}\n{idempotency_key}"
        return idempotency_key


# The caller that authenticates with UPSTANDER_API_KEY.
OWNER = Caller("owner", "admin", key_id=None)


async def _get_caller(request: Request) -> Caller:
    return cast(Caller, request.state.caller)


CallerDep = Annotated[Caller, Depends(_get_caller)]


def require_role(min_role: Role) -> params.Depends:
    """Return a dependency that raises 403 unless the caller's role is `min_role` or higher."""

    async def check_role(caller: CallerDep) -> None:
        if not caller.has_role(min_role):
            detail = f"This requires the role {min_role}, but your key has the role {caller.role}."
            raise ProblemError(403, "forbidden", detail)

    return cast(params.Depends, Depends(check_role))
