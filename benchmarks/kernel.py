"""The 8-bit Smith-Waterman kernel beside parasail and pyopal, on real proteins and one thread.

python benchmarks/kernel.py PROTEOMES

All three score the same queries against the same targets with the same integer table.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import parasail
import pyopal
from rig.verdict import verdict
from scoring_matrices import ScoringMatrix

from allkin.align.first_pass import IntegerScoring
from allkin.align.scoring import Scoring
from allkin.align.screens import parasail_matrix
from allkin.align.sequences import ALPHABET, Sequences, cells_between, spell
from allkin.formats.inputs.genomes import read_genomes

QUERIES, TARGETS = 60, 4000


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    genomes = read_genomes([parser.parse_args().proteomes])
    proteins = Sequences.encode([letters for genome in genomes for letters in genome.letters])
    random = np.random.default_rng(0)
    queries, targets = (proteins.take(random.choice(len(proteins), n)) for n in (QUERIES, TARGETS))
    targets = targets.take(targets.lengths.argsort())
    query_texts, target_texts = (
        [spell(side[k]).decode() for k in range(len(side))] for side in (queries, targets)
    )
    table = IntegerScoring.tightest(Scoring.gonnet(), np.int8, 135.75)
    gaps = table.opening, table.extension

    def ours() -> None:
        for lanes in table.pack(targets.lengths):
            table.score(queries, targets, lanes)

    def with_parasail() -> None:
        matrix = parasail_matrix(table)
        for query in query_texts:
            profile = parasail.profile_create_8(query, matrix)
            for target in target_texts:
                parasail.sw_striped_profile_8(profile, target, *gaps)

    opal = pyopal.Aligner(ScoringMatrix(table.matrix.tolist(), alphabet=ALPHABET.decode()), *gaps)
    database = pyopal.Database(target_texts, alphabet=opal.alphabet)

    def with_pyopal() -> None:
        for query in query_texts:
            opal.align(query, database, mode="score", overflow="simple")

    def rate(name: str, search: Callable[[], None]) -> float:
        started = time.process_time()
        search()
        gcups = cells_between(queries, targets) / (time.process_time() - started) / 1e9
        print(f"     {name}: {gcups:.1f} GCUPS")
        return gcups

    ours()  # compiles
    ratio = rate("allkin", ours) / max(rate("parasail", with_parasail), rate("pyopal", with_pyopal))
    return verdict("over the faster of the two", f"{ratio:.1f}", "2.5 or more", ratio >= 2.5)


if __name__ == "__main__":
    sys.exit(not main())
