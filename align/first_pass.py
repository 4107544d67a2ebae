"""Score-only Smith-Waterman at PAM 224, with one target in each lane of a vector.

The tables are rounded up, so an integer score is never below the true one and a pair that falls
short of a threshold in 8 bits needs no second look. The type's least value stands for 0, which
makes saturating arithmetic supply the floor of a local alignment.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import FIRST_PASS_POINT, GAP_EXTENSION, LETTERS, Scoring, frequencies
from allkin.align.sequences import UNKNOWN, Sequences
from allkin.core.jit import helper, kernel
from allkin.core.simd import (
    VECTOR_BYTES,
    add_saturating,
    aligned_empty,
    load,
    maximum,
    native_lanes,
    pointer,
    splat,
    store,
    subtract_saturating,
)

COLUMNS = 4  # target columns that one sweep down the query holds in registers
EMPTY_LANE = -1


@dataclass(frozen=True, eq=False)
class IntegerScoring:
    """The PAM 224 scores times `scale`, rounded up."""

    scale: float
    matrix: NDArray[Any]
    opening: int  # the cost of a gap's first residue
    extension: int

    @classmethod
    def at_scale(cls, scoring: Scoring, dtype: Any, scale: float) -> IntegerScoring:
        matrix = np.ceil(scoring.matrices[FIRST_PASS_POINT] * scale).astype(dtype)
        opening = -scoring.gap_openings[FIRST_PASS_POINT]
        return cls(scale, matrix, int(opening * scale), int(-GAP_EXTENSION * scale))

    @classmethod
    def tightest(cls, scoring: Scoring, dtype: Any, threshold: float) -> IntegerScoring:
        """The table that overestimates least among those whose type holds the threshold."""
        limits, exact = np.iinfo(dtype), scoring.matrices[FIRST_PASS_POINT]
        opening = -scoring.gap_openings[FIRST_PASS_POINT]
        largest = (limits.max - 1) / max(threshold / 2, opening)
        weights = frequencies()

        def excess(scale: float) -> float:
            error = np.ceil(exact * scale) / scale - exact
            return float(weights @ error[:UNKNOWN, :UNKNOWN] @ weights)

        return cls.at_scale(scoring, dtype, min(np.linspace(0.9, 1, 50) * largest, key=excess))

    @property
    def lanes(self) -> int:
        return VECTOR_BYTES // self.matrix.itemsize

    @property
    def ceiling(self) -> int:
        """A score of this value has overflowed: the true one may be any amount higher."""
        return 2 ** (8 * self.matrix.itemsize) - 1

    def pack(self, lengths: NDArray[np.int64]) -> NDArray[np.int32]:
        """Deal the positions of these lengths into rows of `lanes`, shortest first."""
        rows = np.full(-(-len(lengths) // self.lanes) * self.lanes, EMPTY_LANE, np.int32)
        rows[: len(lengths)] = np.argsort(lengths, kind="stable")
        return rows.reshape(-1, self.lanes)

    def score(
        self, queries: Sequences, targets: Sequences, lane_targets: NDArray[np.int32]
    ) -> NDArray[np.int64]:
        """The integer score of each query (row) against the target of each lane (column)."""
        dtype, lanes = self.matrix.dtype, self.lanes
        longest_target = targets.lengths[lane_targets[lane_targets != EMPTY_LANE]].max(initial=0)
        scores = np.empty((len(queries), lanes), dtype)
        zero = np.iinfo(dtype).min
        _score_lanes(
            (queries.residues, queries.offsets),
            (targets.residues, targets.offsets),
            lane_targets,
            self.matrix,
            np.array([zero, self.opening, self.extension], dtype),
            aligned_empty((longest_target + COLUMNS) * LETTERS * lanes, dtype),
            aligned_empty(2 * queries.lengths.max(initial=0) * lanes, dtype),
            scores,
        )
        return scores.astype(np.int64) - zero


@helper
def _build_profile(targets: Any, lane_targets: Any, matrix: Any, zero: int, profile: Any) -> int:
    """Fill profile[column, letter, lane] and return its number of columns."""
    residues, offsets = targets
    lanes = native_lanes(profile)
    columns = 0
    for target in lane_targets:
        if target != EMPTY_LANE:
            columns = max(columns, offsets[target + 1] - offsets[target])
    columns += -columns % COLUMNS
    for column in range(columns):
        for letter in range(LETTERS):
            store(profile, (column * LETTERS + letter) * lanes, splat(zero, lanes))
        for lane in range(lanes):
            target = lane_targets[lane]
            if target != EMPTY_LANE and offsets[target] + column < offsets[target + 1]:
                scores = pointer(matrix, residues[offsets[target] + column] * LETTERS)
                cells = pointer(profile, column * LETTERS * lanes + lane)
                for letter in range(LETTERS):
                    cells[letter * lanes] = scores[letter]
    return columns


@helper
def _cell(matched: Any, across: Any, down: Any, opening: Any, extension: Any) -> Any:
    """Gotoh's recurrence: a cell's score, and the gap scores that it passes right and down."""
    score = maximum(maximum(matched, down), across)
    opened = subtract_saturating(score, opening)
    across = maximum(subtract_saturating(across, extension), opened)
    down = maximum(subtract_saturating(down, extension), opened)
    return score, across, down


@kernel
def _score_lanes(
    queries: Any,
    targets: Any,
    lane_targets: Any,
    matrix: Any,
    constants: Any,
    profile: Any,
    edge: Any,
    scores: Any,
) -> None:
    """`edge` carries each row's score and gap score from one sweep of COLUMNS to the next."""
    lanes = native_lanes(matrix)
    zero = splat(constants[0], lanes)
    opening, extension = splat(constants[1], lanes), splat(constants[2], lanes)
    columns = _build_profile(targets, lane_targets, matrix, constants[0], profile)
    residues, offsets = queries
    step = LETTERS * lanes
    for query in range(len(offsets) - 1):
        letters, rows = pointer(residues, offsets[query]), offsets[query + 1] - offsets[query]
        for row in range(2 * rows):
            store(edge, row * lanes, zero)
        best = zero
        for column in range(0, columns, COLUMNS):
            diagonal0 = diagonal1 = diagonal2 = diagonal3 = down0 = down1 = down2 = down3 = zero
            for row in range(rows):
                gains = pointer(profile, column * step + letters[row] * lanes)
                matched0 = add_saturating(diagonal0, load(gains, 0, lanes))
                matched1 = add_saturating(diagonal1, load(gains, step, lanes))
                matched2 = add_saturating(diagonal2, load(gains, 2 * step, lanes))
                matched3 = add_saturating(diagonal3, load(gains, 3 * step, lanes))
                diagonal0 = load(edge, 2 * row * lanes, lanes)
                across = load(edge, (2 * row + 1) * lanes, lanes)
                diagonal1, across, down0 = _cell(matched0, across, down0, opening, extension)
                diagonal2, across, down1 = _cell(matched1, across, down1, opening, extension)
                diagonal3, across, down2 = _cell(matched2, across, down2, opening, extension)
                last, across, down3 = _cell(matched3, across, down3, opening, extension)
                store(edge, 2 * row * lanes, last)
                store(edge, (2 * row + 1) * lanes, across)
                top = maximum(maximum(matched0, matched1), maximum(matched2, matched3))
                best = maximum(best, top)
        store(scores, query * lanes, best)
