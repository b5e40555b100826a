"""The result of one check, as `doctor --json` prints it."""

from typing import Literal, Self

from pydantic import BaseModel


class Finding(BaseModel):
    check: str
    status: Literal["ok", "warning", "fault", "skipped"]
    detail: str

    @classmethod
    def from_error(
        cls, check: str, error: str | None, advice: str = "", ok_detail: str = "Responding."
    ) -> Self:
        """Report a fault with `error` and `advice`, or "ok" with `ok_detail` if `error` is None."""
        if error is None:
            return cls(check=check, status="ok", detail=ok_detail)
        return cls(check=check, status="fault", detail=f"{error.rstrip('.')}. {advice}".strip())
