"""allkin's MCL beside the program mcl, on the same graph and with one thread each.

python benchmarks/family_mcl.py PROJECT [--weight WEIGHT] [--inflation X ...]

mcl is timed on its own binary format, so that it does not pay for parsing text. `clustering` is
allkin's time for the same work; `command` is all of `allkin families`, from imports to tables.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from rig.timing import timed
from rig.verdict import verdict

from allkin.api.family_inputs import PairSource
from allkin.families.abc import writing_abc
from allkin.families.settings import FamilySettings
from allkin.families.update import cluster_graphs
from allkin.families.weights import weighted_graphs


def groups(labels: list[str], numbers: Iterable[int]) -> set[frozenset[str]]:
    members = defaultdict(list)
    for label, number in zip(labels, numbers, strict=True):
        members[number].append(label)
    return set(map(frozenset, members.values()))


def run_mcl(folder: Path, inflation: float) -> tuple[set[frozenset[str]], float]:
    command = ["mcl", "graph.mcx", "-use-tab", "graph.tab", "-I", str(inflation), "-o", "-"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return {frozenset(line.split("\t")) for line in output.splitlines()}, seconds


def compare(project: Path, weight: str, inflations: list[float], folder: Path) -> bool:
    source, settings = PairSource.of(project, (), (), None, 1, None), FamilySettings(weight)
    resources = source.resources(folder)
    with (
        source.open([settings], resources) as (listing, evidence),
        (folder / "graph.abc").open("w") as file,
    ):
        labels, weighted = listing.labels(), weighted_graphs(evidence, settings, resources)
        (graph,) = writing_abc(weighted, evidence, labels, file)
    load = "mcxload -abc graph.abc --stream-mirror --write-binary -o graph.mcx -write-tab graph.tab"
    subprocess.run(load.split(), cwd=folder, capture_output=True, check=True)
    components, component = graph.components(), np.arange(len(evidence.lengths))
    lowest = np.repeat(components.lowest, components.sizes)
    component[graph.ids[components.nodes]] = graph.ids[lowest]
    whole = groups(labels, component[listing.proteins["sequence"]])
    evidence = replace(evidence, is_complete=False)  # or fused genes would be parted after MCL
    cluster_graphs(evidence, [graph], [6], resources)  # loads the kernels

    met = []
    for inflation in inflations:
        theirs, seconds = run_mcl(folder, inflation)
        started = time.process_time()
        (families,) = cluster_graphs(evidence, [graph], [inflation], resources)
        clustering = time.process_time() - started
        ours = groups(labels, families.family)
        for what, clusters, bar in (("all", theirs, 0.995), ("split", theirs - whole, 0.98)):
            same = len(clusters & ours)
            what, figure = f"inflation {inflation}, {what}", f"{same} of {len(clusters)} identical"
            met.append(verdict(what, figure, f"{bar:.1%}", same >= bar * len(clusters)))
        # At exactly the project's own inflation, its clusters would be reused.
        options = "--weight", weight, "-I", inflation + 1e-6, "--threads", 1
        command = timed("families", project, "-o", folder / "out", *options).cpu_seconds
        figure = f"clustering {clustering:.2f}, command {command:.2f}"
        bar = f"clustering in half of mcl's {seconds:.2f}"
        met.append(verdict("CPU seconds", figure, bar, clustering <= seconds / 2))
    return all(met)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--weight", default=FamilySettings.weight)
    parser.add_argument("--inflation", type=float, nargs="+", default=[1.5, 3])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return compare(arguments.project, arguments.weight, arguments.inflation, Path(folder))


if __name__ == "__main__":
    sys.exit(not main())
