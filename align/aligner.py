"""The pair rule, from sequences to PAIR records."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.align.cascade import PREFILTER_MARGIN, Cascade, KernelTables, Listed
from allkin.align.pairs import (
    DECLINED,
    DEFAULT_SEED_OPTIONS,
    PAIR,
    AlignedPairs,
    PairRule,
    SeedOptions,
)
from allkin.align.rejections import Rejections
from allkin.align.rule import refine_pairs
from allkin.align.scoring import Scoring
from allkin.align.screens import SCREENS, Positions
from allkin.align.seed_index import Indexed
from allkin.align.seeds import WINDOW_SCORE, SeedFilter
from allkin.align.sequences import Sequences
from allkin.core.arrays import concatenate, offsets_of
from allkin.core.jit import is_cached, kernel
from allkin.core.thread_pool import ThreadPool

# The pairs that one thread aligns at a time: about 0.1 s of work, and less towards a task's end.
RUN_PAIRS = 128, 16384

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
        self._rule, self._exact = rule, exact
        # Rounding in the refinement can lift a score a little above the true one.
        threshold = rule.first_pass_score - (0.01 if exact else PREFILTER_MARGIN)
        wanted = exact or engine != "numba"
        self._screen = SCREENS[engine](scoring, threshold) if wanted else None
        strictness = min(rule.min_score / PairRule.min_score, 1)
        self._pool = ThreadPool(threads)
        self._seeds = SeedFilter(
            scoring, WINDOW_SCORE * strictness, not rule.keep_biased, self._pool
        )
        self._tables, self._rejections = KernelTables(scoring, rule.keep_biased), Rejections()

    def warm_up(self) -> None:
        """Load the kernels, or compile them."""
        if not is_cached(refine_pairs):
            log.info("Compiling the kernels for this CPU. This happens once, and takes a minute")
        self.search(Sequences.encode([b"ACDEFGHIKLMNPQRSTVWY" * 4] * 2), None)
        if not self._exact:  # a pair that outgrows 16 bits
            alone = np.zeros(1, np.int32)
            self.align(Sequences.encode([b"CW" * 500]), alone, alone)

    def index(self, sequences: Sequences) -> Indexed:
        """The same sequences, which a search then need not index again."""
        with self._pool.working():
            return Indexed.without_seeds(sequences) if self._exact else self._seeds.index(sequences)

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
        if len(second) < len(targets):  # spares a search of few queries the copy of all targets
            used, places = np.unique(second, return_inverse=True)
            targets, second = targets.take(used), places.astype(np.int32)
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
        listed = _orient(sequences, *np.arange(2, dtype=np.int32)[:, None])
        found = self._cascade(sequences, listed, everything=True).find(listed)
        positions = _columns(found.path[: found.segments[0]][::-1])
        return Alignment(float(found.first_pass_scores[0]), found.pairs[0], positions[listed[0]])

    def _align(
        self, sequences: Sequences, first: Positions, second: Positions, work: Counter[str]
    ) -> AlignedPairs:
        listed = _orient(sequences, first, second)
        work["tested"] += int(np.count_nonzero(listed[:, 0] != listed[:, 1]))
        if self._screen:
            listed = listed[self._screen.passes(sequences, listed[:, 0], listed[:, 1], work)]
        cascade = self._cascade(sequences, listed)
        runs = _shrinking_runs(len(listed), self._pool.threads)
        parts = self._pool.map(lambda run: cascade.apply(listed[run]), runs)
        for part in parts:
            work.update(part.work)
        pairs = concatenate((part.pairs for part in parts), PAIR)
        for side in ("first", "second"):
            pairs[side] = sequences.ids[pairs[side]]
        return AlignedPairs(pairs, dict(work))

    def _cascade(self, sequences: Sequences, listed: Listed, everything: bool = False) -> Cascade:
        rows, columns = (int(sequences.lengths[side].max(initial=0)) for side in listed.T)
        shared, size = (self._tables, self._rejections), (rows, columns)
        return Cascade(*shared, self._rule, self._exact, sequences, size, everything)


def _shrinking_runs(count: int, threads: int) -> list[slice]:
    least, most = RUN_PAIRS
    runs, start = [], 0
    while start < count:
        size = min(max((count - start) // (2 * threads - 1), least), most)
        runs.append(slice(start, start + size))
        start += size
    return runs


def _orient(sequences: Sequences, first: Positions, second: Positions) -> Listed:
    """Put each pair's lesser sequence first, and sort the pairs by the other."""
    keys = _oriented_keys(
        sequences.residues,
        sequences.offsets,
        np.require(first, np.int32, ["C", "W"]),
        np.require(second, np.int32, ["C", "W"]),
    )
    keys.sort()
    return keys.view(np.int32).reshape(-1, 2)  # the low half first, on a little-endian CPU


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
