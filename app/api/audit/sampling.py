"""Which sequences an audit aligns, and what their missed pairs say about all.

The release's own pairs can be counted, so only the number of missed ones is estimated.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from allkin.store.audits import CONFIDENCE
from allkin.store.protein_pairs import Pairs, protein_pair_counts

# The default sample is this share of the residues, which costs less than a run does.
# A larger project has more pairs for each sequence, and needs no more than MOST_RESIDUES.
SHARE = 0.008
MOST_RESIDUES = 100_000
LEAST_CELLS = 1e11  # two seconds
# How much may be searched beyond the sample, as a share of it.
FOLLOW_UP = 0.25


@dataclass(frozen=True, eq=False)
class Sample:
    sequences: NDArray[np.int64]  # ascending
    chances: NDArray[np.float64]  # of being drawn, for each sequence id
    lengths: NDArray[np.int64]
    copies: NDArray[np.int64]


def draw_sample(
    lengths: NDArray[np.int64], copies: NDArray[np.int64], seed: int, size: int | None = None
) -> Sample:
    """Sequences with chances in proportion to their copies, as if proteins were drawn.

    This is priority sampling (Duffield, Lund and Thorup, 2007): the first sequence left out fixes
    the chances.
    """
    live = np.flatnonzero(copies)
    keys = np.random.default_rng(seed).random(len(live)) / copies[live]
    order = keys.argsort()
    if size is None:
        residues = lengths[live[order]].cumsum()
        budget = max(min(SHARE * residues[-1], MOST_RESIDUES), LEAST_CELLS / residues[-1])
        size = int(residues.searchsorted(budget)) + 1
    threshold = keys[order[size]] if size < len(live) else 1.0
    return Sample(np.sort(live[order[:size]]), np.minimum(copies * threshold, 1), lengths, copies)


def estimate_recall(
    sample: Sample, found: int, missed: Pairs, search: Callable[[NDArray[np.int64]], Pairs]
) -> tuple[float, float, float]:
    """The recall and its interval, for a release with `found` pairs between proteins.

    `missed` are the missed pairs of the sample, and `search` gives those of other sequences.
    """
    pair_counts = protein_pair_counts(sample.copies, missed)
    ends = np.array([missed["first"], missed["second"]])
    shares = _shares(sample, ends, search)
    burdens = np.bincount(ends.ravel(), (shares * pair_counts).ravel(), len(sample.copies))
    chances = sample.chances[sample.sequences]
    terms = burdens[sample.sequences] / chances
    total, variance = float(terms.sum()), float((1 - chances) @ terms**2)

    # What a whole further miss would add, with a partner that has a typical protein's copies.
    live = sample.copies > 0
    weights = sample.copies[live] * np.sqrt(1 - sample.chances[live]) / sample.chances[live]
    whole = weights.max() * np.average(sample.copies, weights=sample.copies)
    step = whole * shares[np.isin(ends, sample.sequences)].max(initial=0.5)

    # The gamma interval for a weighted sum of rare counts (Fay and Feuer, 1997). With equal weights
    # it is the exact Poisson one. A sample with few misses cannot tell whether they come in clumps,
    # so the upper end is never under Poisson's bound for seeing none of the whole ones.
    tail = (1 - CONFIDENCE) / 2
    fewest = _gamma_quantile(total, variance, tail)
    most = max(_gamma_quantile(total + step, variance + step**2, 1 - tail), -np.log(tail) * whole)
    counts = np.maximum([total, most, fewest], pair_counts.sum())
    recall, low, high = (found / (found + count) if count else 1.0 for count in counts.tolist())
    return recall, low, high


def _shares(
    sample: Sample, ends: NDArray[np.int32], search: Callable[[NDArray[np.int64]], Pairs]
) -> NDArray[np.float64]:
    """How much of each missed pair counts towards either of its two sequences.

    Misses come in clumps, as when one sequence loses a whole family. Drawing that sequence would
    swing the estimate, so a pair counts mostly towards the end that has fewer misses. That takes a
    search of the other ends too. Where they are too many, clumps matter less and halves will do.
    """
    others = np.setdiff1d(ends, sample.sequences)
    if not 0 < sample.lengths[others].sum() <= FOLLOW_UP * sample.lengths[sample.sequences].sum():
        return np.full(ends.shape, 0.5)
    misses = np.bincount(ends.ravel(), minlength=len(sample.copies))
    theirs = search(others)
    misses[others] = np.bincount(np.append(theirs["first"], theirs["second"]))[others]
    return misses[ends[::-1]] / misses[ends].sum(axis=0)


def _gamma_quantile(mean: float, variance: float, quantile: float) -> float:
    return gammaincinv(mean**2 / variance, quantile) * variance / mean if variance else mean
