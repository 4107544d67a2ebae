"""Plots of an evaluation. They need Matplotlib, from the extra `plots`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from allkin.families.evaluation import BASELINE, Score

# The paper's colours: blue for one part, redder for more.
PARTS = {"1": "#4575b4", "2": "#fee090", "3": "#fdae61", "4": "#f46d43", "5 or more": "#a50026"}
TITLES = {
    "exact": "Exact families",
    "f_score": "Pair F-score",
    "sensitivity": "Sensitivity: families,\nby the clusters that they lie in",
    "specificity": "Specificity: clusters,\nby the families that they hold",
}


def _by_weight(scores: Sequence[Score]) -> tuple[Score, dict[str, list[Score]]]:
    series = {s.weight: [other for other in scores if other.weight == s.weight] for s in scores}
    return series.pop(BASELINE)[0], series


def draw_curves(axes: Axes, scores: Sequence[Score], measure: str) -> None:
    """One line for each weight, of `exact` or `f_score` over the inflations."""
    baseline, series = _by_weight(scores)
    for weight, points in series.items():
        inflations = np.array([point.inflation for point in points])
        axes.plot(inflations, [getattr(point, measure) for point in points], ".-", label=weight)
    axes.axhline(getattr(baseline, measure), color="grey", linestyle="--", label=BASELINE)
    axes.grid(alpha=0.3)


def _draw_histograms(axes: Axes, scores: Sequence[Score], measure: str) -> None:
    below = np.zeros(len(scores))
    for parts, (label, colour) in enumerate(PARTS.items(), 1):
        stop = parts + 1 if parts < len(PARTS) else None
        counts = [sum(getattr(score, measure)[parts:stop]) for score in scores]
        axes.bar(range(len(scores)), counts, 1, bottom=below, color=colour, label=label)
        below += counts
    axes.axhline(scores[0].families, color="black", linestyle=":")
    ticks = range(0, len(scores), -(-len(scores) // 6))
    axes.set_xticks(
        ticks, [f"{scores[k].inflation:g}" if scores[k].inflation else "" for k in ticks]
    )


def write_plots(scores: Sequence[Score], folder: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2), ("exact", "f_score"), strict=True):
        draw_curves(axes, scores, measure)
        axes.set(xlabel="Inflation", ylabel=TITLES[measure])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(folder / "scores.png", dpi=150)

    baseline, series = _by_weight(scores)
    series = {BASELINE: [baseline], **series}
    figure = Figure((3 + 2.4 * len(series), 6), layout="constrained")
    widths = [1, *[4] * (len(series) - 1)]
    grid = figure.subplots(2, len(series), sharey="row", width_ratios=widths)
    for row, measure in zip(grid, ("sensitivity", "specificity"), strict=True):
        row[0].set_ylabel(TITLES[measure])
        for axes, (weight, points) in zip(row, series.items(), strict=True):
            _draw_histograms(axes, points, measure)
            axes.set(title=weight, xlabel="" if weight == BASELINE else "Inflation")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(folder / "histograms.png", dpi=150)
