"""A project fed one genome at a time, beside one run; then a genome removed and added again.

python benchmarks/incremental.py DATA_SET [--remove GENOME]

DATA_SET has proteomes/ and reference.npz. Times are the CPU time of whole `allkin` processes.
"""

import argparse
import gzip
import sys
import tempfile
from pathlib import Path

from rig.reference import recall
from rig.timing import timed
from rig.verdict import verdict

from allkin.formats.inputs.genomes import read_genomes
from allkin.store.release import Release


def allkin(*arguments: object) -> float:
    """Run a command, and return its CPU seconds."""
    return timed(*arguments, "--threads", 1).cpu_seconds


def rows(project: Path) -> set[str]:
    with gzip.open(project / "results" / "pairs.tsv.gz", "rt") as lines:
        return set(lines)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--remove", metavar="GENOME", help="by default the largest")
    options = parser.parse_args()
    proteomes = options.data_set / "proteomes"
    genomes = sorted(read_genomes([proteomes]), key=lambda genome: len(genome.ids))
    files = {genome.name: genome.source for genome in genomes}
    leaving = options.remove or genomes[-1].name

    def check_recall(what: str) -> bool:
        share = recall(Release.open(fed), options.data_set / "reference.npz")
        return verdict(f"recall {what}", f"{share:.3%}", "99.9% or more", share >= 0.999)

    with tempfile.TemporaryDirectory() as scratch:
        fed = Path(scratch, "fed")
        allkin("run", genomes[0].source, "-o", Path(scratch, "compiling"))
        at_once = allkin("run", proteomes, "-o", Path(scratch, "whole"))
        seconds, lost, before = 0.0, 0, set[str]()
        for file in files.values():
            step = allkin("run", file, "-o", fed)
            stages = Release.open(fed).manifest.stages
            cells = sum(figures.get("cells", 0) for figures in stages.values())
            print(
                f"     {Path(file).name}: {step:.2f} s, {cells / 1e9:.1f} billion cells", flush=True
            )
            seconds += step
            after = rows(fed)
            lost, before = lost + len(before - after), after
        ratio = f"{seconds / at_once:.2f} ({seconds:.1f} s, {at_once:.1f} s)"
        met = [
            check_recall("one genome at a time"),
            verdict("its CPU time over one run's", ratio, "2", seconds <= 2 * at_once),
            verdict("pairs lost from one release to the next", lost, "0", not lost),
        ]

        allkin("remove", fed, leaving)
        staying = {row for row in before if leaving not in row.split("\t")[0:3:2]}
        wrong = len(rows(fed) ^ staying)
        figure = f"{wrong} ({len(before) - len(staying):,} rows went)"
        met.append(verdict(f"wrong rows after removing {leaving}", figure, "0", not wrong))
        allkin("run", files[leaving], "-o", fed)
        met.append(check_recall(f"with {leaving} added again"))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
