"""The default families of one data set, against curated ones or beside DIAMOND with mcl.

python benchmarks/family_quality.py DATA_SET [--project DIR] --exact N --f-score F
python benchmarks/family_quality.py DATA_SET [--project DIR] --diamond TABLE

DATA_SET has proteomes/ and, for the first form, the curated families.tsv. TABLE is the output of
`diamond blastp --ultra-sensitive -k 0 -e 1e-3` on all the proteins, with ids `genome|protein`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.timing import timed
from rig.verdict import verdict

import allkin
from allkin.families.settings import FamilySettings


def against_curated(project: Path, curated: Path, exact: int, f_score: float) -> bool:
    usual = FamilySettings()
    _, score = allkin.evaluate_families(
        curated, project, weight=usual.weight, inflation=usual.inflation
    )
    return verdict(
        "exact families and pair F-score",
        f"{score.exact} of {score.families}, {score.f_score:.3f}",
        f"at least {exact} and {f_score}",
        score.exact >= exact and score.f_score >= f_score,
    )


def beside_diamond(project: Path, table: Path, scratch: Path) -> bool:
    graph = scratch / "diamond.abc"
    with table.open() as hits, graph.open("w") as edges:
        for query, subject, *_, bits in map(str.split, hits):
            edges.write(f"{query}\t{subject}\t{bits}\n")
    command = ["mcl", graph, "--abc", "-I", "1.5", "-o", "-"]
    clusters = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    names = [genome.name for genome in allkin.Results(project).release.genomes]
    theirs = sum(
        sorted(label.split("|")[0] for label in line.split("\t")) == names
        for line in clusters.splitlines()
    )
    ours = (project / "results" / "single_copy_families.tsv").read_text().count("\n") - 1
    return verdict("single-copy families", ours, f"DIAMOND with mcl: {theirs}", ours >= theirs)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--project", type=Path, help="a finished default run of the data set")
    parser.add_argument("--exact", type=int, default=0)
    parser.add_argument("--f-score", type=float, default=0)
    parser.add_argument("--diamond", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = arguments.project or Path(scratch, "project")
        if not arguments.project:
            timed("run", arguments.data_set / "proteomes", "-o", project)
        if arguments.diamond:
            return beside_diamond(project, arguments.diamond, Path(scratch))
        curated = arguments.data_set / "families.tsv"
        return against_curated(project, curated, arguments.exact, arguments.f_score)


if __name__ == "__main__":
    sys.exit(not main())
