"""An input file (on disk, in the blob store or in memory) and the limits that apply to it."""

import io
from dataclasses import dataclass, field
from typing import IO, Literal, Protocol

from upstander_core.schemas.limits import Limits


class Openable(Protocol):
    """A `Path` or a stored blob. It must be picklable, since it is sent to the decoder process."""

    def open(self, mode: Literal["rb"], /) -> IO[bytes]: ...


@dataclass(frozen=True, slots=True)
class InMemoryFile:
    data: bytes = field(repr=False)

    def open(self, mode: Literal["rb"], /) -> IO[bytes]:
        return io.BytesIO(self.data)


@dataclass(frozen=True, slots=True)
class Clip:
    file: Openable
    limits: Limits
