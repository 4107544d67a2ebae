"""Cutting a search of many sequences against many into tasks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, combinations, pairwise, product

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import DEFAULT_SEED_OPTIONS, SeedOptions
from allkin.align.sequences import Sequences, cells_between
from allkin.core.arrays import runs_up_to
from allkin.protocol.tasks import Block, SearchTask, Span

SHARD_RESIDUES = 4_000_000
# A seed search keeps a bit for each pair, so a short sequence counts as at least this long.
LEAST_WEIGHT = 200

# The least and greatest side of a tile, in residues. The seed join needs large tiles to fill its
# lanes; the exact search has no such need, and is hundreds of times slower.
SEED_SIDES = 150_000, SHARD_RESIDUES
EXACT_SIDES = 20_000, 250_000
_BYTES_PER_SIDE = 60  # for each residue along a side: both sides' seeds, and the pairs' bits

# The bounds of `most_candidates`. The upper one is for workers, whose memory is not known.
CANDIDATES = 200_000, 4_000_000
_BYTES_PER_CANDIDATE = 500  # if it passes: its record, as sent and as received, and its hits


def shard_runs(lengths: NDArray[np.int64]) -> Iterator[slice]:
    """Cut sequences into shards. Appending sequences changes only the last one."""
    return runs_up_to(lengths, SHARD_RESIDUES)


def spans(whole: Span, side: int) -> list[Span]:
    """Cut a span into ones of about equal size, at most about `side` residues each."""
    weights = np.maximum(whole.sequences.lengths, LEAST_WEIGHT).cumsum()
    total = int(weights[-1]) if len(weights) else 0
    cuts = np.linspace(0, total, -(-total // side) + 1)
    return _between(whole.block, whole.start + weights.searchsorted(cuts, "right"))


def _between(block: Block, borders: NDArray[np.int64]) -> list[Span]:
    return [Span(block, start, stop) for start, stop in pairwise(borders.tolist()) if start < stop]


def _all_of(block: Block) -> Span:
    return Span(block, 0, len(block.sequences))


def search(
    queries: Span, targets: Span | None, seed_options: SeedOptions = DEFAULT_SEED_OPTIONS
) -> SearchTask:
    others = None if targets is None else targets.sequences
    return SearchTask(queries, targets, cells_between(queries.sequences, others), seed_options)


def split(task: SearchTask, parts: int) -> Iterator[SearchTask]:
    """The same search, with each side cut into this many."""

    def cut(span: Span) -> list[Span]:
        return _between(span.block, np.linspace(span.start, span.stop, parts + 1, dtype=np.int64))

    rows = cut(task.queries)
    sides: Iterable[tuple[Span, Span | None]]
    if task.targets:
        sides = product(rows, cut(task.targets))
    else:
        sides = chain(combinations(rows, 2), product(rows, [None]))
    return (search(*pair, task.seed_options) for pair in sides)


def across(queries: Block, shards: list[Block], side: int) -> Iterator[partial[SearchTask]]:
    """Every query against every shard. The shards take turns, so that all their owners work."""
    targets = [span for shard in shards for span in spans(_all_of(shard), side)]
    for span in spans(_all_of(queries), side):
        for target in targets:
            yield partial(search, span, target)


def within(block: Block, side: int, taper: int = 0) -> Iterator[partial[SearchTask]]:
    """Every two sequences of a block.

    The half-sized tasks come last, and the last `taper` of them are cut again, so that slots which
    wait for the end of a batch do not wait long.
    """
    return _within(_all_of(block), side, taper)


def _within(whole: Span, side: int, taper: int) -> Iterator[partial[SearchTask]]:
    pieces = spans(whole, side)
    yield from (partial(search, *pair) for pair in combinations(pieces, 2))
    uncut = max(len(pieces) - taper, 0)
    yield from (partial(search, span, None) for span in pieces[:uncut])
    for span in pieces[uncut:]:
        yield from _within(span, side // 2, 0)


def blocks_of(sequences: Sequences, positions: NDArray[np.integer]) -> Iterator[Block]:
    for run in shard_runs(sequences.lengths[positions]):
        yield Block(sequences.take(positions[run]))
