"""Calling the pair rule's kernel: its working memory, and a coarser scale where scores overflow."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from allkin.align.coarse_pass import CoarsePass
from allkin.align.matrix import Matrix
from allkin.align.pairs import PAIR, AlignedPairs, PairRule
from allkin.align.prefilter import Prefilter
from allkin.align.refine import Refiner
from allkin.align.rule import COUNTERS, OVERFLOWED, Thresholds, Workspace, apply_rule
from allkin.align.scoring import GAP_EXTENSION, Scoring
from allkin.align.screens import Positions
from allkin.align.sequences import Sequences
from allkin.align.tables import ScoreTables

# Integer scores per point. A pair that overflows is done again with both divided by RESCALING.
MATRIX_SCALE = 1 << 14
COARSE_SCALE = 5 / -GAP_EXTENSION  # makes the extension a whole number
RESCALING = 5
# The scores that a thread keeps for traceback: 64 bytes each.
STORED_VECTORS = 1 << 19


@dataclass(frozen=True, eq=False)
class Workspaces:
    """One for each thread, for the pairs of one set of sequences, of up to `rows` and `columns`."""

    scoring: Scoring
    tables: Callable[[float], ScoreTables]  # by their scale
    rule: PairRule
    exact: bool
    floor: float  # the first-pass score below which a pair is not refined
    rows: int
    columns: int
    _own: threading.local = field(default_factory=threading.local)

    def apply(
        self, sequences: Sequences, first: Positions, second: Positions
    ) -> tuple[AlignedPairs, Workspace]:
        """The pairs that pass, by position, and the workspace of the last one."""
        pairs, passed, divisor = np.empty(len(first), PAIR), 0, 1
        packed = sequences.residues, sequences.offsets
        counters = np.zeros(len(COUNTERS), np.int64)
        workspaces = vars(self._own).setdefault("by_divisor", {})
        while True:
            if divisor not in workspaces:
                workspaces[divisor] = self._allocate(divisor)
            workspace = workspaces[divisor]._replace(counters=counters)
            outcomes = np.empty(len(first), "u1")
            passed += apply_rule(workspace, packed, first, second, pairs[passed:], outcomes)
            again = outcomes == OVERFLOWED
            if not again.any():
                pairs.resize(passed, refcheck=False)
                return AlignedPairs(
                    pairs, dict(zip(COUNTERS, counters.tolist(), strict=True))
                ), workspace
            first, second, divisor = first[again], second[again], divisor * RESCALING

    def _allocate(self, divisor: int) -> Workspace:
        rule, rows, columns = self.rule, self.rows, self.columns
        matrix = Matrix.allocate(rows, columns, STORED_VECTORS)
        coarse = CoarsePass.allocate(self.scoring, COARSE_SCALE / divisor, rows, columns)
        return Workspace(
            Thresholds(
                float(self.floor),
                float(rule.first_pass_score),
                float(rule.min_score),
                int(rule.min_span),
                float(rule.min_span_fraction),
            ),
            Refiner.allocate(self.exact, self.tables(MATRIX_SCALE / divisor), matrix, rows),
            Prefilter.allocate(self.scoring, rows, columns),
            coarse,
            coarse.twin(),
            divisor > 1,
            np.full(3, -1),
            np.zeros(2, np.int64),
            np.zeros(len(COUNTERS), np.int64),
        )
