"""The pair rule, from sequences to PAIR records."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.align.pairs import (
    DECLINED,
    DEFAULT_SEED_OPTIONS,
    PAIR,
    AlignedPairs,
    PairRule,
    SeedOptions,
)
from allkin.align.rule import apply_rule
from allkin.align.scoring import Scoring
from allkin.align.screens import SCREENS, Positions
from allkin.align.seeds import WINDOW_SCORE, SeedFilter
from allkin.align.sequences import Sequences
from allkin.align.tables import ScoreTables
from allkin.align.workspaces import Workspaces
from allkin.core.arrays import concatenate, offsets_of
from allkin.core.jit import is_cached, kernel
from allkin.core.thread_pool import ThreadPool

# The pairs that one thread aligns at a time: about 50 ms of work, and less towards a task's end.
RUN_PAIRS = 64, 4096

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class Alignment:
    first_pass_score: float
    pair: np.void  # `first` and `second` are 0 for `a` and 1 for `b`
    positions: NDArray[np.int64]  # [(a, b), column]: the residue's index, or -1 in a gap


class Aligner:
    """Safe to call from several threads. An `exact` one takes no shortcut.

    While it has fewer calls than `threads`, they spread their work over the rest.
    """

    def __init__(
        self,
        scoring: Scoring,
        rule: PairRule,
        *,
        exact: bool,
        engine: str = "numba",
        threads: int = 1,
    ) -> None:
        self._scoring, self._rule, self._exact = scoring, rule, exact
        # Rounding in the refinement can lift a score a little above the true one.
        threshold = rule.first_pass_score - 0.01
        wanted = exact or engine != "numba"
        self._screen = SCREENS[engine](scoring, threshold) if wanted else None
        strictness = min(rule.min_score / PairRule.min_score, 1)
        self._pool = ThreadPool(threads)
        self._seeds = SeedFilter(scoring, WINDOW_SCORE * strictness, self._pool)
        self._tables = cache(partial(ScoreTables.build, scoring))

    def warm_up(self) -> None:
        """Load the kernels, or compile them."""
        if not is_cached(apply_rule):
            log.info("Compiling the kernels for this CPU. This happens once, and takes a minute")
        self.search(Sequences.encode([b"ACDEFGHIKLMNPQRSTVWY" * 4] * 2), None)

    def search(
        self,
        queries: Sequences,
        targets: Sequences | None,
        seed_options: SeedOptions = DEFAULT_SEED_OPTIONS,
    ) -> AlignedPairs:
        """The pairs of a query and a target, or of two queries if there are no targets."""
        with self._pool.working():
            return self._search(queries, targets, seed_options)

    def _search(
        self, queries: Sequences, targets: Sequences | None, seed_options: SeedOptions
    ) -> AlignedPairs:
        work: Counter[str] = Counter()
        if self._exact and self._screen:
            first, second = self._screen.candidates(queries, targets, work)
        else:
            marks = self._seeds.mark(queries, targets, seed_options.leniency)
            work["seed_hits"] = marks.seed_hits
            if marks.total > seed_options.most_candidates:
                return AlignedPairs(np.empty(0, PAIR), {**work, DECLINED: marks.total})
            first, second = marks.positions()
        if targets is None:
            return self._align(queries, first, second, work)
        return self._align(queries.followed_by(targets), first, second + len(queries), work)

    def align(self, sequences: Sequences, first: Positions, second: Positions) -> AlignedPairs:
        """Those of the listed pairs of positions that pass the first pass."""
        with self._pool.working():
            return self._align(sequences, first, second, Counter())

    def explain(self, a: NDArray[np.uint8], b: NDArray[np.uint8]) -> Alignment:
        """The alignment of two sequences, however low it scores."""
        sequences = Sequences(
            np.arange(2, dtype=np.int32), offsets_of([len(a), len(b)]), np.concatenate((a, b))
        )
        first, second = _orient(sequences, *np.arange(2, dtype=np.int32)[:, None])
        workspaces = self._workspaces(sequences, first, second, 0.0)
        found, workspace = workspaces.apply(sequences, first, second)
        score, segments = workspace.last
        pair = np.append(found.pairs, np.zeros(1, PAIR))[0]
        pair["first"], pair["second"] = first[0], second[0]
        positions = _columns(workspace.refiner.path[:segments][::-1])
        first_pass_score = score / workspace.refiner.tables.scale
        return Alignment(first_pass_score, pair, positions[[*first, *second]])

    def _align(
        self, sequences: Sequences, first: Positions, second: Positions, work: Counter[str]
    ) -> AlignedPairs:
        first, second = _orient(sequences, first, second)
        work["tested"] += len(first)
        if self._screen:
            passed = self._screen.passes(sequences, first, second, work)
            first, second = first[passed], second[passed]
        workspaces = self._workspaces(sequences, first, second, self._rule.first_pass_score)
        parts = self._pool.map(
            lambda run: workspaces.apply(sequences, first[run], second[run])[0],
            _shrinking_runs(len(first), self._pool.threads),
        )
        for part in parts:
            work.update(part.work)
        pairs = concatenate((part.pairs for part in parts), PAIR)
        for side in ("first", "second"):
            pairs[side] = sequences.ids[pairs[side]]
        return AlignedPairs(pairs, dict(work))

    def _workspaces(
        self, sequences: Sequences, first: Positions, second: Positions, floor: float
    ) -> Workspaces:
        rows, columns = (int(sequences.lengths[k].max(initial=0)) for k in (first, second))
        return Workspaces(
            self._scoring, self._tables, self._rule, self._exact, floor, rows, columns
        )


def _shrinking_runs(count: int, threads: int) -> list[slice]:
    least, most = RUN_PAIRS
    runs, start = [], 0
    while start < count:
        size = min(max((count - start) // (2 * threads), least), most)
        runs.append(slice(start, start + size))
        start += size
    return runs


def _orient(
    sequences: Sequences, first: Positions, second: Positions
) -> tuple[Positions, Positions]:
    """Put each pair's lesser sequence first, and sort the pairs by the other."""
    keys = _oriented_keys(
        sequences.residues,
        sequences.offsets,
        np.require(first, np.int32, ["C", "W"]),
        np.require(second, np.int32, ["C", "W"]),
    )
    keys.sort()
    return keys.astype(np.int32), (keys >> 32).astype(np.int32)


@kernel
def _oriented_keys(residues: Any, offsets: Any, first: Any, second: Any) -> Any:
    keys = np.empty(len(first), np.int64)
    for k in range(len(first)):
        x, y = np.int64(first[k]), np.int64(second[k])
        length = offsets[x + 1] - offsets[x]
        order, step = length - (offsets[y + 1] - offsets[y]), 0
        while order == 0 and step < length:
            order = np.int64(residues[offsets[x] + step]) - residues[offsets[y] + step]
            step += 1
        keys[k] = x << 32 | y if order > 0 else y << 32 | x
    return keys


def _columns(path: NDArray[np.int32]) -> NDArray[np.int64]:
    """The residue of each sequence in each column of a path, given first segment first."""
    columns: list[tuple[int, int]] = []
    for row, column, length in path.tolist():
        if columns:
            last_row, last_column = columns[-1]
            columns += [(skipped, -1) for skipped in range(last_row + 1, row - 1)]
            columns += [(-1, skipped) for skipped in range(last_column + 1, column - 1)]
        columns += [(row - 1 + step, column - 1 + step) for step in range(length)]
    return np.array(columns, np.int64).reshape(-1, 2).T
