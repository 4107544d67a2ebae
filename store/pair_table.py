"""The tables of pairs and of clusters, as text."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.core.arrays import runs_up_to
from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner
from allkin.store.columns import (
    Columns,
    cluster_columns,
    labels_of,
    pair_columns,
    pair_columns_given,
)
from allkin.store.memberships import CLUSTER_ROW, all_cluster_rows
from allkin.store.pair_tasks import as_one_block
from allkin.store.protein_pairs import (
    PairListing,
    Pairs,
    count_protein_pairs,
    protein_pairs,
    rows_that_fit,
)
from allkin.store.release import Release
from allkin.store.segments import read_segment
from allkin.store.text_rows import SIGNIFICANT
from allkin.store.text_tables import Chunk, Formats, RowFormat, block_text, write_table

DECIMALS = {"score": 2, "distance": SIGNIFICANT, "variance": SIGNIFICANT, "identity": 4}

# No block holds first proteins from two sections of the proteins' order. So the bytes are the same
# however the sections are shared out.
SECTION_PROTEINS = 1 << 10
TASK_ROWS = 1 << 21  # about 45 MB of compressed text


def write_clusters(release: Release, path: Path, memory: int, runner: Runner | None = None) -> None:
    formats = _formats(release, cluster_columns(release, np.empty(0, CLUSTER_ROW)))
    parts = (cluster_columns(release, rows) for rows in all_cluster_rows(release, memory))
    write_table(path, formats, ([*part.values()] for part in parts), runner)


def write_pairs(
    release: Release, chunks: Iterable[Pairs], path: Path, runner: Runner | None = None
) -> None:
    """Write the rows that `protein_pairs` yields."""
    shared = Shared(form := _pair_format(release, path))
    blocks = _blocks(form, chunks, release.protein_table["genome"], release.protein_ranks)
    form.write(path, (Call(block_text, shared, each, cost=len(each[0])) for each in blocks), runner)


def write_all_pairs(release: Release, path: Path, memory: int, runner: Runner) -> None:
    """Workers in other processes also sort the pairs, if all of them fit in each one's memory."""
    if not (packed := as_one_block(release.pairs, runner)):
        write_pairs(release, protein_pairs(release, memory=memory), path, runner)
        return
    form, order = _pair_format(release, path), release.protein_order
    shared = Shared(form), packed, Shared(release.protein_table), Shared(order)
    calls = (
        Call(stretch_text, *shared, release.sequence_count, stretch.start, stretch.stop)
        for stretch in _stretches(release, rows_that_fit(runner.slot_memory))
    )
    form.write(path, calls, runner)


def _stretches(release: Release, room: int) -> Iterator[slice]:
    """Whole sections, with about TASK_ROWS rows or with about `room` stored pairs."""
    count = len(release.protein_order)
    starts = np.arange(0, count, SECTION_PROTEINS)
    # A pair is listed under its earlier protein, so rows fall in number along the order.
    shares = (count - starts) / max((count - starts).sum(), 1)
    rows = shares * count_protein_pairs(release)["pairs"]
    stored = 2 * release.pair_count * SECTION_PROTEINS / max(release.sequence_count, 1)
    for run in runs_up_to(np.maximum(rows, stored * TASK_ROWS / room), TASK_ROWS):
        yield slice(run.start * SECTION_PROTEINS, run.stop * SECTION_PROTEINS)


@task_function
def stretch_text(
    form: RowFormat,
    packed: list[bytes],
    proteins: NDArray[np.void],
    order: NDArray[np.int32],
    sequence_count: int,
    start: int,
    stop: int,
) -> bytes:
    listing = PairListing(order, proteins["sequence"][order], sequence_count)
    ranks = np.zeros(len(proteins), np.int32)
    ranks[order] = np.arange(len(order))
    chunks = listing.pairs(map(read_segment, packed), slice(start, stop))
    blocks = _blocks(form, chunks, proteins["genome"], ranks)
    return b"".join(block_text(form, block) for block in blocks)


def _blocks(
    form: RowFormat, chunks: Iterable[Pairs], genome_of: NDArray, ranks: NDArray
) -> Iterator[list[NDArray]]:
    def parts() -> Iterator[tuple[int, Chunk]]:
        for chunk in filter(len, chunks):
            sections = ranks[chunk["first"]] // SECTION_PROTEINS
            for part in np.split(chunk, np.flatnonzero(np.diff(sections)) + 1):
                section = ranks[part["first"][0]] // SECTION_PROTEINS
                yield section, [*pair_columns_given(genome_of, part).values()]

    for _, section in groupby(parts(), itemgetter(0)):
        yield from form.blocks(part for _, part in section)


def _pair_format(release: Release, path: Path) -> RowFormat:
    return RowFormat.of(path, _formats(release, pair_columns(release, np.empty(0, PAIR))))


def _formats(release: Release, columns: Columns) -> Formats:
    return [(name, labels_of(release, name) or DECIMALS.get(name, 0)) for name in columns]
