"""Whether E-values count the hits between unrelated proteins.

uv run python benchmarks/family_statistics.py PROTEOMES [--residues N]

The proteins are real ones, shuffled, so they keep their lengths and compositions.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rig.trial import verdict

from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences
from allkin.align.statistics import bit_scores, log_e_values
from allkin.formats.inputs import read_genomes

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
    rule = PairRule(first_pass_score=min(scores) - FIRST_PASS_MARGIN)
    found = Aligner(Scoring.gonnet(), rule, exact=True).search(one, other).pairs["score"]
    expected = 10 ** log_e_values(bit_scores(scores), len(one.residues) * len(other.residues))
    return [(int((found >= score).sum()), e) for score, e in zip(scores, expected, strict=True)]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("--residues", type=int, default=2_000_000)
    arguments = parser.parse_args()
    scores = (95, 105, 115)
    results = chance_hits(arguments.proteomes, arguments.residues, scores, seed=2)
    met = [
        verdict(
            f"chance hits of score {score}", found, f"within 2x of {e:.1f}", 0.5 < found / e < 2
        )
        for score, (found, e) in zip(scores, results, strict=True)
    ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
