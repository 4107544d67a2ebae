"""Hits between shuffled proteins, which keep their lengths and compositions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences
from allkin.align.statistics import bit_scores, log_e_values
from allkin.formats.inputs.genomes import read_genomes

# Refinement seldom gains more than this over the first pass.
FIRST_PASS_MARGIN = 15


def chance_hits(
    proteomes: Path, residues: int, scores: Sequence[float], seed: int
) -> list[tuple[int, float]]:
    """How many hits reach each score between two halves of the sample, and how many should."""
    random = np.random.default_rng(seed)
    real = [letters for genome in read_genomes([proteomes]) for letters in genome.letters]
    count = residues * len(real) // sum(map(len, real))
    drawn = (np.frombuffer(real[k], np.uint8) for k in random.integers(len(real), size=count))
    sample = Sequences.encode([random.permutation(letters).tobytes() for letters in drawn])
    one, other = sample.slice(0, count // 2), sample.slice(count // 2, count)
    rule = PairRule(first_pass_score=min(scores) - FIRST_PASS_MARGIN, keep_biased=True)
    found = Aligner(Scoring.gonnet(), rule, exact=True).search(one, other).pairs["score"]
    expected = 10 ** log_e_values(bit_scores(scores), len(one.residues) * len(other.residues))
    return [(int((found >= score).sum()), e) for score, e in zip(scores, expected, strict=True)]
