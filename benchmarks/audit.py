"""Whether the audit's interval holds the true recall, how wide it is, and what it costs.

python benchmarks/audit.py DATA_SET [--width POINTS] [--project DIR --run-seconds CPU]

DATA_SET has proteomes/ and reference.npz, the pairs of an exhaustive comparison. The seeded samples
look their misses up there. One real audit then shows that aligning finds the same.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rig.reference import wanted_pairs
from rig.timing import compile_kernels, timed
from rig.verdict import verdict

from allkin.align.aligner import Aligner
from allkin.align.pairs import PAIR
from allkin.api.audit.sampling import draw_sample, estimate_recall
from allkin.api.audit.search import pair_keys
from allkin.store.protein_pairs import count_protein_pairs
from allkin.store.release import Release


def missed_pairs(
    release: Release, reference_path: Path, wanted: Any
) -> tuple[NDArray[np.void], float]:
    """Those of the reference's `wanted` pairs that the release lacks, and its true recall."""
    reference = np.load(reference_path)
    assert reference["every"] == 1, "the reference is only a sample"
    # The reference numbers proteins through the files in order of name.
    genomes = sorted(release.genomes, key=lambda genome: Path(genome.source).name)
    sequence = np.concatenate([release.protein_table["sequence"][g.proteins] for g in genomes])
    expected = pair_keys(sequence[reference["first"]], sequence[reference["second"]])
    expected = expected[wanted]
    found = [pair_keys(p["first"], p["second"])[p["kept"]] for p in release.scan_pairs()]
    lacking = ~np.isin(expected, np.concatenate(found))
    keys = np.unique(expected[lacking])
    missed = np.zeros(len(keys), PAIR)
    missed["first"], missed["second"] = divmod(keys, 1 << 32)
    return missed, 1 - lacking.mean()


def check(arguments: argparse.Namespace, project: Path, run_seconds: float) -> bool:
    release = Release.open(project)
    reference = arguments.data_set / "reference.npz"
    missed, truth = missed_pairs(release, reference, wanted_pairs(release, reference))
    found = count_protein_pairs(release)["pairs"]

    def missed_by(ids: NDArray[np.int64]) -> NDArray[np.void]:
        return missed[np.isin(missed["first"], ids) | np.isin(missed["second"], ids)]

    samples = [draw_sample(release.lengths, release.copy_counts, k) for k in range(arguments.seeds)]
    estimates = [estimate_recall(s, found, missed_by(s.sequences), missed_by) for s in samples]
    _, low, high = np.array(estimates).T
    held, widths = int(((low <= truth) & (truth <= high)).sum()), 100 * (high - low)
    met = [
        verdict(
            f"intervals that hold the true recall of {truth:.3%}",
            f"{held} of {len(samples)}",
            "at least 90%",
            held >= 0.9 * len(samples),
        ),
        verdict(
            "widest interval, in points",
            f"{widths.max():.3f} (median {np.median(widths):.3f})",
            f"at most {arguments.width}",
            widths.max() <= arguments.width,
        ),
    ]
    audit = timed("audit", project, "--json", "--threads", 1)
    # The reference's flags are from an earlier test of bias. The audit applies the project's own.
    lacking, _ = missed_pairs(release, reference, slice(None))
    ends = np.array([lacking["first"], lacking["second"]])
    ends = ends[:, np.isin(ends, samples[0].sequences).any(axis=0)]
    aligner = Aligner(release.scoring, release.settings.rule, exact=True)
    expected = int(aligner.align(release.sequences(), *ends).pairs["kept"].sum())
    seen = len(json.loads(audit.output)["missed"])
    met.append(verdict("misses that the real audit finds", seen, expected, seen == expected))
    cost = f"{audit.cpu_seconds:.1f}", f"the run's {run_seconds:.1f}"
    met.append(verdict("its CPU seconds", *cost, audit.cpu_seconds <= run_seconds))
    return all(met)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--width", type=float, default=100, help="the bar, in points")
    parser.add_argument("--project", type=Path, help="a finished run of the data set")
    parser.add_argument("--run-seconds", type=float, help="its CPU time")
    arguments = parser.parse_args()
    compile_kernels()
    if arguments.project and arguments.run_seconds:
        return check(arguments, arguments.project, arguments.run_seconds)
    with tempfile.TemporaryDirectory() as folder:
        run = timed(
            "run", arguments.data_set / "proteomes", "-o", folder, "--threads", 1, "--all-isoforms"
        )
        return check(arguments, Path(folder), run.cpu_seconds)


if __name__ == "__main__":
    sys.exit(not main())
