"""Seeded flips, truncations and deletions in a small project of three releases.

python benchmarks/damage.py PROTEOMES [--trials 1000] [--proteins 40]

After each, `verify` must name the file. Then every release is read and a genome is added: each of
these must give the right result, or a refusal that names the file. The first proteins of four
related proteomes are used.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness.damage import DamageTrials
from rig.verdict import verdict

import allkin
from allkin.core import logs
from allkin.formats.fasta import write_fasta
from allkin.formats.inputs.genomes import read_genomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--proteins", type=int, default=40)
    arguments = parser.parse_args()
    logs.choose(log_json=False, quiet=True, debug=False)
    with tempfile.TemporaryDirectory() as scratch:
        folder, some, files = Path(scratch), slice(arguments.proteins), []
        for genome in read_genomes([arguments.proteomes])[:4]:
            files.append(folder / f"{genome.name}.faa")
            write_fasta(files[-1], genome.ids[some], genome.letters[some])
        project = folder / "project"
        allkin.run(files[:2], project, threads=1)
        allkin.run(files[2], project, threads=1)
        allkin.remove(project, files[0].stem, threads=1)
        trials, outcomes = DamageTrials(project, files[3], folder), Counter[str]()
        for seed in range(arguments.trials):
            try:
                outcomes.update(trials.run(seed))
            except Exception as error:
                print(f"seed {seed}: {error!r}")
                outcomes["failed"] += 1
    what = f"{arguments.trials:,} damaged projects"
    return not verdict(what, dict(outcomes), "none failed", not outcomes["failed"])


if __name__ == "__main__":
    sys.exit(main())
