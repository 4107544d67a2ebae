"""What a stored pair costs, and whether look-ups follow their answer or the project.

python benchmarks/store.py PROJECT [--most-bytes 28]

The larger project is PROJECT with nine more copies of its genomes and pairs, each copy unrelated to
the others. So it has ten times the pairs, and every answer stays the same.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from rig.verdict import verdict

from allkin.store.project import Project
from allkin.store.protein_pairs import homologs, protein_pairs
from allkin.store.release import Release
from allkin.store.segments import build_segment

COPIES = 10
MOST_SLOWDOWN = 2


def repeated(source: Release, folder: Path, copies: int) -> Release:
    """The copies' pairs arrive mixed, so that no segment belongs to one of them."""
    genomes = [source.read_genome(genome.name) for genome in source.genomes]
    with Project.open(folder) as project:
        project.begin(
            [
                replace(g, name=f"{g.name} {k}", letters=[b"W" * k + b"C" + s for s in g.letters])
                for k in range(copies)
                for g in genomes
            ]
        )
        draft, ids = project.draft, np.zeros((copies, source.sequence_count), np.int32)
        for k, of_copy in enumerate(ids):
            for genome in source.genomes:
                theirs = draft.protein_table[draft.genome(f"{genome.name} {k}").proteins]
                of_copy[source.protein_table["sequence"][genome.proteins]] = theirs["sequence"]
        for pairs in source.scan_pairs():
            for of_copy in ids:
                copy = pairs.copy()
                copy["first"], copy["second"] = of_copy[pairs["first"]], of_copy[pairs["second"]]
                project.add_segment(build_segment(copy))
        project.commit()
    release = Release.open(folder)
    release.prepare_lookups()
    return release


def cost(questions: list[Callable[[], int]]) -> tuple[float, float]:
    """CPU milliseconds and rows for each question, in the quickest of three rounds."""
    rounds = []
    for _ in range(3):
        started = time.process_time()
        rows = sum(question() for question in questions)
        rounds.append(time.process_time() - started)
    return 1000 * min(rounds) / len(questions), rows / len(questions)


def look_ups(release: Release, names: list[str]) -> dict[str, tuple[float, float]]:
    draw = np.random.default_rng(0)
    genomes = [release.genome(f"{name} 0") for name in draw.choice(names, 200)]
    proteins = [g.first_protein + int(draw.integers(g.protein_count)) for g in genomes]
    couples = [[f"{name} 0" for name in draw.choice(names, 2, False)] for _ in range(20)]

    def between(couple: list[str]) -> int:
        return sum(map(len, protein_pairs(release, memory=4 << 30, genomes=couple)))

    return {
        "a protein's homologs": cost([lambda p=p: len(homologs(release, p)) for p in proteins]),
        "a pair of genomes": cost([lambda c=c: between(c) for c in couples]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--most-bytes", type=float, help="only measure the bytes, against this")
    arguments = parser.parse_args()
    source = Release.open(arguments.project)
    if most := arguments.most_bytes:
        size = sum(segment.file.size for segment in source.layout.read_contents().segments)
        each = size / source.pair_count
        return not verdict(
            "bytes a pair, with the index", f"{each:.1f}", f"{most:g}", 0 < each <= most
        )
    names, costs = [genome.name for genome in source.genomes], []
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, COPIES):
            costs.append(look_ups(repeated(source, Path(scratch, "project"), copies), names))
            shutil.rmtree(Path(scratch, "project"))
    met = []
    for question, (small, rows) in costs[0].items():
        large = costs[1][question][0]
        figure = (
            f"{rows:,.0f} rows in {small:.2f} ms, and {large:.2f} ms at {COPIES} times the pairs"
        )
        bar = f"at most {MOST_SLOWDOWN} times as long"
        met.append(verdict(question, figure, bar, large <= MOST_SLOWDOWN * small))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
