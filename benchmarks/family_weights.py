"""The comparison of edge weights by Gibbons et al. (2015), on allkin's alignments, as one figure.

python benchmarks/family_weights.py WORK FIGURE DATA_SET...

Each DATA_SET has proteomes/ and the curated families.tsv. Projects and tables are kept in WORK, and
are reused. In the fragmented sets, a third of the genomes each have their proteins left whole, cut
in two and cut in three, at random places.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

import allkin
from allkin.families.evaluation import Score
from allkin.families.plots import TITLES, draw_curves


def scores_of(data_set: Path, work: Path, *, fragmented: bool) -> list[Score]:
    work = work / f"{data_set.name}{'-fragmented' if fragmented else ''}"
    if fragmented:
        if not (work / "input").exists():
            genomes = len(list((data_set / "proteomes").iterdir()))
            scheme, curated = ("123" * genomes)[:genomes], data_set / "families.tsv"
            allkin.fragment_proteomes(
                data_set / "proteomes", work / "input", scheme, curated=curated
            )
        data_set = work / "input"
    allkin.run(data_set / "proteomes", work / "project")
    inputs = data_set / "families.tsv", work / "project"
    allkin.evaluate_families(*inputs, work / "normalised", normalise=True)
    return allkin.evaluate_families(*inputs, work / "plain")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("figure", type=Path)
    parser.add_argument("data_sets", type=Path, nargs="+")
    arguments = parser.parse_args()
    cases = [(data_set, cut) for data_set in arguments.data_sets for cut in (False, True)]
    figure = Figure((3.1 * len(cases), 6), layout="constrained")
    grid = figure.subplots(2, len(cases), sharex=True)
    for column, (data_set, cut) in zip(grid.T, cases, strict=True):
        scores = scores_of(data_set, arguments.work, fragmented=cut)
        for axes, measure in zip(column, ("exact", "f_score"), strict=True):
            draw_curves(axes, scores, measure)
        state = "fragmented" if cut else "intact"
        column[0].set_title(f"{data_set.name}, {state} ({scores[0].families})")
        column[1].set_xlabel("Inflation")
    grid[0, 0].set_ylabel(TITLES["exact"])
    grid[1, 0].set_ylabel(TITLES["f_score"])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(arguments.figure, dpi=110)


if __name__ == "__main__":
    main()
