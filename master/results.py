"""Putting a result together from its pieces, and checking that it answers its task."""

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import AlignedPairs
from allkin.align.sequences import Sequences
from allkin.core.errors import AllkinError
from allkin.protocol.codec import ProtocolError
from allkin.protocol.messages import Result
from allkin.protocol.tasks import PairTask, Task


class TaskFailedError(AllkinError):
    """A task that failed, or killed its worker, at every attempt."""

    def __init__(self, task: Task, outcome: str) -> None:
        super().__init__(f"A task {outcome}.")
        ids, lengths = _ids_and_lengths(task)
        self.sequences = ids[np.argsort(-lengths, kind="stable")]  # the longest first


class Assembly:
    """The pieces so far of one result."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._pieces: list[NDArray[np.void]] = []
        self._rows = 0

    def add(self, piece: Result) -> AlignedPairs | None:
        """Return the whole result with its last piece."""
        if piece.offset != self._rows:
            return None  # a repeat
        self._rows += len(piece.pairs)
        if not self._rows <= piece.rows <= _most_pairs(self._task):
            raise ProtocolError("A result has more pairs than its task.")
        self._pieces.append(piece.pairs)
        if self._rows < piece.rows:
            return None
        pairs = np.concatenate(self._pieces) if len(self._pieces) > 1 else piece.pairs
        _check(self._task, pairs)
        return AlignedPairs(pairs, piece.work)


def _parts(task: Task) -> list[Sequences]:
    if isinstance(task, PairTask):
        return [task.sequences]
    return [span.sequences for span in (task.queries, task.targets) if span]


def _ids_and_lengths(task: Task) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    parts = _parts(task)
    return np.concatenate([p.ids for p in parts]), np.concatenate([p.lengths for p in parts])


def _most_pairs(task: Task) -> int:
    if isinstance(task, PairTask):
        return len(task.first)
    queries, targets = task.queries, task.targets or task.queries
    return (queries.stop - queries.start) * (targets.stop - targets.start)


def _check(task: Task, pairs: NDArray[np.void]) -> None:
    """The master's kernels use these ids and ranges as indexes."""
    if not len(pairs):
        return
    ids, lengths = _ids_and_lengths(task)
    lowest = ids.min()
    # 0 stands for a sequence that is not the task's, as do the two ends, where strays are clipped.
    length_of = np.zeros(ids.max() - lowest + 3, np.int32)
    length_of[ids - (lowest - 1)] = lengths
    for side, start, end in (("first", "start1", "end1"), ("second", "start2", "end2")):
        length = length_of.take(pairs[side] - (lowest - 1), mode="clip")
        starts, ends = pairs[start], pairs[end]
        if not ((starts >= 1) & (starts <= ends) & (ends <= length)).all():
            raise ProtocolError("A result names a sequence or a range that is not in its task.")
