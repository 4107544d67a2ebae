"""Seeded fault runs with real processes, each of which must end with a clean run's bytes.

python benchmarks/faults.py PROTEOMES [--runs N] [--keep FOLDER]
"""

import argparse
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from harness.faults import fault_run, targets
from harness.trial import clean_run, in_batches
from rig.verdict import verdict


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path, help="a folder of gzipped proteomes")
    parser.add_argument("--runs", type=int, help="by default one for each fault and stage")
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--keep", type=Path, help="a new folder for the projects and their logs")
    options = parser.parse_args()
    data = options.proteomes.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        clean = clean_run(folder / "clean", data, in_batches(data, 12))
        batches, good = len(clean.events("batch")), 0
        options.runs = options.runs or len(targets(clean))
        plans = islice(enumerate(cycle(targets(clean))), options.seed, options.seed + options.runs)
        for seed, (fault, stage) in plans:
            try:
                fault_run(clean, fault, stage, seed, folder / str(seed))
                outcome, good = "hit; same bytes", good + 1
            except (AssertionError, TimeoutError) as error:
                outcome = f"FAILED: {error}"
            print(f"seed {seed:3} {fault:18} in {stage:26} {outcome}", flush=True)
    return verdict("batches", batches, "10 or more", batches >= 10) & verdict(
        "fault runs with the same bytes", f"{good} of {options.runs}", "all", good == options.runs
    )


if __name__ == "__main__":
    sys.exit(not main())
