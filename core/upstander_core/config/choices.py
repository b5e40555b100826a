"""Looks up an implementation by the name in a setting or command-line option."""

from collections.abc import Mapping
from typing import TypeVar

from upstander_core.schemas.errors import SetupError

_Choice = TypeVar("_Choice")


def select_choice(implementations: Mapping[str, _Choice], name: str, setting: str) -> _Choice:
    """Return the implementation called `name`, or raise a `SetupError` that names `setting`."""
    if name not in implementations:
        raise SetupError(f"{setting} is {name!r}; the choices are {', '.join(implementations)}.")
    return implementations[name]
