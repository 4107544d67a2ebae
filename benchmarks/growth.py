"""How time and memory grow with diverse genomes, and with strains of one species.

python benchmarks/growth.py WORK FIGURE --diverse PROTEOMES... --strains PROTEOMES

The diverse genomes are taken in a seeded order. Each simulated strain descends from an earlier one,
with substitutions, 1% of its genes lost, and as many gained from the diverse genomes. WORK keeps
each run's figures, which later calls reuse. Runs have one thread and `--memory 1G`.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from rig.simulation import Evolution, Protein, proteins_of, write_genomes
from rig.stages import stage_costs
from rig.timing import compile_kernels
from rig.verdict import verdict

from allkin.formats.inputs.genomes import read_genomes
from allkin.store.release import Release

STRAIN_STEP = 0.02  # PAM from parent to child
STAGES = ("read", "assign", "look_back", "pair", "extend", "families", "orthologs", "results")


def strains(founders: list[list[Protein]], donors: list[Protein], count: int) -> Iterator[list]:
    evolution, family = Evolution(0), list(founders)
    while len(family) < count:
        parent = family[evolution.random.integers(len(family))]
        staying = [protein for protein in parent if evolution.random.random() > 0.01]
        gained = evolution.random.integers(len(donors), size=len(parent) - len(staying))
        family.append([*evolution.mutate(staying, STRAIN_STEP), *(donors[k] for k in gained)])
    yield from family[:count]


def measure(record: Path, genomes: Iterator[list[Protein]]) -> dict[str, Any]:
    if not record.exists():
        with tempfile.TemporaryDirectory(dir=record.parent) as scratch:
            folder, project = write_genomes(Path(scratch, "in"), genomes), Path(scratch, "out")
            stages = stage_costs("run", folder, "-o", project, "--threads", 1, "--memory", "1G")
            release = Release.open(project)
            figures = {
                "stages": stages,
                "work": release.manifest.stages,
                "residues": int(release.lengths.sum()),
                "stored_pairs": release.pair_count,
                "store_bytes": sum(f.stat().st_size for f in release.layout.store.rglob("*")),
            }
        record.write_text(json.dumps(figures))
    figures = json.loads(record.read_text())
    costs = figures["stages"].values()
    print(
        f"{record.stem}: {sum(cost['cpu_seconds'] for cost in costs):.0f} s, "
        f"{max(cost['gigabytes'] for cost in costs):.2f} GB, {figures['residues']:,} residues, "
        f"{figures['stored_pairs']:,} stored pairs, {figures['store_bytes'] / 1e9:.2f} GB stored",
        flush=True,
    )
    return figures


def draw(series: dict[str, dict[int, dict[str, Any]]], path: Path) -> None:
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    columns = figure.subplots(2, len(series), sharex="col", sharey="row", height_ratios=(3, 2)).T
    for (title, runs), (time, memory) in zip(series.items(), columns, strict=True):
        stages = [run["stages"] for run in runs.values()]
        totals = [sum(cost["cpu_seconds"] for cost in costs.values()) for costs in stages]
        time.loglog(list(runs), totals, "ko-", label="total")
        for name in STAGES:
            time.loglog(list(runs), [run[name]["cpu_seconds"] for run in stages], ".-", label=name)
            memory.plot(list(runs), [run[name]["gigabytes"] for run in stages], ".-")
        time.set(title=title, ylabel="CPU seconds")
        memory.set(xlabel="genomes", ylabel="peak memory, GB")
        memory.set_xticks(list(runs), list(map(str, runs)))
        memory.minorticks_off()
    columns[0][0].set_ylim(0.03, None)
    columns[0][1].set_ylim(0, None)
    figure.legend(*columns[0][0].get_legend_handles_labels(), loc="outside right", frameon=False)
    figure.savefig(path, dpi=100)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("figure", type=Path)
    parser.add_argument("--diverse", type=Path, nargs="+", required=True)
    parser.add_argument("--strains", type=Path, required=True)
    parser.add_argument("--diverse-counts", type=int, nargs="+", default=[4, 8, 16, 32, 66])
    parser.add_argument("--strain-counts", type=int, nargs="+", default=[60, 125, 250, 500, 1000])
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    diverse, founders = (
        [proteins_of(genome.letters) for genome in read_genomes(paths)]
        for paths in (options.diverse, [options.strains])
    )
    order = np.random.default_rng(0).permutation(len(diverse))
    donors = [protein for genome in diverse for protein in genome]
    compile_kernels()
    series = {
        "Diverse genomes": {
            count: measure(
                options.work / f"diverse-{count}.json", (diverse[k] for k in order[:count])
            )
            for count in options.diverse_counts
        },
        "Strains of one species": {
            count: measure(options.work / f"strains-{count}.json", strains(founders, donors, count))
            for count in options.strain_counts
        },
    }
    draw(series, options.figure)
    runs = [run for runs in series.values() for run in runs.values()]
    peak = max(cost["gigabytes"] for run in runs for cost in run["stages"].values())
    return verdict("peak memory of any stage", f"{peak:.2f} GB", "1 GiB", peak * 1e9 <= 2**30)


if __name__ == "__main__":
    sys.exit(not main())
