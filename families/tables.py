"""The tables of families, and those that orthogroups have in the same form."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.families.listing import Listing
from allkin.families.membership import Membership
from allkin.families.record import family_name
from allkin.protocol.runner import Runner
from allkin.store.columns import Coded, CodedColumns, Labels
from allkin.store.text_tables import BLOCK_CELLS, Chunk, write_columns, write_rows, write_table


class GroupTables:
    """`names` label the groups' numbers, and `proteins` the proteins."""

    def __init__(
        self,
        kind: str,
        groups: Membership,
        names: Labels,
        proteins: Labels,
        runner: Runner | None = None,
    ) -> None:
        self._kind, self._groups, self._names = kind, groups, names
        self._proteins, self._runner = proteins, runner

    def write_members(self, path: Path) -> None:
        groups, proteins = self._groups, self._groups.by_group.targets
        columns: CodedColumns = {
            self._kind: Coded(self._names, groups.number_of[proteins]),
            "genome": Coded(Labels.of(groups.genome_names), groups.genome_of[proteins]),
            "protein": Coded(self._proteins, proteins),
        }
        write_columns(path, columns, self._runner)

    def write_counts(self, path: Path) -> None:
        groups = self._groups
        columns = [(name, 0) for name in (*groups.genome_names, "total")]
        chunks = (
            [numbers, *groups.counts(numbers), groups.sizes[numbers]]
            for numbers in self._some_at_a_time(groups.numbers)
        )
        write_table(path, [(self._kind, self._names), *columns], chunks, self._runner)

    def write_single_copies(self, path: Path, missing: int) -> None:
        groups, (text, offsets) = self._groups, self._proteins
        absent = len(offsets) - 1
        labels = Labels(np.append(text, np.uint8(ord("\n"))), np.append(offsets, offsets[-1] + 1))

        def chunk(numbers: NDArray[np.int64]) -> Chunk:
            positions, proteins = groups.by_group.join(numbers)
            cells = np.full((len(groups.genome_names), len(numbers)), absent, np.int32)
            cells[groups.genome_of[proteins], positions] = proteins
            return [numbers, *cells]

        columns = [(self._kind, self._names), *((name, labels) for name in groups.genome_names)]
        chunks = map(chunk, self._some_at_a_time(groups.single_copy(missing)))
        write_table(path, columns, chunks, self._runner)

    def _some_at_a_time(self, numbers: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
        step = BLOCK_CELLS // (len(self._groups.genome_names) + 2) + 1
        return (numbers[start : start + step] for start in range(0, len(numbers), step))


def write_changes(path: Path, changes: NDArray[np.void]) -> None:
    """`changes` has the store's FAMILY_CHANGE rows."""
    rows = (
        (
            str(release),
            event.decode(),
            family_name(before),
            family_name(after) if after else "",
            str(proteins),
        )
        for release, event, before, after, proteins in changes.tolist()
    )
    write_rows(path, ("release", "event", "before", "after", "proteins"), rows)


def write_excluded(path: Path, rows: Iterable[tuple[str, str, str]]) -> None:
    write_rows(path, ("genome", "protein", "reason"), rows)


def _membership(family: NDArray[np.int32], listing: Listing) -> Membership:
    return Membership(family, listing.proteins["genome"], listing.genome_names, listing.order)


def members_by_family(family: NDArray[np.int32], listing: Listing) -> list[tuple[str, list[int]]]:
    """Each family's name, and its members as rows of the listing."""
    groups = _membership(family, listing)
    return [(family_name(k), groups.members(k).tolist()) for k in groups.numbers.tolist()]


def write_tables(
    folder: Path,
    family: NDArray[np.int32],
    listing: Listing,
    changes: NDArray[np.void],
    missing: int,
) -> None:
    """The tables of families that are no release's own. `family` follows the listing."""
    groups = _membership(family, listing)
    names = Labels.of(map(family_name, range(len(groups.sizes))))
    tables = GroupTables("family", groups, names, Labels.of(listing.names))
    tables.write_members(folder / "families.tsv")
    tables.write_counts(folder / "family_counts.tsv")
    tables.write_single_copies(folder / "single_copy_families.tsv", missing)
    write_changes(folder / "family_changes.tsv", changes)
    write_excluded(folder / "excluded.tsv", listing.excluded)
