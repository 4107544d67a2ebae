"""The pair rule as a series of stages, each of which takes a batch of pairs.

The exact form refines whole matrices. The quick one has a prefilter, and refines inside the outline
of a coarse pass. Either way, what becomes of a pair depends on its two sequences alone.
"""

from __future__ import annotations

import threading
from collections import Counter
from functools import cache, cached_property

import numpy as np
from numpy.typing import DTypeLike, NDArray

from allkin.align import second_try
from allkin.align.bias import BiasTest, odds_table
from allkin.align.coarse_pass import CoarseMatrices
from allkin.align.matrix import Matrix
from allkin.align.outline import IDENTICAL_RESIDUE, Margins, Outliner, outline_pairs
from allkin.align.pairs import PAIR, AlignedPairs, PairRule
from allkin.align.prefilter import Prefilter, prefilter_pairs
from allkin.align.refine import Refiner
from allkin.align.region import BAND, MAX_PIECES_PER_BAND, RUN
from allkin.align.rejections import Rejections, keys_of
from allkin.align.rule import Findings, Thresholds, refine_pairs
from allkin.align.scoring import GAP_EXTENSION, Scoring
from allkin.align.sequences import Sequences
from allkin.align.strips import TILE
from allkin.align.tables import ScoreTables
from allkin.core.arrays import concatenate, runs_up_to, take

Listed = NDArray[np.int32]  # [pair, (the position of its lesser sequence, of its greater one)]
Chosen = NDArray[np.int64]

# Integer scores per point, and their type. A pair takes the first that holds its score. Those of
# 16 bits make the extension of a gap a whole number.
SCALES: list[tuple[float, DTypeLike]] = [
    *((extension / -GAP_EXTENSION, np.int16) for extension in (54, 18, 10, 6)),
    *((2**14 / 5**step, np.int32) for step in range(4)),
]
_FIRST_COARSE, _FIRST_WIDE = 2, 4
_NARROW_ROWS = BAND * (2**15 - 1)  # a matrix keeps the numbers of its bands in its own type
_NARROW_LIMITS = [2**16 / scale for scale, _ in SCALES[:_FIRST_WIDE]]

# In points: a pair this far short of the first pass in the prefilter or coarse pass is dropped,
PREFILTER_MARGIN, CORRECTED_PREFILTER_MARGIN = 22.0, 38.0
COARSE_MARGIN = 24.0
FLOOR_MARGIN = 20.0  # and paths this far short are left out of an outline.
MARGIN, GROWTH, MOST_GROWTH, IDENTICAL = 16.5, 1 / 45, 60.0, 45.0  # see Margins


# The coarser 16-bit scales cannot tell rival paths a few tenths of a point apart. They take the
# near-identical pairs, which have one path, and the long ones, whose outlines cost most in 32 bits.
ONE_PATH, LONG = 0.9, 2000

BATCH_ROWS = 600_000  # bounds the outlines that wait for refinement
STORED_VECTORS = 1 << 19  # the scores that a thread keeps for traceback: up to 64 bytes each


class KernelTables:
    """A project's scoring as the stages need it. Each scale is made when it is first used."""

    def __init__(self, scoring: Scoring, keep_biased: bool) -> None:
        self.scoring = scoring
        self.at_scale = cache(lambda number: self._unscaled.scaled(*SCALES[number]))
        self.coarse, self.odds = CoarseMatrices(scoring, keep_biased), odds_table(scoring)

    @cached_property
    def _unscaled(self) -> ScoreTables:
        return ScoreTables.build(self.scoring)


class Cascade(threading.local):
    """For pairs of these sequences whose matrices fit in `size`. Each thread has its own memory.

    With `everything`, it also aligns the pairs that fail the first pass.
    """

    def __init__(
        self,
        tables: KernelTables,
        rejections: Rejections,
        rule: PairRule,
        exact: bool,
        sequences: Sequences,
        size: tuple[int, int],
        everything: bool = False,
    ) -> None:
        self._tables, self._rule, self._exact, self._size = tables, rule, exact, size
        self._rejections = rejections
        self._packed, self._offsets = (sequences.residues, sequences.offsets), sequences.offsets
        self._floor = 0.0 if everything else float(rule.first_pass_score)
        self._refiners: dict[DTypeLike, Refiner] = {}
        self._prefilter_memory = Prefilter.allocate(tables.scoring, not rule.keep_biased, *size)
        self._outliner = Outliner.allocate(*size)
        self._bias_test = BiasTest(
            tables.scoring, tables.odds, tables.coarse, rule, sequences, size[1]
        )
        self._path = np.empty((size[0] + 1, 3), np.int32)
        self._work: Counter[str] = Counter()

    def apply(self, listed: Listed) -> AlignedPairs:
        """The pairs that pass, by position. `listed` is best sorted by its second column."""
        self._work = Counter()
        if not self._exact and self._floor > CORRECTED_PREFILTER_MARGIN:
            listed = listed.compress(self._prefilter(listed), axis=0)
        keys = keys_of(self._packed, listed)
        untried = ~self._rejections.holds(keys)
        listed, keys, parts = listed.compress(untried, axis=0), keys[untried], []
        for batch in runs_up_to(self._lengths(listed)[0] + TILE, BATCH_ROWS):
            found = self.find(listed[batch])
            wanted = found.segments > 0
            if not self._rule.keep_biased:
                # No table shows a borderline pair, but it may lead on to true ones.
                borderline = found.slightly_biased & (found.pairs["score"] < self._rule.min_score)
                unwanted = found.pairs["biased"] & ~borderline
                self._work["left_out_biased"] += int(np.count_nonzero(unwanted))
                wanted &= ~unwanted
            self._rejections.add(keys[batch][~wanted])
            parts.append(take(found.pairs, wanted))
        return AlignedPairs(concatenate(parts, PAIR), dict(self._work))

    def find(self, listed: Listed) -> Findings:
        """All stages after the prefilter."""
        blanks = (np.zeros(len(listed), dtype) for dtype in (PAIR, float, float, int, bool))
        found = Findings._make((*blanks, self._path))
        found.pairs["first"], found.pairs["second"] = listed.T
        chosen = np.arange(len(listed))
        if self._exact:
            nothing = np.zeros((len(listed), 2), np.int64), np.empty(0, RUN)
            scales = np.full(len(listed), _FIRST_WIDE)
            self._refine(found, chosen, scales, *nothing, exact=True)
            self._test_bias(found, chosen)
            return found
        self._count("coarse_cells", listed)
        coarse_scores = self._outline_and_refine(found, listed, chosen, 0.0)
        widenings = second_try.widenings(found, coarse_scores, self._rule)
        self._work["refined_again"] += int(np.count_nonzero(widenings))
        for widening in np.unique(widenings[widenings > 0]).tolist():
            chosen = np.flatnonzero(widenings == widening)
            self._outline_and_refine(found, listed[chosen], chosen, widening)
        return found

    def _lengths(self, listed: Listed) -> NDArray[np.int64]:
        return (self._offsets[listed + 1] - self._offsets[listed]).T

    def _count(self, name: str, listed: Listed) -> None:
        rows, columns = self._lengths(listed)
        self._work[name] += int(rows @ (columns * (listed[:, 0] != listed[:, 1])))

    def _prefilter(self, listed: Listed) -> NDArray[np.bool_]:
        self._count("prefilter_cells", listed)
        margin = PREFILTER_MARGIN if self._rule.keep_biased else CORRECTED_PREFILTER_MARGIN
        return prefilter_pairs(self._prefilter_memory, self._packed, listed, self._floor - margin)

    def _outline_and_refine(
        self, found: Findings, listed: Listed, chosen: Chosen, widening: float
    ) -> NDArray[np.float64]:
        """Returns the coarse scores. A `widening` makes it a second try."""
        rows, _ = self._lengths(listed)
        before = found.pairs["score"][chosen]
        if widening:
            matrices = second_try.matrices(found, self._rule)[chosen]
            margins = Margins(0.0, 0.0, MARGIN + widening, GROWTH, MOST_GROWTH, IDENTICAL)
        else:
            matrices = np.zeros(len(listed), np.int64)
            least, weakest = self._floor - COARSE_MARGIN, self._rule.first_pass_score - FLOOR_MARGIN
            margins = Margins(least, weakest, MARGIN, GROWTH, MOST_GROWTH, IDENTICAL)
        runs = np.empty((rows // TILE + 1).sum() * MAX_PIECES_PER_BAND, RUN)
        starts, scores = outline_pairs(
            self._outliner, self._packed, listed, self._tables.coarse.table, matrices, margins, runs
        )
        # The nearer to identical, the more a pair gains at its own distance.
        likeness = np.minimum(scores / (IDENTICAL_RESIDUE * rows + 1), 1)
        likely = scores * (1.25 + 1.6 * likeness)
        scales = np.searchsorted(_NARROW_LIMITS, 1.25 * before if widening else likely)
        close = abs(before - self._rule.min_score) < second_try.ROUNDING
        rivals = (scales >= _FIRST_COARSE) & (likeness < ONE_PATH) & (rows < LONG)
        scales[close | rivals | (rows > _NARROW_ROWS)] = _FIRST_WIDE
        for exact in (False, True):
            some = np.flatnonzero((np.diff(starts) > 0) & (close == exact))
            outlines = np.column_stack((starts[some], starts[some + 1]))
            self._refine(found, chosen[some], scales[some], outlines, runs, exact)
        self._test_bias(found, chosen[found.pairs["score"][chosen] > before])
        return scores

    def _refine(
        self,
        found: Findings,
        chosen: Chosen,
        scales: Chosen,
        outlines: Chosen,
        runs: NDArray[np.void],
        exact: bool,
    ) -> None:
        rule = self._rule
        limits = float(rule.min_score), int(rule.min_span), float(rule.min_span_fraction)
        thresholds = Thresholds(self._floor, *limits)
        distinct = found.pairs["first"] != found.pairs["second"]
        self._work["refined"] += int(np.count_nonzero(distinct[chosen]))
        for scale in range(len(SCALES)):
            if len(some := np.flatnonzero(scales == scale)):
                too_high, cells = refine_pairs(
                    self._refiner(scale)._replace(exact=exact),
                    thresholds,
                    self._packed,
                    found,
                    chosen[some],
                    outlines[some],
                    runs,
                )
                scales[some[too_high]] += 1
                self._work["refined_cells"] += cells

    def _refiner(self, scale: int) -> Refiner:
        tables, dtype = self._tables.at_scale(scale), SCALES[scale][1]
        if dtype not in self._refiners:
            matrix = Matrix.allocate(*self._size, STORED_VECTORS, dtype)
            self._refiners[dtype] = Refiner.allocate(self._exact, tables, matrix, self._size[0])
        return self._refiners[dtype]._replace(tables=tables)

    def _test_bias(self, found: Findings, chosen: Chosen) -> None:
        chosen = chosen[found.segments[chosen] > 0]
        verdicts = self._bias_test.biased(found.pairs.take(chosen))
        found.pairs["biased"][chosen], found.slightly_biased[chosen] = verdicts
