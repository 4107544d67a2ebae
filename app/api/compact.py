"""Giving up old releases."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from allkin.core.arguments import AnyPath
from allkin.core.errors import AllkinError
from allkin.core.wording import counted
from allkin.store.compaction import give_up
from allkin.store.layout import Layout
from allkin.store.lock import announcing
from allkin.store.project import Project


@dataclass(frozen=True)
class Compaction:
    given_up: list[int]
    releases: list[int]  # those that remain
    bytes_before: int
    bytes_after: int
    hidden_representatives: int  # sequences of removed genomes that live clusters still need

    def __str__(self) -> str:
        if not self.given_up:
            return (
                f"Gave up no release. The project has {_named(self.releases)}; "
                "choose among them with --release or --keep."
            )
        text = (
            f"Gave up {_named(self.given_up)}, and kept {_named(self.releases)}. The store went "
            f"from {self.bytes_before / 1e6:,.1f} to {self.bytes_after / 1e6:,.1f} MB."
        )
        if self.hidden_representatives:
            hidden = counted(self.hidden_representatives, "sequence")
            text += (
                f"\nOf removed genomes it still holds {hidden}, "
                "without names, as the representatives of clusters."
            )
        return text


def _named(numbers: list[int]) -> str:
    firsts = [n for n in numbers if n - 1 not in numbers]
    lasts = [n for n in numbers if n + 1 not in numbers]
    runs = (f"{a}" if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
    return f"release{'s' if len(numbers) > 1 else ''} {', '.join(runs)}"


def compact(
    folder: AnyPath, releases: int | Iterable[int] = (), *, keep: int | None = None
) -> Compaction:
    """Give up these releases, or all but the newest `keep`, and erase what only they needed.

    >>> allkin.compact("out", keep=1)
    """
    numbers = {releases} if isinstance(releases, int) else set(releases)
    if keep is not None and (keep < 1 or numbers):
        raise AllkinError("Either name the releases to give up, or keep 1 or more of the newest.")
    Layout(Path(folder)).stored_options()
    with Project.open(folder) as project, announcing(project.layout.status, "compact"):
        before, size = project.layout.release_numbers(), _size(project)
        hidden = give_up(project, set(before[:-keep]) if keep else numbers)
        after = project.layout.release_numbers()
        return Compaction(sorted({*before} - {*after}), after, size, _size(project), hidden)


def _size(project: Project) -> int:
    return sum(file.size for file in set(project.contents.files()))
