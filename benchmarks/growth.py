"""How time and memory grow with diverse genomes, and with strains of one species.

uv run python benchmarks/growth.py WORK FIGURE --diverse PROTEOMES... --strains PROTEOMES

The diverse genomes are taken in a seeded order. Each simulated strain descends from an earlier one,
with substitutions, 1% of its genes lost, and as many gained from the diverse genomes. WORK keeps
each run's figures, which later calls reuse.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rig.simulation import Evolution, Protein, proteins_of, write_genomes
from rig.timing import compile_kernels, timed

from allkin.formats.inputs import read_genomes
from allkin.store.release import Release

STRAIN_STEP = 0.02  # PAM from parent to child
STAGES = ("assign", "look_back", "pair", "extend", "families")


def strains(founders: list[list[Protein]], donors: list[Protein], count: int) -> Iterator[list]:
    evolution, family = Evolution(0), list(founders)
    while len(family) < count:
        parent = family[evolution.random.integers(len(family))]
        staying = [protein for protein in parent if evolution.random.random() > 0.01]
        gained = evolution.random.integers(len(donors), size=len(parent) - len(staying))
        family.append([*evolution.mutate(staying, STRAIN_STEP), *(donors[k] for k in gained)])
    yield from family[:count]


def measure(record: Path, genomes: Iterator[list[Protein]]) -> dict[str, float]:
    if not record.exists():
        with tempfile.TemporaryDirectory(dir=record.parent) as scratch:
            folder, project = write_genomes(Path(scratch, "in"), genomes), Path(scratch, "out")
            cost = timed("run", folder, "-o", project, "--threads", 1)
            release = Release.open(project)
            # On one thread, a stage's share of the wall time is its share of the CPU time.
            busy = cost.cpu_seconds / cost.wall_seconds
            figures = {name: busy * release.manifest.stages[name]["seconds"] for name in STAGES}
            figures |= {
                "total": cost.cpu_seconds,
                "gigabytes": cost.peak_bytes / 1e9,
                "residues": int(release.lengths.sum()),
                "stored_pairs": release.manifest.rows["pairs"],
            }
        record.write_text(json.dumps(figures))
    print(record.stem, record.read_text(), flush=True)
    return json.loads(record.read_text())


def draw(series: dict[str, dict[int, dict[str, float]]], path: Path) -> None:
    figure = Figure(figsize=(9, 6), layout="constrained")
    columns = figure.subplots(2, len(series), sharex="col", height_ratios=(2, 1)).T
    for (title, runs), (time, memory) in zip(series.items(), columns, strict=True):
        for name in ("total", *STAGES):
            seconds = [run[name] for run in runs.values()]
            time.loglog(
                list(runs), seconds, "o-", label=name, color="k" if name == "total" else None
            )
        time.set(title=title, ylabel="CPU seconds", ylim=(0.05, None))
        memory.plot(list(runs), [run["gigabytes"] for run in runs.values()], "ko-")
        memory.set(xlabel="genomes", ylabel="peak memory, GB", ylim=(0, None))
        memory.set_xticks(list(runs), list(map(str, runs)))
        memory.minorticks_off()
    columns[0][0].legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("figure", type=Path)
    parser.add_argument("--diverse", type=Path, nargs="+", required=True)
    parser.add_argument("--strains", type=Path, required=True)
    parser.add_argument("--diverse-counts", type=int, nargs="+", default=[4, 8, 16, 32, 66])
    parser.add_argument("--strain-counts", type=int, nargs="+", default=[60, 250, 1000])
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


if __name__ == "__main__":
    main()
