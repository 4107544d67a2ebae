"""Pages of a release as plain JSON values, in the forms that shapes.py describes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.families.record import family_name, family_number
from allkin.store.columns import Columns, hit_columns, named, protein_columns
from allkin.store.layout import NotFound
from allkin.store.release import Release

_CHANGES_SHOWN = 100


@dataclass(frozen=True)
class Window:
    """The part of a release's list that a request asks for."""

    release: Release
    offset: int
    limit: int

    def page(self, total: int, items: list[Any]) -> dict[str, Any]:
        return {
            "release": self.release.number,
            "total": total,
            "offset": self.offset,
            "items": items,
        }

    def of(self, rows: Any, describe: Callable[[Any], list[Any]]) -> dict[str, Any]:
        return self.page(len(rows), describe(rows[self.offset : self.offset + self.limit]))

    def proteins(self, proteins: NDArray) -> dict[str, Any]:
        return self.of(proteins, lambda some: describe_proteins(self.release, some))

    def hits(self, pairs: NDArray[np.void], length: int) -> dict[str, Any]:
        def describe(some: NDArray[np.void]) -> list[dict[str, Any]]:
            columns = named(self.release, hit_columns(self.release, some))
            return _rows(columns | _traits(self.release, some["second"], "2"))

        return self.of(pairs, describe) | {"length": length}

    def family(self, name: str) -> dict[str, Any]:
        release, number = self.release, family_number(name) or -1
        proteins = np.flatnonzero(release.family == number)
        history = release.family_changes
        history = history[(history["before"] == number) | (history["after"] == number)]
        if not len(proteins) and not len(history):
            raise NotFound(f"The project has no family named {name!r}.")
        return self.proteins(proteins[release.protein_ranks[proteins].argsort()]) | {
            "family": family_name(number),
            "genomes": len(np.unique(release.protein_table["genome"][proteins])),
            "changes": [
                {
                    "release": when,
                    "event": event.decode(),
                    "before": family_name(before),
                    "after": family_name(after) if after else None,
                    "proteins": count,
                }
                for when, event, before, after, count in history[::-1][:_CHANGES_SHOWN].tolist()
            ],
        }


def describe_proteins(release: Release, proteins: NDArray) -> list[dict[str, Any]]:
    return _rows(named(release, protein_columns(release, proteins)) | _traits(release, proteins))


def _traits(release: Release, proteins: NDArray, suffix: str = "") -> Columns:
    families = [family_name(number) for number in release.family[proteins].tolist()]
    return {
        f"length{suffix}": release.lengths[release.protein_table["sequence"][proteins]],
        f"family{suffix}": np.array(families, object),
    }


def _rows(columns: Columns) -> list[dict[str, Any]]:
    values = [column.tolist() for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
