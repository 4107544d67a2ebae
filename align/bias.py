"""Whether a pair owes its score to composition or to a short period, and not to descent.

A pair is suspect if correction for the composition of its two ranges takes its score below that of
the first pass. It is also if it scores about as well with one range reversed, which keeps a period
such as collagen's. A suspect pair is biased unless its sequences are near-copies or share a domain.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align import prefilter
from allkin.align.coarse_pass import SCALE, CoarseMatrices, CoarsePass, layout_of, sweep
from allkin.align.pairs import PairRule
from allkin.align.prefilter import Prefilter, set_columns
from allkin.align.scoring import GRID, LETTERS, Scoring
from allkin.align.sequences import Sequences
from allkin.align.strips import TILE, fill_profile
from allkin.core.arrays import take
from allkin.core.jit import helper, kernel
from allkin.core.simd import aligned_copy, load, part, pointer, splat, store

# These are fitted to reversed proteins and to curated orthogroups, of yeasts and of animals.
DOUBTFUL_SHARE = 0.75  # a pair is reversed if correction leaves less of its score than this,
DISTANT = 250.0  # or if it is further apart than this, in PAM,
REVERSED_SHARE = 0.8  # and suspect if it then scores more than this share.
COPY_SHARE = 0.9  # the identities of near-copies, as a share of the longer one's length
# A domain scores a share of the first pass's threshold with either sequence's profile corrected.
# That goes from the first to the second as the pair's corrected score falls from there to 0.
DOMAIN_SHARES = 0.8, 1.0
DOMAIN_OVER_REVERSED = 2.0  # It also scores so many times what the two do if one is reversed.

_ROW = 24  # the letters, and up to a whole number of vectors


def odds_table(scoring: Scoring) -> NDArray[np.float32]:
    """[grid point, residue, residue]"""
    odds = 10 ** (scoring.matrices / 10)
    return aligned_copy(np.pad(odds, ((0, 0), (0, 0), (0, _ROW - LETTERS))), np.float32)


class BiasTest:
    """Working memory of one thread, for pairs of these sequences of up to `longest` residues."""

    def __init__(
        self,
        scoring: Scoring,
        odds: NDArray[np.float32],
        matrices: CoarseMatrices,
        rule: PairRule,
        sequences: Sequences,
        longest: int,
    ) -> None:
        self._odds, self._matrices, self._rule = odds, matrices, rule
        self._packed = sequences.residues, sequences.offsets
        self._corrected = Prefilter.allocate(scoring, True, 0, longest)
        self._coarse = CoarsePass.allocate(longest, longest)
        self._coarse = self._coarse._replace(profile=self._corrected.profile)

    def biased(self, pairs: NDArray[np.void]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which are, and which of those are so weak that a slight correction makes them so.

        They are PAIR records, by position, and best sorted by `second`.
        """
        (_, offsets), scores, least = self._packed, pairs["score"], self._rule.first_pass_score
        longer = offsets[pairs["second"] + 1] - offsets[pairs["second"]]
        copies = (pairs["identities"] >= COPY_SHARE * longer) | (pairs["first"] == pairs["second"])
        points = GRID.astype(np.float32).searchsorted(pairs["distance"])
        corrected = _corrected_scores(self._packed, pairs, self._odds, points)
        suspect = ~copies & (corrected < least)

        doubtful = (corrected < DOUBTFUL_SHARE * scores) | (pairs["distance"] > DISTANT)
        doubtful &= ~copies & ~suspect
        some = take(pairs, doubtful)
        matrices = self._matrices.table, self._matrices.at(some["distance"])
        backwards = _reversed_scores(self._coarse, self._packed, some, *matrices)
        suspect[doubtful] = backwards > REVERSED_SHARE * some["score"]

        # A weaker pair cannot hold a domain beside what composition gives.
        strong = np.flatnonzero(suspect & (scores >= self._rule.min_score))
        listed = np.column_stack((pairs["first"][strong], pairs["second"][strong]))
        shares = np.interp(corrected[strong], (0.0, least), DOMAIN_SHARES[::-1])
        units = shares * least * prefilter.SCALE
        domains = _share_domain(self._coarse, self._corrected, self._packed, listed, units)
        suspect[strong[domains]] = False
        return suspect, suspect & (corrected < least) & (corrected >= DOUBTFUL_SHARE * scores)


@kernel
def _corrected_scores(sequences: Any, pairs: Any, odds: Any, points: Any) -> Any:
    """The scores with each column's odds divided by their mean under the ranges' composition.

    Under the background frequencies that mean is 1.
    """
    scores, counts = np.empty(len(pairs)), np.empty((2, _ROW), np.int32)
    first, second, sums = pointer(counts, 0), pointer(counts, _ROW), np.empty(_ROW, np.float32)
    for k in range(len(pairs)):
        pair, counts[:] = pairs[k], 0
        a = pointer(part(*sequences, pair.first), pair.start1 - 1)
        b = pointer(part(*sequences, pair.second), pair.start2 - 1)
        span1, span2 = pair.end1 - pair.start1 + 1, pair.end2 - pair.start2 + 1
        for at in range(min(span1, span2)):
            first[a[at]] += 1
            second[b[at]] += 1
        for at in range(span2, span1):
            first[a[at]] += 1
        for at in range(span1, span2):
            second[b[at]] += 1
        rows, lanes = pointer(odds, points[k] * LETTERS * _ROW), splat(np.float32(0), _ROW)
        for letter in range(LETTERS):
            lanes += splat(np.float32(first[letter]), _ROW) * load(rows, letter * _ROW, _ROW)
        store(sums, 0, lanes)
        total = 0.0
        for letter in range(LETTERS):
            total += np.float64(sums[letter]) * counts[1, letter]
        matches = span1 + span2 - pair.columns
        scores[k] = pair.score - matches * 10 * math.log10(total / span1 / span2)
    return scores


@helper
def _sweep_backwards(coarse: CoarsePass, a: Any, columns: int, memory: Any) -> int:
    for at in range(len(a)):
        pointer(memory, 0)[at] = pointer(a, len(a) - 1)[-at]
    return sweep(coarse, layout_of(len(a), columns), memory[: len(a)])


@kernel
def _reversed_scores(
    coarse: CoarsePass, sequences: Any, pairs: Any, matrices: Any, chosen: Any
) -> Any:
    """What each pair's two ranges score in a coarse pass if one of them is reversed."""
    scores, memory = np.empty(len(pairs)), np.empty(len(coarse.tops) * TILE, np.uint8)
    for k in range(len(pairs)):
        pair = pairs[k]
        a, b = part(*sequences, pair.first), part(*sequences, pair.second)
        a, b = a[pair.start1 - 1 : pair.end1], b[pair.start2 - 1 : pair.end2]
        fill_profile(coarse.profile, matrices[chosen[k]], b)
        scores[k] = _sweep_backwards(coarse, a, len(b), memory) / SCALE
    return scores


@kernel
def _share_domain(
    coarse: CoarsePass, corrected: Prefilter, sequences: Any, listed: Any, least: Any
) -> Any:
    """By coarse passes over the whole sequences. The two must have the same profile."""
    shared, memory = np.ones(len(listed), np.bool_), np.empty(len(coarse.tops) * TILE, np.uint8)
    for k in range(len(listed)):
        weakest, backwards = 1 << 62, 0
        for side in range(2):
            a, b = part(*sequences, listed[k, side]), part(*sequences, listed[k, 1 - side])
            set_columns(corrected, b)
            weakest = min(weakest, sweep(coarse, layout_of(len(a), len(b)), a))
            if weakest >= least[k]:
                backwards = max(backwards, _sweep_backwards(coarse, a, len(b), memory))
            if weakest < max(least[k], DOMAIN_OVER_REVERSED * backwards):
                shared[k] = False
                break
    return shared
