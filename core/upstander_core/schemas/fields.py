"""Field types and validation that the settings and the API's requests have in common."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

# PostgreSQL cannot store NUL, and other control characters are not valid in a name either.
PRINTABLE_PATTERN = r"^[^\x00-\x1f\x7f]*$"

Label = Annotated[str, Field(max_length=200, pattern=PRINTABLE_PATTERN)]
Name = Annotated[Label, Field(min_length=1)]


class ForbidExtraModel(BaseModel):
    """An immutable model that rejects unknown keys, so that a misspelt key is not ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def check_unique_names(names: Iterable[str], plural_noun: str) -> None:
    """Raise `ValueError` if a name is repeated. `plural_noun` says what the names belong to."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} {plural_noun} are named {name!r}; names must be unique")
