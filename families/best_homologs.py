"""Each sequence's best homologs, kept from release to release so that no change scans old pairs."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel
from allkin.protocol.calls import Call, task_function
from allkin.protocol.runner import Runner
from allkin.store.derived import Derived
from allkin.store.pair_tasks import in_tasks, tasks_of
from allkin.store.pairs import StoredPairs
from allkin.store.release import Release
from allkin.store.segments import read_segment

NAME = "best_homologs"
COUNT = 4
COLUMNS = ("first", "second", "score")
# A place that is not filled has the sequence -1 and the score 0.
HOMOLOG = np.dtype([("sequence", "<i4"), ("score", "<f8")], align=True)

Table = NDArray[np.void]  # [sequence, place]: the highest score first, then the lowest id


def derive(
    release: Release, settings: dict[str, Any], *, runner: Runner, memory: int, scratch: Path
) -> Derived:
    earlier = release.earlier(NAME)
    table = best_homologs(
        stored_table(earlier),
        release.copy_counts > 0,
        release.pairs_since(earlier),
        lambda sequences: release.select_pairs(sequences, columns=COLUMNS),
        runner,
    )
    return Derived({name: table[name].ravel() for name in ("sequence", "score")}, {})


def stored_table(release: Release | None) -> Table | None:
    if release is None or not release.has(NAME):
        return None
    stored = release.derived(NAME)
    table = _empty(stored.length("score") // COUNT)
    for name in ("sequence", "score"):
        table[name] = stored.read(name).reshape(-1, COUNT)
    return table


def best_homologs(
    earlier: Table | None,
    alive: NDArray[np.bool_],
    new: StoredPairs | Iterable[bytes],
    select: Callable[[NDArray[np.int64]], Iterable[NDArray[np.void]]],
    runner: Runner,
) -> Table:
    """Among live sequences. `new` has the pairs since `earlier`; `select` finds any pairs."""
    table = _empty(len(alive))
    if earlier is not None:
        table[: len(earlier)] = earlier
        bereft = ((table["sequence"] >= 0) & ~alive[table["sequence"]]).any(axis=1)
        table[bereft | ~alive] = _empty(1)
        for pairs in select(np.flatnonzero(bereft & alive)):
            _add_pairs(table, pairs, alive)
    tasks = tasks_of(new, COLUMNS, runner) if isinstance(new, StoredPairs) else in_tasks(new)
    calls = (Call(best_of_pairs, pieces, alive, cost=size) for pieces, size in tasks)
    for sequences, rows in runner.map(calls):
        _add(table, np.repeat(sequences, COUNT), rows["sequence"].ravel(), rows["score"].ravel())
    return table


@task_function
def best_of_pairs(pieces: list[bytes], alive: NDArray[np.bool_]) -> tuple[NDArray[Any], Table]:
    """The sequences that have any, and their rows."""
    table = _empty(len(alive))
    for piece in pieces:
        _add_pairs(table, read_segment(piece, COLUMNS), alive)
    sequences = np.flatnonzero(table["sequence"][:, 0] >= 0).astype(np.int32)
    return sequences, table.take(sequences, axis=0)


def _empty(sequences: int) -> Table:
    table = np.zeros((sequences, COUNT), HOMOLOG)
    table["sequence"] = -1
    return table


@kernel
def _add_pairs(table: Any, pairs: Any, alive: Any) -> None:
    for pair in pairs:
        if pair.first != pair.second and alive[pair.first] and alive[pair.second]:
            _insert(table[pair.first], pair.second, pair.score)
            _insert(table[pair.second], pair.first, pair.score)


@kernel
def _add(table: Any, sources: Any, targets: Any, scores: Any) -> None:
    for k in range(len(sources)):
        _insert(table[sources[k]], targets[k], scores[k])


@helper
def _insert(row: Any, target: int, score: float) -> None:
    place = COUNT
    while place and (row[place - 1].score, target) < (score, row[place - 1].sequence):
        place -= 1
    if place < COUNT and not (place and row[place - 1].sequence == target):
        for later in range(COUNT - 1, place, -1):
            row[later] = row[later - 1]
        row[place].sequence, row[place].score = target, score
