"""Faults in the user's files, gathered so that one message lists them all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from allkin.core.errors import AllkinError


@dataclass(frozen=True)
class Fault:
    file: str
    problem: str
    remedy: str
    line: int | None = None
    protein: str | None = None

    def __str__(self) -> str:
        line = f", line {self.line}" if self.line else ""
        protein = f", protein {self.protein}" if self.protein else ""
        return f"{self.file}{line}{protein}: {self.problem}. {self.remedy}."


class InputError(AllkinError):
    """Input that is refused, with every reason."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return str(self.faults[0])
        heading = f"{len(self.faults)} faults in the input:"
        return "\n  ".join([heading, *map(str, self.faults)])


class TooLarge(InputError):
    """A file that expands past the limit on its size."""


@contextmanager
def gathering(faults: list[Fault]) -> Iterator[None]:
    """Add the faults of the block to a list instead of raising them."""
    try:
        yield
    except InputError as error:
        faults.extend(error.faults)
