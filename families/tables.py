"""The tables of families. Names are written as they are, with no quoting."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.families.record import family_name


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\t".join(header) + "\n")
        file.writelines("\t".join(row) + "\n" for row in rows)


def members_by_family(family: NDArray[np.int32]) -> Iterator[tuple[str, list[int]]]:
    """Each family's name, and its members as positions in `family`."""
    order = np.argsort(family, kind="stable")
    numbers, starts = np.unique(family[order], return_index=True)
    positions, borders = order.tolist(), pairwise([*starts.tolist(), len(order)])
    for number, (start, stop) in zip(numbers.tolist(), borders, strict=True):
        yield family_name(number), positions[start:stop]


def write_tables(
    folder: Path,
    family: NDArray[np.int32],
    genome_names: Sequence[str],
    genomes: NDArray[np.integer],
    protein_names: Sequence[str],
    excluded: Iterable[Sequence[str]],
    changes: NDArray[np.void],
    missing: int,
) -> None:
    """`family`, `genomes` (positions in `genome_names`) and `protein_names` describe proteins.

    `excluded` has the genome, name and reason of each input protein that is in no family.
    `changes` has CHANGE records with the release's number in front.
    """
    order = sorted(range(len(genome_names)), key=genome_names.__getitem__)
    names = [genome_names[genome] for genome in order]
    columns: list[int] = np.argsort(order)[genomes].tolist()
    groups = list(members_by_family(family))

    def counts() -> Iterator[list[str]]:
        for name, members in groups:
            cells = ["0"] * len(names)
            for column, count in Counter([columns[member] for member in members]).items():
                cells[column] = str(count)
            yield [name, *cells, str(len(members))]

    def single_copies() -> Iterator[list[str]]:
        for name, members in groups:
            if len(names) - missing <= len(members) <= len(names):
                found = {columns[member]: protein_names[member] for member in members}
                if len(found) == len(members):
                    yield [name, *(found.get(column, "") for column in range(len(names)))]

    rows = (
        (name, names[columns[member]], protein_names[member])
        for name, members in groups
        for member in members
    )
    events = (
        (
            str(release),
            event.decode(),
            family_name(before),
            family_name(after) if after else "",
            str(proteins),
        )
        for release, event, before, after, proteins in changes.tolist()
    )
    write_table(folder / "families.tsv", ("family", "genome", "protein"), rows)
    write_table(folder / "family_counts.tsv", ("family", *names, "total"), counts())
    write_table(folder / "single_copy_families.tsv", ("family", *names), single_copies())
    write_table(
        folder / "family_changes.tsv", ("release", "event", "before", "after", "proteins"), events
    )
    write_table(folder / "excluded.tsv", ("genome", "protein", "reason"), excluded)
