"""The first pass on whole matrices: which pairs can reach a score at PAM 224.

A screen lets through every pair that does, and a few that do not. Refinement has the last word, so
the results are the same whichever screen ran.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.first_pass import EMPTY_LANE, IntegerScoring
from allkin.align.scoring import Scoring
from allkin.align.sequences import ALPHABET, Sequences, cells_between, spell
from allkin.core.errors import AllkinError

Positions = NDArray[np.int32]


def _runs(keys: Positions) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Each value of a sorted array, with the places that hold it."""
    borders = np.flatnonzero(np.diff(keys, prepend=-1, append=-1))
    for start, stop in pairwise(borders):
        yield keys[start], np.arange(start, stop)


def _cells(sequences: Sequences, first: Positions, second: Positions) -> int:
    return int(sequences.lengths[first] @ sequences.lengths[second])


class NumbaScreen:
    def __init__(self, scoring: Scoring, threshold: float) -> None:
        self._threshold = threshold
        self._narrow = IntegerScoring.tightest(scoring, np.int8, threshold)
        self._wide = IntegerScoring.tightest(scoring, np.int16, threshold)

    def candidates(
        self, queries: Sequences, targets: Sequences | None, work: Counter[str]
    ) -> tuple[Positions, Positions]:
        """All pairs in 8 bits. With no targets, each pair of queries comes once."""
        table, found = self._narrow, [np.empty((2, 0), np.int32)]
        order = np.argsort(queries.lengths, kind="stable")
        ordered, lane_side = queries.take(order), queries if targets is None else targets
        for block, lanes in enumerate(table.pack(lane_side.lengths)):
            start = block * table.lanes
            rows = ordered.slice(0, start + table.lanes) if targets is None else ordered
            passed = table.score(rows, lane_side, lanes) >= self._threshold * table.scale
            passed[:, lanes == EMPTY_LANE] = False
            row, lane = np.nonzero(np.triu(passed, 1 - start) if targets is None else passed)
            found.append(np.array((order[row], lanes[lane]), np.int32))
        work["first_pass_cells"] += cells_between(queries, targets)
        first, second = np.hstack(found)
        return first, second

    def passes(
        self, sequences: Sequences, first: Positions, second: Positions, work: Counter[str]
    ) -> NDArray[np.bool_]:
        """Listed pairs, sorted by `second`, in 16 bits."""
        table, passed = self._wide, np.zeros(len(first), bool)
        for query, places in _runs(second):
            rows = sequences.slice(query, query + 1)
            for lanes in table.pack(sequences.lengths[first[places]]):
                chosen = places[lanes[lanes != EMPTY_LANE]]
                lanes[: len(chosen)] = first[chosen]
                scores = table.score(rows, sequences, lanes)[0, : len(chosen)]
                passed[chosen] = scores >= self._threshold * table.scale
        work["first_pass_cells"] += _cells(sequences, first, second)
        return passed


def parasail_matrix(table: IntegerScoring) -> Any:
    import parasail

    matrix = parasail.matrix_create(ALPHABET.decode(), 1, -1)
    for (row, column), score in np.ndenumerate(table.matrix):
        matrix.set_value(row, column, int(score))
    return matrix


class ParasailScreen:
    SCALE = 100

    def __init__(self, scoring: Scoring, threshold: float) -> None:
        try:
            import parasail
        except ImportError as error:
            raise AllkinError("parasail needs an x86-64 CPU. Use --engine numba.") from error
        self._parasail, self._threshold = parasail, threshold * self.SCALE
        self._table = IntegerScoring.at_scale(scoring, np.int16, self.SCALE)
        self._matrix = parasail_matrix(self._table)

    def _against(self, query: NDArray[np.uint8], targets: list[bytes]) -> NDArray[np.bool_]:
        # The profile points into these letters, which must outlive it.
        letters, table = spell(query), self._table
        profile = self._parasail.profile_create_16(letters, self._matrix)
        align = self._parasail.sw_striped_profile_16
        results = (align(profile, target, table.opening, table.extension) for target in targets)
        return np.array([each.saturated or each.score >= self._threshold for each in results], bool)

    def candidates(
        self, queries: Sequences, targets: Sequences | None, work: Counter[str]
    ) -> tuple[Positions, Positions]:
        others = queries if targets is None else targets
        letters = [spell(others[k]) for k in range(len(others))]
        found = [np.empty((2, 0), np.int32)]
        for query in range(len(queries)):
            passed = self._against(queries[query], letters[:query] if targets is None else letters)
            found.append(np.array(np.broadcast_arrays(query, np.flatnonzero(passed)), np.int32))
        work["first_pass_cells"] += cells_between(queries, targets)
        first, second = np.hstack(found)
        return first, second

    def passes(
        self, sequences: Sequences, first: Positions, second: Positions, work: Counter[str]
    ) -> NDArray[np.bool_]:
        passed = np.zeros(len(first), bool)
        for query, places in _runs(second):
            letters = [spell(sequences[k]) for k in first[places]]
            passed[places] = self._against(sequences[query], letters)
        work["first_pass_cells"] += _cells(sequences, first, second)
        return passed


SCREENS: dict[str, type[NumbaScreen | ParasailScreen]] = {
    "numba": NumbaScreen,
    "parasail": ParasailScreen,
}
