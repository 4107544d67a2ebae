"""Cutting a search of many sequences against many into tasks."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import SeedOptions
from allkin.core.arrays import runs_up_to
from allkin.master.tasks import AlignmentTask, digest_of
from allkin.protocol.alignment import HIT, INDEX_SEEDS, SEARCH, Wanted
from allkin.protocol.calls import HOST, Call, Shared
from allkin.protocol.errors import ProtocolError
from allkin.protocol.runner import Runner

SHARD_RESIDUES = 8_000_000
# A seed search keeps a bit for each pair, so a short sequence counts as at least this long.
LEAST_WEIGHT = 200

# The least and greatest side of a tile, in residues. The seed join needs large tiles to fill its
# lanes; the exact search has no such need, and is hundreds of times slower.
SEED_SIDES = 250_000, 8_000_000
EXACT_SIDES = 20_000, 250_000
_LEAST_SPREAD_SIDE = 1_000_000  # to keep more slots busy, which would cost more than it saves
_BYTES_PER_SIDE = 60  # for each residue along a side: both sides' seeds, and the pairs' bits

CANDIDATES = 200_000, 4_000_000  # the bounds of `most_candidates`
_BYTES_PER_CANDIDATE = 300  # if it passes: its record, its place in a segment, and its hit

Entrants = NDArray[np.integer]


def tile_side(cells: float, runner: Runner, exact: bool) -> int:
    """The side at which a search of this many cells keeps the slots busy to its end.

    The threads of one process share a seed search, and so are kept busy by any. Sides are few and
    far apart, so that shards keep their borders from batch to batch.
    """
    least, side = EXACT_SIDES if exact else SEED_SIDES
    wanted = math.sqrt(cells / runner.slots)
    if not exact:
        wanted = max(wanted, _LEAST_SPREAD_SIDE) if runner.remote else math.inf
        wanted = min(wanted, runner.slot_memory / _BYTES_PER_SIDE)
    while side > max(wanted, least):
        side //= 2
    return max(side, least)


class Span:
    """One side of a search. If it is `reused`, a worker keeps its seed index while it lasts."""

    def __init__(self, searches: Searches, entrants: Entrants, reused: bool) -> None:
        self.entrants = entrants.astype(np.int32)
        self.sequences = searches.sequence_of[entrants]
        self.lengths = searches.lengths[entrants]
        self.residues = int(self.lengths.sum())
        self.index = Shared(
            Call(INDEX_SEEDS, HOST, searches.sequences, reused, self.sequences, self.entrants)
        )

    @cached_property
    def digest(self) -> bytes:
        return digest_of(self.entrants)


class Searches:
    """Makes the searches of one stage. An entrant is a sequence or, for `paper`, a protein.

    `sequence_of` and `rank`, the place in the walk, are indexed by entrant.
    """

    def __init__(
        self,
        runner: Runner,
        sequences: Shared,
        sequence_of: NDArray[np.int32],
        rank: NDArray[np.int32],
        leniency: int,
        wanted: Wanted,
    ) -> None:
        self.sequences, self.sequence_of, self.wanted = sequences, sequence_of, wanted
        self.lengths = sequences.value.lengths[sequence_of]
        self.rank = Shared(rank)
        self._runner, self._leniency = runner, leniency

    @property
    def options(self) -> SeedOptions:
        least, greatest = CANDIDATES
        fitting = self._runner.slot_memory // _BYTES_PER_CANDIDATE
        return SeedOptions(self._leniency, min(max(fitting, least), greatest))

    def spans(
        self, entrants: Entrants, side: int, reused: bool = True, least: int = 1
    ) -> list[Span]:
        """At `least` so many of about equal size, at most about `side` residues each."""
        weights = self._weights(entrants).cumsum()
        total = int(weights[-1]) if len(weights) else 0
        cuts = np.linspace(0, total, max(-(-total // side), least) + 1)[1:-1]
        return self._of(np.split(entrants, weights.searchsorted(cuts, "right")), reused)

    def shards(
        self, entrants: Entrants, side: int, before: Iterable[Span] = (), reused: bool = True
    ) -> list[Span]:
        """Appending entrants changes only the last. Those of `before` that still fit are kept."""
        known = {int(shard.entrants[0]): shard for shard in before}
        shards = []
        for run in runs_up_to(self._weights(entrants), min(side, SHARD_RESIDUES)):
            shard = known.get(int(entrants[run.start]))
            same = shard and np.array_equal(shard.entrants, entrants[run])
            shards.append(shard if shard and same else Span(self, entrants[run], reused))
        return shards

    def across(self, queries: Iterable[Span], shards: list[Span]) -> Iterator[SearchTask]:
        """The shards take turns, so that all their owners work."""
        return (SearchTask(self, span, shard, shard.index) for span in queries for shard in shards)

    def within(self, spans: list[Span], taper: int = 0) -> Iterator[SearchTask]:
        """Every two of their entrants.

        One half-sized task comes first, to tell the pace early. The others come last, and the last
        `taper` of them are cut again, so that slots which wait for a batch's end do not wait long.
        """
        uncut = max(len(spans) - taper, 0)
        halves = [(span, None) for span in spans[:uncut]]
        for sides in chain(halves[:1], combinations(spans, 2), halves[1:]):
            yield SearchTask(self, *sides)
        for span in spans[uncut:]:
            yield from self.within(self.cut(span, 2))

    def cut(self, span: Span, parts: int) -> list[Span]:
        return self._of(np.array_split(span.entrants, parts))

    def _of(self, groups: list[Entrants], reused: bool = True) -> list[Span]:
        return [Span(self, entrants, reused) for entrants in groups if len(entrants)]

    def _weights(self, entrants: Entrants) -> NDArray[np.int64]:
        return np.maximum(self.lengths[entrants], LEAST_WEIGHT)


class SearchTask(AlignmentTask):
    """The queries against the targets, or against each other if there are no targets."""

    def __init__(
        self, searches: Searches, queries: Span, targets: Span | None, shard: Shared | None = None
    ) -> None:
        self.queries, self.targets, self.options = queries, targets, searches.options
        self._searches, self._spans = searches, [queries, targets] if targets else [queries]
        if targets:
            cells = queries.residues * targets.residues
        else:
            cells = (queries.residues**2 - int(queries.lengths @ queries.lengths)) // 2
        arguments = queries.index, targets and targets.index, self.options, searches.wanted
        super().__init__(SEARCH, HOST, *arguments, searches.rank, cost=cells, shard=shard)

    @property
    def sequences(self) -> NDArray[np.int32]:  # type: ignore[override]
        return np.concatenate([span.sequences for span in self._spans])

    @property
    def digest(self) -> bytes:  # type: ignore[override]
        return b"x".join(span.digest for span in self._spans)

    def split(self, parts: int) -> Iterator[SearchTask]:
        """The same search, with each side cut into this many."""
        searches = self._searches
        rows = searches.cut(self.queries, parts)
        if not self.targets:
            return searches.within(rows)
        return searches.across(rows, searches.cut(self.targets, parts))

    def check(self, result: Any) -> None:
        """The master's kernels use the hits' ids and ranges as indexes."""
        super().check(result)
        hits, searches = result.hits, self._searches
        if hits.ndim != 1 or hits.dtype != HIT:
            raise ProtocolError("A result's hits are not those that were asked for.")
        ours = np.zeros(len(searches.lengths) + 1, np.bool_)  # strays are clipped to the last
        for span in self._spans:
            ours[span.entrants] = True
        for ids, side in ((hits["entrant"], ""), (hits["other"], "other_")):
            start, end = hits[f"{side}start"], hits[f"{side}end"]
            lengths = searches.lengths.take(ids, mode="clip")
            inside = (start >= 1) & (start <= end) & (end <= lengths)
            if not (inside & ours.take(ids.view(np.uint32), mode="clip")).all():
                raise ProtocolError("A result names a sequence or a range that is not in its task.")
