"""Whether E-values count the hits between unrelated proteins.

python benchmarks/family_statistics.py PROTEOMES [--residues N]

The proteins are real ones, shuffled, so they keep their lengths and compositions.
"""

import argparse
import sys
from pathlib import Path

from harness.chance_hits import chance_hits
from rig.verdict import verdict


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
