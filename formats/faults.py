"""Faults in the user's files, gathered so that one message lists them all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from allkin.core.errors import AllkinError
from allkin.formats.limits import MAX_FAULTS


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


class CutShort(InputError):
    """A file whose end is missing, as while it is being copied."""


@contextmanager
def gathering(faults: list[Fault]) -> Iterator[None]:
    """Add the faults of the block to a list instead of raising them."""
    try:
        yield
    except InputError as error:
        faults.extend(error.faults)


def some(items: Sequence[object], shown: int = 10) -> str:
    """The first items, and the number of the others."""
    rest = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + rest


class FileFaults:
    """The faults of one file. Those with one remedy have one cause, and more than `apart` of them
    make one message.
    """

    def __init__(self, label: str, *, apart: int = 1) -> None:
        self._label = label
        self._apart = apart
        self._causes: dict[str, list[Fault]] = defaultdict(list)
        self._count = 0

    def add(
        self, problem: str, remedy: str, line: int | None = None, protein: str | None = None
    ) -> None:
        """Raises once there are too many to go on."""
        self._causes[remedy].append(Fault(self._label, problem, remedy, line, protein))
        self._count += 1
        if self._count > MAX_FAULTS:
            self.check()

    def check(self) -> None:
        """Raise them, if there are any."""
        faults = []
        for first, *others in self._causes.values():
            if len(others) < self._apart:
                faults += [first, *others]
                continue
            kind = "on line" if first.line else "for protein"
            places = some([fault.line or fault.protein for fault in others])
            if self._count > MAX_FAULTS:
                places += " at least"
            problem = f"{first.problem}; likewise {kind}{'s' * (len(others) > 1)} {places}"
            faults.append(replace(first, problem=problem))
        if faults:
            raise InputError(sorted(faults, key=lambda fault: fault.line or 0))
