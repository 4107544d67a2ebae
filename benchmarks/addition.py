"""What one more genome costs a large project.

python benchmarks/addition.py PROJECT PROTEOME [--memory 2G] [--seconds 20]

The project has the proteome's genome. In a copy it is removed, and then added again.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from rig.timing import compile_kernels, timed
from rig.verdict import verdict

from allkin.formats.inputs.genomes import read_genomes
from allkin.store.release import Release


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("proteome", type=Path)
    parser.add_argument("--memory", default="2G")
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    (genome,), limits = (
        read_genomes([options.proteome]),
        ("--threads", 1, "--memory", options.memory),
    )
    compile_kernels()
    with tempfile.TemporaryDirectory(dir=options.project.absolute().parent) as scratch:
        project = shutil.copytree(options.project, Path(scratch, "copy"))
        removal = timed("remove", project, genome.name, *limits)
        print(f"     removing {genome.name}: {removal.cpu_seconds:.1f} s of CPU")
        seconds = timed("run", options.proteome, "-o", project, *limits).cpu_seconds
        for stage, figures in Release.open(project).manifest.stages.items():
            print(f"     {stage}: {figures['seconds']:.1f} s of wall time")
    met = seconds <= options.seconds
    return verdict("CPU s of adding it", f"{seconds:.1f}", f"{options.seconds:g}", met)


if __name__ == "__main__":
    sys.exit(not main())
