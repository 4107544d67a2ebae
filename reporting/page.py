"""Puts the report together."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from allkin.core.wording import counted
from allkin.formats.fasta import GAPS, ODD_LETTERS
from allkin.reporting import charts, figures
from allkin.store.audits import Audit
from allkin.store.release import Release

_HEAT_MAP_GENOMES = 80


def write_report(release: Release, summary: dict[str, Any], path: Path, memory: int) -> None:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"commas": "{:,.0f}".format, "short": charts.short, "counted": counted}
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    audit, presence = Audit.load(release), figures.Presence(release)
    page = template.render(
        project=release.folder.resolve().name,
        summary=summary,
        shared_proteins=presence.shared_proteins(),
        notes={ODD_LETTERS: "With odd letters", GAPS: "With gaps removed"},
        stages=figures.work_by_stage(release),
        exhaustive_cells=figures.exhaustive_cells(release),
        audit=audit,
        heat_map_genomes=_HEAT_MAP_GENOMES,
        chart=_pair_charts(release, audit)
        | _cluster_charts(figures.ClusterCounts(release, memory))
        | _family_charts(presence),
    )
    # A folder's name need not be valid UTF-8.
    path.write_bytes(page.encode(errors="replace"))


def _pair_charts(release: Release, audit: Audit | None) -> dict[str, Markup]:
    pairs = figures.PairHistograms(release)

    def histogram(edges: np.ndarray, counts: np.ndarray, x_title: str, y_title: str) -> Markup:
        labels = [f"{edge:.0f}" for edge in edges]
        labels[-1] += "+"
        return charts.bars(labels, counts, x_title, y_title, label_edges=True)

    missed = pairs.count_scores(np.array([pair.score for pair in audit.missed] if audit else []))
    return {
        "scores": histogram(pairs.score_edges, pairs.scores, "Score (log scale)", "Pairs"),
        "distances": histogram(pairs.distance_edges, pairs.distances, "Distance (PAM)", "Pairs"),
        "missed": histogram(pairs.score_edges, missed, "Score (log scale)", "Missed in the sample"),
    }


def _cluster_charts(clusters: figures.ClusterCounts) -> dict[str, Markup]:
    if not clusters.sizes.any():
        return {}
    sequences, founded = clusters.growth()
    return {
        "growth": charts.lines(sequences, {"": founded}, "Sequences processed", "Clusters"),
        "cluster_sizes": _size_chart(clusters.sizes, "Sequences in the cluster", "Clusters"),
        "overlap": _size_chart(clusters.per_sequence, "Clusters of the sequence", "Sequences"),
    }


def _family_charts(presence: figures.Presence) -> dict[str, Markup]:
    if not presence.release.genomes:
        return {}
    numbers = range(1, len(presence.spectrum) + 1)
    pan, core = presence.pan_and_core()
    curves = {"Pan-genome": pan, "Core genome": core}
    return {
        "family_sizes": _size_chart(presence.family_sizes, "Proteins in the family", "Families"),
        "spectrum": charts.bars(
            list(map(str, numbers)),
            presence.spectrum,
            "Genomes that have the family",
            "Families (log scale)",
            log=True,
        ),
        "pan_core": charts.lines(numbers, curves, "Genomes", "Families"),
        "sharing": charts.heat_map(*presence.sharing(_HEAT_MAP_GENOMES), "Sharing among genomes"),
    }


def _size_chart(sizes: np.ndarray, x_title: str, y_title: str) -> Markup:
    labels, counts = figures.doubling_histogram(sizes)
    return charts.bars(labels, counts, x_title, f"{y_title} (log scale)", log=True)
