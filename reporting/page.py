"""Puts the report together."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from allkin.core.wording import counted
from allkin.formats.fasta import GAPS, ODD_LETTERS
from allkin.orthology.result import Orthology
from allkin.query.catalog import Catalog
from allkin.reporting import charts, figures, findings
from allkin.reporting.comparison import Standing, TreeDistances, compare
from allkin.reporting.gene_content import GroupPresence
from allkin.reporting.sharing_map import shade
from allkin.reporting.tree_layout import lay_out
from allkin.reporting.wording import percent, short_labels
from allkin.store.audits import Audit
from allkin.store.pair_tally import PairTally
from allkin.store.release import Release

MOST_ROWS = 50  # of the tree and of the map: what fits on a printed page
_BRANCHES_LISTED = 8
_NOTES = {ODD_LETTERS: "With odd letters", GAPS: "With gaps removed"}


def write_report(catalog: Catalog, summary: dict[str, Any], path: Path, memory: int) -> None:
    release = catalog.release
    audit = Audit.load(release)
    content = _genome_sections(catalog) if release.genomes else {"findings": [], "chart": {}}
    content["findings"] += [findings.of_audit(audit)] if audit else []
    content["chart"] |= _pair_charts(release, audit)
    content["chart"] |= _cluster_charts(figures.ClusterCounts(release, memory))
    page = _template().render(
        content,
        project=release.folder.resolve().name,
        summary=summary,
        notes={
            k: title for k, title in _NOTES.items() if any(k in g.notes for g in release.genomes)
        },
        stages=release.manifest.total_stages,
        exhaustive_cells=figures.exhaustive_cells(release),
        audit=audit,
    )
    # A folder's name need not be valid UTF-8.
    path.write_bytes(page.encode(errors="replace"))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files(__package__) / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "commas": "{:,.0f}".format,
        "short": charts.short,
        "counted": counted,
        "percent": percent,
    }
    return environment.get_template("page.html")


def _genome_sections(catalog: Catalog) -> dict[str, Any]:
    """A release may lack its orthologs, or its families too. What needs them is left out."""
    release, orthology = catalog.release, catalog.orthology
    names = [genome.name for genome in release.genomes]
    families = GroupPresence(catalog.families) if catalog.families else None
    genes = GroupPresence(catalog.orthogroups) if catalog.orthogroups else families
    distances = TreeDistances(orthology.species_tree, names) if orthology else None
    standings, labels = compare(len(names), families, genes, distances), short_labels(names)
    odd = [genome for genome, standing in enumerate(standings) if standing.looks]

    found: list[findings.Finding] = []
    content = {"findings": found, "chart": {}, "standings": standings, "names": names}
    if families and genes:
        found += findings.of_groups(genes.groups)
        content |= {"chart": _group_charts(families, genes), "kind": genes.groups.kind}
    if orthology and distances and len(names) > 1:
        found += findings.of_tree(orthology)
        content["tree"] = _tree(orthology, distances.node, labels, standings)
    if families and len(names) > 1:
        found += findings.of_genomes(standings, families)
        if distances:
            shown = distances.spread(odd[: MOST_ROWS // 2], MOST_ROWS)
        else:
            shown = sorted([*dict.fromkeys([*odd, *range(len(names))])][:MOST_ROWS])
        cells, key = shade(families.sharing(shown))
        content["sharing"] = {"genomes": shown, "labels": labels, "cells": cells, "key": key}
    return content


def _tree(
    orthology: Orthology, leaves: np.ndarray, labels: list[str], standings: list[Standing]
) -> dict[str, Any]:
    tree, duplications = orthology.species_tree, orthology.duplications
    interest = np.zeros(len(tree.parent), np.int64)
    interest[leaves] = [bool(standing.looks) for standing in standings]
    nodes, width = lay_out(tree.parent, tree.length, MOST_ROWS, interest=interest)
    most = (-duplications).argsort(kind="stable")[:_BRANCHES_LISTED].tolist()
    return {
        "nodes": {node.id: node for node in nodes},
        "width": width,
        "names": tree.names,
        "labels": dict(zip(leaves.tolist(), labels, strict=True)),
        "looks": dict(zip(leaves.tolist(), (each.looks for each in standings), strict=True)),
        "support": tree.support.tolist(),
        "weak": findings.WEAK_SUPPORT,
        "duplications": duplications.tolist(),
        "branches": {n: findings.describe_branch(tree, n) for n in most if duplications[n]},
    }


def _group_charts(families: GroupPresence, genes: GroupPresence) -> dict[str, Markup]:
    numbers = range(1, len(genes.spectrum) + 1)
    pan, core = genes.pan_and_core()
    labels, counts = figures.doubling_histogram(families.groups.sizes)
    return {
        "pan_core": charts.lines(numbers, {"Pan-genome": pan, "Core": core}, "Genomes", "Genes"),
        "spectrum": charts.bars(
            [*map(str, numbers)],
            genes.spectrum,
            "Genomes that have the gene",
            "Genes (log scale)",
            log=True,
        ),
        "family_sizes": charts.bars(
            labels[1:], counts[1:], "Proteins in the family", "Families (log scale)", log=True
        ),
    }


def _pair_charts(release: Release, audit: Audit | None) -> dict[str, Markup]:
    pairs = PairTally.of(release)

    def histogram(edges: np.ndarray, counts: np.ndarray, x_title: str, y_title: str) -> Markup:
        labels = [f"{edge:.0f}" for edge in edges]
        labels[-1] += "+"
        return charts.bars(labels, counts, x_title, y_title, label_edges=True)

    scores = np.array([pair.score for pair in audit.missed] if audit else [])
    missed = np.bincount(pairs.score_bins(scores), minlength=len(pairs.scores))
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


def _size_chart(sizes: np.ndarray, x_title: str, y_title: str) -> Markup:
    labels, counts = figures.doubling_histogram(sizes)
    return charts.bars(labels, counts, x_title, f"{y_title} (log scale)", log=True)
