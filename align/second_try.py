"""Which pairs are aligned again in a wider outline, because their fate may hang on the first."""

import numpy as np
from numpy.typing import NDArray

from allkin.align.coarse_pass import CoarseMatrices
from allkin.align.pairs import PairRule
from allkin.align.rule import Findings

# In points. A pair that is not kept is tried again if it is at most NEAR_MISS short. What the
# coarse pass scored above the first pass, past OVERRATED, counts towards that.
NEAR_MISS, OVERRATED = 26.0, 10.0
WIDENING, BIASED_WIDENING, CHAINED_WIDENING = 30.0, 22.0, 64.0
ROUNDING = 0.5  # a pair this near to the threshold is refined in 32 bits, and from every start

# In PAM. The second coarse pass is halfway between the pair's distance and MIDDLE, or else at FAR.
MIDDLE, FAR = 110.0, 210.0
CLOSE = 100.0  # a biased pair under this is tried again, as long gaps may chain its runs


def widenings(
    found: Findings, coarse_scores: NDArray[np.float64], rule: PairRule
) -> NDArray[np.float64]:
    """How much wider each pair's second outline is, or 0 if it needs none."""
    pairs, refined = found.pairs, found.segments > 0
    # A path that the coarse pass overrates can crowd the best one out of the outline.
    overrated = np.maximum(coarse_scores - found.first_pass_scores - OVERRATED, 0)
    near = refined & (pairs["score"] + overrated >= rule.min_score - NEAR_MISS)
    if rule.keep_biased:
        doubt = np.where(pairs["kept"], pairs["biased"] & _is_close(found), near)
        passed = coarse_scores > rule.first_pass_score
        doubt |= ~refined & passed & (overrated > OVERRATED / 2)
    else:
        doubt = near & np.where(pairs["biased"], found.slightly_biased, ~pairs["kept"])
    # One that is short and close may lack nothing but the first pass.
    doubt |= ~refined & (found.top_scores >= rule.min_score - OVERRATED)
    biased = np.where(_is_close(found), CHAINED_WIDENING, BIASED_WIDENING)
    return doubt * np.where(_may_be_biased(found, rule), biased, WIDENING)


def matrices(found: Findings, rule: PairRule) -> NDArray[np.int64]:
    """Of the second coarse pass. A pair that is only too short may have a long, faint alignment."""
    pairs, own = found.pairs, found.pairs["distance"]
    short = ~pairs["kept"] & (pairs["score"] >= rule.min_score)
    far = (own > np.where(short, MIDDLE, FAR)) | found.slightly_biased | (found.segments == 0)
    usual = CoarseMatrices.at(np.where(far, FAR, (own + MIDDLE) / 2))
    return np.where(_may_be_biased(found, rule) & ~_is_close(found), CoarseMatrices.FAINT, usual)


def _is_close(found: Findings) -> NDArray[np.bool_]:
    return (found.segments > 0) & (found.pairs["distance"] < CLOSE)


def _may_be_biased(found: Findings, rule: PairRule) -> NDArray[np.bool_]:
    """And is wanted all the same."""
    return (found.pairs["biased"] | (found.segments == 0)) & rule.keep_biased
