"""Pairs between proteins, from the stored pairs between their sequences.

The rows have the PAIR type, with protein ids in `first` and `second`.
"""

from collections import Counter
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
_COUNTED = ("first", "second", "kept", "biased")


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

    `where` chooses among the pairs between sequences. They are read for one stretch of the
    proteins at a time, whose pairs fit in `memory` bytes.
    """
    order = release.protein_order if genomes is None else _proteins_in_order(release, genomes)
    listing = PairListing(order, release.protein_table["sequence"][order], release.sequence_count)
    present, room = listing.present, rows_that_fit(memory)
    degrees = np.zeros(release.sequence_count, np.int64)
    if 2 * release.pair_count > room:
        for pairs in release.select_pairs(present, present, ("first", "second")):
            for end in ("first", "second"):
                np.add.at(degrees, pairs[end], 1)
    for stretch in runs_up_to(degrees[listing.sequences], room):
        stored = release.select_pairs(np.unique(listing.sequences[stretch]), present)
        if where:
            stored = (take(pairs, where(pairs)) for pairs in stored)
        yield from listing.pairs(stored, stretch, both_directions, self_hits)


def rows_that_fit(memory: int) -> int:
    """Of stored pairs, each counted once for either end."""
    return max(memory // _BYTES_PER_ROW, 1)


class PairListing:
    """Lists the pairs among the proteins in `order`, which have these `sequences`.

    It needs no release, so a worker can do it. Within it a sequence goes by its place in `present`.
    """

    def __init__(self, order: NDArray, sequences: NDArray, sequence_count: int) -> None:
        self.order, self.sequences = order, sequences
        self.present, self._sequence_at = np.unique(sequences, return_inverse=True)
        self._place = np.full(sequence_count, -1, np.int32)
        self._place[self.present] = np.arange(len(self.present))
        self._ranks = Adjacency.of(self._sequence_at, np.arange(len(order)), len(self.present))

    def pairs(
        self,
        stored: Iterable[Pairs],
        stretch: slice,
        both_directions: bool = False,
        self_hits: bool = False,
    ) -> Iterator[Pairs]:
        """Those whose first protein is in a stretch of the order. `stored` may hold others too.

        A chunk has all the pairs of its first proteins.
        """
        count, sequence_at, ranks = len(self.present), self._sequence_at[stretch], self._ranks
        pairs = concatenate(self._turned_to(stored, sequence_at), PAIR)
        partners = pairs["second"].copy()
        rows = Adjacency.of(pairs["first"], np.arange(len(pairs)), count)
        homolog_counts = np.bincount(pairs["first"], ranks.degrees[partners], count)
        for run in runs_up_to(homolog_counts[sequence_at], CHUNK_ROWS):
            positions, row = rows.join(sequence_at[run])
            places, second = ranks.join(partners[row])
            first = (stretch.start + run.start + positions)[places]
            shown = second != first if both_directions else second > first
            picked = np.flatnonzero(shown | (second == first) if self_hits else shown)
            picked = picked[(first[picked] << 32 | second[picked]).argsort()]
            if len(picked):
                chunk = pairs.take(row[places[picked]])
                chunk["first"] = self.order[first[picked]]
                chunk["second"] = self.order[second[picked]]
                yield chunk

    def _turned_to(self, stored: Iterable[Pairs], sequences: NDArray) -> Iterator[Pairs]:
        """Each kept pair once for each of its ends among `sequences`, with that one first."""
        wanted = np.zeros(len(self.present), np.bool_)
        wanted[sequences] = True
        for pairs in stored:
            first, second = self._place[pairs["first"]], self._place[pairs["second"]]
            useful = pairs["kept"] & (first >= 0) & (second >= 0)
            pairs["first"], pairs["second"] = first, second
            yield take(pairs, useful & wanted[first])
            turned = take(pairs, useful & wanted[second] & (first != second))
            turn(turned, np.True_)
            yield turned


def _proteins_in_order(release: Release, names: Iterable[str]) -> NDArray[np.int64]:
    genomes = [release.genome(name) for name in sorted(set(names))]
    ranks = release.protein_table["name_rank"]
    orders = [genome.first_protein + ranks[genome.proteins].argsort() for genome in genomes]
    return concatenate(orders, np.dtype(np.int64))


def protein_pair_counts(copy_counts: NDArray[np.int64], pairs: Pairs) -> NDArray[np.int64]:
    """How many pairs between proteins each of these pairs between sequences stands for."""
    ones, others = copy_counts[pairs["first"]], copy_counts[pairs["second"]]
    return np.where(pairs["first"] == pairs["second"], ones * (ones - 1) // 2, ones * others)


def count_protein_pairs(release: Release) -> dict[str, int]:
    """How many rows the table of pairs has, and how many of them are biased."""
    known = release.manifest.pair_counts
    return dict(known or _tally(release.copy_counts, release.scan_pairs(_COUNTED)))


def changed_pair_counts(before: Release, after: Release) -> dict[str, int]:
    """`count_protein_pairs(after)`, from the pairs that the change added or touched."""
    counts = Counter(count_protein_pairs(before))
    old, new = before.copy_counts, after.copy_counts
    for pairs in before.select_pairs(np.flatnonzero(old != new[: len(old)]), columns=_COUNTED):
        counts.subtract(_tally(old, [pairs]))
        counts.update(_tally(new, [pairs]))
    counts.update(_tally(new, after.scan_new_pairs(before, _COUNTED)))
    return dict(counts)


def _tally(copy_counts: NDArray[np.int64], chunks: Iterable[Pairs]) -> dict[str, int]:
    counts = {"pairs": 0, "biased_pairs": 0}
    for pairs in chunks:
        rows = protein_pair_counts(copy_counts, pairs) * pairs["kept"]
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
