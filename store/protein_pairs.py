"""Pairs between proteins, from the stored pairs between their sequences.

The rows have the PAIR type, with protein ids in `first` and `second`.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate, offsets_of, runs_up_to, take
from allkin.store.pair_tally import PairTally
from allkin.store.pair_tally import protein_pair_counts as protein_pair_counts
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
        wanted = listing.sequences[stretch]
        whole = genomes is None and 4 * len(wanted) > len(order)
        stored = release.scan_pairs() if whole else release.select_pairs(wanted, present)
        if where:
            stored = (take(pairs, where(pairs)) for pairs in stored)
        yield from listing.pairs(stored, stretch, both_directions, self_hits)


def rows_that_fit(memory: int) -> int:
    """Of stored pairs, each counted once for either end."""
    return min(max(memory // _BYTES_PER_ROW, 1), 1 << 30)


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
        pairs, ends, links = self._linked(stored, sequence_at, both_directions)
        rows = Adjacency.of(ends.take(links), links, count)
        partners = ends.take(rows.targets ^ 1)
        homolog_counts = np.diff(offsets_of(ranks.degrees.take(partners))[rows.starts])
        places_of = Adjacency(rows.starts, np.arange(len(partners), dtype=np.int32))
        for run in runs_up_to(homolog_counts[sequence_at], CHUNK_ROWS):
            positions, row = places_of.join(sequence_at[run])
            places, second = ranks.join(partners.take(row))
            first = (stretch.start + run.start + positions).take(places)
            shown = second != first if both_directions else second > first
            picked = np.flatnonzero(shown | (second == first) if self_hits else shown)
            picked = picked.take((first.take(picked) << 32 | second.take(picked)).argsort())
            if len(picked):
                link = rows.targets.take(row.take(places.take(picked)))
                chunk = pairs.take(link >> 1)
                turn(chunk, link & 1 > 0)
                chunk["first"] = self.order.take(first.take(picked))
                chunk["second"] = self.order.take(second.take(picked))
                yield chunk

    def _linked(
        self, stored: Iterable[Pairs], sequences: NDArray, both_directions: bool
    ) -> tuple[Pairs, NDArray[np.int32], NDArray[np.int64]]:
        """The kept pairs that have rows under these sequences. Pair k has the `ends` 2k and
        2k + 1, and the `links` are those of them that can come first in a row.
        """
        starts, ranks = self._ranks
        # With a last place for the sequences that are not present.
        earliest, latest = np.full((2, len(self.present) + 1), [[len(ranks)], [-1]], np.int32)
        earliest[sequences] = 0 if both_directions else ranks[starts[sequences]]
        latest[:-1] = ranks[starts[1:] - 1]
        held, ends, leading = [], [np.empty((0, 2), np.int32)], [np.empty((0, 2), np.bool_)]
        for pairs in stored:
            first, second = self._place.take(pairs["first"]), self._place.take(pairs["second"])
            forward = earliest.take(first) <= latest.take(second)
            backward = (earliest.take(second) <= latest.take(first)) & (first != second)
            useful = np.flatnonzero((forward | backward) & pairs["kept"])
            held.append(pairs.take(useful))
            ends.append(np.column_stack((first.take(useful), second.take(useful))))
            leading.append(np.column_stack((forward.take(useful), backward.take(useful))))
        links = np.flatnonzero(np.concatenate(leading))
        return concatenate(held, PAIR), np.concatenate(ends).ravel(), links


def _proteins_in_order(release: Release, names: Iterable[str]) -> NDArray[np.int64]:
    genomes = [release.genome(name) for name in sorted(set(names))]
    ranks = release.protein_table["name_rank"]
    orders = [genome.first_protein + ranks[genome.proteins].argsort() for genome in genomes]
    return concatenate(orders, np.dtype(np.int64))


def count_protein_pairs(release: Release) -> dict[str, int]:
    """How many rows the table of pairs has, and how many of them are biased."""
    return dict(release.manifest.pair_counts or PairTally.of(release).counts)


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
