"""The two passes over a release's pairs. Workers unpack them, and send back what is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import concatenate, take
from allkin.orthology.fused_genes import GeneContent, parts_among
from allkin.orthology.links import best_links, links_of
from allkin.orthology.unrooted import SCORE
from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner
from allkin.store.pair_tasks import tasks_of
from allkin.store.pairs import StoredPairs
from allkin.store.release import Release
from allkin.store.segments import Pairs, dtype_of, read_segment

SCORE_COLUMNS = ("first", "second", "score", "biased")
RANGE_COLUMNS = (*SCORE_COLUMNS, "start1", "end1", "start2", "end2", "kept")
_TASK_BYTES = 4 << 20


def scan(
    pairs: StoredPairs,
    runner: Runner,
    task: Callable[..., Any],
    columns: tuple[str, ...],
    shared: Shared,
) -> Iterator[Any]:
    tasks = tasks_of(pairs, columns, runner, _TASK_BYTES)
    calls = (Call(task, pieces, shared, cost=size) for pieces, size in tasks)
    return runner.map(calls)


def _read(pieces: list[bytes], columns: tuple[str, ...]) -> Pairs:
    return concatenate((read_segment(piece, columns) for piece in pieces), dtype_of(columns))


@task_function
def links_and_parts(
    pieces: list[bytes], content: GeneContent
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """Each family's best LINK, and all PART rows."""
    pairs, family_of = _read(pieces, RANGE_COLUMNS), content.family_of
    one, other = family_of[pairs["first"]], family_of[pairs["second"]]
    sound = ~pairs["biased"] & (one > 0) & (other > 0)
    links = links_of(take(pairs, sound & pairs["kept"] & (one != other)), content.lengths)
    return best_links(links, family_of), parts_among(take(pairs, sound), content)


def tree_scores(
    release: Release, tree_of: NDArray[np.int32], runner: Runner
) -> Iterator[NDArray[np.void]]:
    """The rows of `within_trees`. For the few trees of a change, only their pages are read."""
    wanted = np.flatnonzero(tree_of >= 0)
    if 2 * len(wanted) > np.count_nonzero(release.copy_counts):
        return scan(release.pairs, runner, scores_within, SCORE_COLUMNS, Shared(tree_of))
    chunks = release.select_pairs(wanted, wanted, SCORE_COLUMNS)
    return (within_trees(pairs, tree_of) for pairs in chunks)


@task_function
def scores_within(pieces: list[bytes], tree_of: NDArray[np.int32]) -> NDArray[np.void]:
    return within_trees(_read(pieces, SCORE_COLUMNS), tree_of)


def within_trees(pairs: NDArray[np.void], tree_of: NDArray[np.int32]) -> NDArray[np.void]:
    """The SCORE rows of two sequences of one tree. Those of tree -1 are not wanted."""
    first, second = pairs["first"], pairs["second"]
    trees = tree_of.take(first)
    wanted = (trees >= 0) & (trees == tree_of.take(second)) & (first != second)
    if "biased" in (pairs.dtype.names or ()):
        wanted &= ~pairs["biased"]
    return take(pairs, wanted)[list(SCORE.names or ())].astype(SCORE)
