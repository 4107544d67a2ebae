"""Pairs between proteins, from the stored pairs between their sequences.

The rows have the PAIR type, with protein ids in `first` and `second`.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate, runs_up_to, take
from allkin.store.release import Release, turn

Pairs = NDArray[np.void]

CHUNK_ROWS = 1 << 16
# A pair in one direction takes up to half of this. The rest is left to the caller.
_BYTES_PER_ROW = 250


def protein_pairs(
    release: Release,
    *,
    memory: int,
    both_directions: bool = False,
    self_hits: bool = False,
    genomes: Iterable[str] | None = None,
    where: Callable[[Pairs], NDArray[np.bool_]] | None = None,
) -> Iterator[Pairs]:
    """The kept pairs in chunks, sorted by `release.protein_order` of `first`, then of `second`.

    `where` chooses among the pairs between sequences. If they do not fit in `memory` bytes, the
    store is read several times, each for a stretch of the proteins.
    """
    order = release.protein_order
    if genomes is not None:
        chosen = [release.genome(name).id for name in genomes]
        order = order[np.isin(release.protein_table["genome"][order], chosen)]
    sequence_at = release.protein_table["sequence"][order]
    count = release.tables.rows["sequences"]
    ranks = Adjacency.of(sequence_at, np.arange(len(order)), count)
    copies = ranks.degrees
    present = copies > 0

    def stored(wanted: NDArray[np.bool_]) -> Iterator[Pairs]:
        """Each pair once for each of its wanted sequences, with that one first."""
        for pairs in release.scan_pairs():
            first, second = pairs["first"], pairs["second"]
            useful = present[first] & present[second] & pairs["kept"]
            if where:
                useful &= where(pairs)
            yield take(pairs, useful & wanted[first])
            turned = take(pairs, useful & wanted[second] & (first != second))
            turn(turned, np.True_)
            yield turned

    def expanded(stretch: slice) -> Iterator[Pairs]:
        wanted = np.zeros(count, np.bool_)
        wanted[sequence_at[stretch]] = True
        pairs = concatenate(stored(wanted), PAIR)
        partners = pairs["second"].copy()
        rows = Adjacency.of(pairs["first"], np.arange(len(pairs)), count)
        homolog_counts = np.bincount(pairs["first"], copies[partners], count)
        for run in runs_up_to(homolog_counts[sequence_at[stretch]], CHUNK_ROWS):
            positions, row = rows.join(sequence_at[stretch][run])
            places, second = ranks.join(partners[row])
            first = (stretch.start + run.start + positions)[places]
            shown = second != first if both_directions else second > first
            picked = np.flatnonzero(shown | (second == first) if self_hits else shown)
            picked = picked[(first[picked] << 32 | second[picked]).argsort()]
            if len(picked):
                chunk = pairs.take(row[places[picked]])
                chunk["first"], chunk["second"] = order[first[picked]], order[second[picked]]
                yield chunk

    room = max(memory // _BYTES_PER_ROW, 1)
    degrees = np.zeros(count, np.int64)
    if 2 * release.tables.rows["pairs"] > room:
        for pairs in stored(present):
            np.add.at(degrees, pairs["first"], 1)
    for stretch in runs_up_to(degrees[sequence_at], room):
        yield from expanded(stretch)


def protein_pair_counts(copy_counts: NDArray[np.int64], pairs: Pairs) -> NDArray[np.int64]:
    """How many pairs between proteins each of these pairs between sequences stands for."""
    ones, others = copy_counts[pairs["first"]], copy_counts[pairs["second"]]
    return np.where(pairs["first"] == pairs["second"], ones * (ones - 1) // 2, ones * others)


def count_protein_pairs(release: Release) -> dict[str, int]:
    """How many rows the table of pairs has, and how many of them are biased."""
    counts = {"pairs": 0, "biased_pairs": 0}
    for pairs in release.scan_pairs():
        rows = protein_pair_counts(release.copy_counts, pairs) * pairs["kept"]
        counts["pairs"] += int(rows.sum())
        counts["biased_pairs"] += int(rows[pairs["biased"]].sum())
    return counts


def homologs(release: Release, protein: int) -> Pairs:
    """One protein's kept pairs, with it as `first`. The best score comes first."""
    sequence = int(release.protein_table["sequence"][protein])
    pairs = hits_on_proteins(release, release.pairs_of(sequence))
    pairs["first"] = protein
    return take(pairs, pairs["second"] != protein)


def hits_on_proteins(release: Release, pairs: Pairs) -> Pairs:
    """The kept pairs, once for each protein that has their second sequence. Best score first."""
    pairs = take(pairs, pairs["kept"])
    positions, proteins = release.proteins_by_sequence.join(pairs["second"])
    pairs = pairs.take(positions)
    pairs["second"] = proteins
    return pairs.take(np.lexsort((release.protein_ranks[proteins], -pairs["score"])))
