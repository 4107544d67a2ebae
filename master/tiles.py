"""Cutting a search of many sequences against many into tasks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import Sequences, cells_between
from allkin.protocol.tasks import Block, SearchTask, Span
from allkin.store.groups import runs_up_to

SHARD_RESIDUES = 4_000_000
# A seed search keeps a bit for each pair, so a short sequence counts as at least this long.
LEAST_WEIGHT = 200

# The least and greatest side of a tile, in residues. The seed join needs large tiles to fill its
# lanes; the exact search has no such need, and is hundreds of times slower.
SEED_SIDES = 150_000, SHARD_RESIDUES
EXACT_SIDES = 20_000, 250_000


def tile_side(cells: float, slots: int, exact: bool) -> int:
    """The side at which a search of this many cells keeps the slots busy to its end."""
    least, greatest = EXACT_SIDES if exact else SEED_SIDES
    tasks = 1 if slots == 1 else 6 + 3 * slots
    return int(min(max(math.sqrt(2 * cells / tasks), least), greatest))


def shard_runs(lengths: NDArray[np.int64]) -> Iterator[slice]:
    """Cut sequences into shards. Appending sequences changes only the last one."""
    return runs_up_to(lengths, SHARD_RESIDUES)


def spans(block: Block, side: int) -> list[Span]:
    """Cut a block into spans of about equal size, at most about `side` residues each."""
    weights = np.maximum(block.sequences.lengths, LEAST_WEIGHT).cumsum()
    total = int(weights[-1]) if len(weights) else 0
    borders = weights.searchsorted(np.linspace(0, total, -(-total // side) + 1), "right")
    return [Span(block, int(a), int(b)) for a, b in pairwise(borders) if a < b]


def search(queries: Span, targets: Span | None) -> SearchTask:
    others = None if targets is None else targets.sequences
    return SearchTask(queries, targets, cells_between(queries.sequences, others))


def across(queries: Block, shards: list[Block], side: int) -> Iterator[partial[SearchTask]]:
    """Every query against every shard. The shards take turns, so that all their owners work."""
    targets = [span for shard in shards for span in spans(shard, side)]
    for span in spans(queries, side):
        for target in targets:
            yield partial(search, span, target)


def within(block: Block, side: int) -> Iterator[partial[SearchTask]]:
    """Every two sequences of a block. The half-sized tasks come last, to even out the end."""
    pieces = spans(block, side)
    for number, span in enumerate(pieces):
        for earlier in pieces[:number]:
            yield partial(search, span, earlier)
    for span in pieces:
        yield partial(search, span, None)


def blocks_of(sequences: Sequences, positions: NDArray[np.integer]) -> Iterator[Block]:
    for run in shard_runs(sequences.lengths[positions]):
        yield Block(sequences.take(positions[run]))
