"""The tables of families. Names are written as they are, without quoting."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.families.listing import Listing
from allkin.families.record import family_name


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\t".join(header) + "\n")
        file.writelines("\t".join(row) + "\n" for row in rows)


def members_by_family(family: NDArray[np.int32], listing: Listing) -> list[tuple[str, list[int]]]:
    """Each family's name, and its members as rows of the listing."""
    order = listing.order[family[listing.order].argsort(kind="stable")]
    numbers, starts = np.unique(family[order], return_index=True)
    rows, borders = order.tolist(), pairwise([*starts.tolist(), len(order)])
    return [
        (family_name(number), rows[start:stop])
        for number, (start, stop) in zip(numbers.tolist(), borders, strict=True)
    ]


def write_tables(
    folder: Path,
    family: NDArray[np.int32],
    listing: Listing,
    changes: NDArray[np.void],
    missing: int,
) -> None:
    """`family` follows the listing. `changes` has the store's FAMILY_CHANGE rows."""
    names, protein_names = listing.genome_names, listing.names
    columns: list[int] = listing.proteins["genome"].tolist()
    groups = members_by_family(family, listing)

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
    write_table(folder / "excluded.tsv", ("genome", "protein", "reason"), listing.excluded)
