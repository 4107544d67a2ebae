"""Scoring families against curated ones, as Gibbons et al. (2015) did."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.core.errors import AllkinError
from allkin.families.evidence import Evidence
from allkin.families.graph import AnyGraph
from allkin.families.listing import SEPARATOR, Listing
from allkin.families.resources import Resources
from allkin.families.settings import FamilySettings
from allkin.families.update import cluster_graphs
from allkin.families.weights import weighted_graphs
from allkin.store.text_tables import write_rows

log = structlog.get_logger()

BASELINE = "components"

# The family of each (genome, protein).
Curated = Mapping[tuple[str, str], str]


@dataclass(frozen=True)
class Score:
    """How one clustering agrees with the curated families. Other proteins are not counted.

    `sensitivity[k]` families have their members in k clusters, and `specificity[k]` clusters hold
    members of k families. As in the paper, these two leave out proteins that have no edge.
    """

    weight: str  # or BASELINE
    inflation: float | None
    families: int
    exact: int
    precision: float  # these three are of the pairs of proteins that share a family
    recall: float
    f_score: float
    sensitivity: list[int]
    specificity: list[int]


def evaluate(
    listing: Listing,
    evidence: Evidence,
    curated: Curated,
    choices: Sequence[FamilySettings],
    inflations: Sequence[float],
    resources: Resources,
) -> list[Score]:
    """The scores of the connected components, then of each weight at each inflation."""
    rows = _find(listing, curated)
    truth = np.unique(np.array(list(curated.values()), object), return_inverse=True)[1]
    sequences = evidence.nodes
    component = np.arange(len(evidence.lengths))

    def noting_components(graphs: Iterable[AnyGraph]) -> Iterator[AnyGraph]:
        for graph in graphs:
            components = graph.components()
            lowest = np.repeat(components.lowest, components.sizes)
            component[graph.ids[components.nodes]] = graph.ids[lowest]
            yield graph

    def score(labels: NDArray[np.integer], weight: str, inflation: float | None) -> Score:
        linked = np.bincount(component[sequences])[component[sequences]] > 1
        found = np.where(rows >= 0, labels[rows], labels.max() + 1 + np.arange(len(rows)))
        result = compare(truth, found, (rows >= 0) & linked[rows])
        return replace(result, weight=weight, inflation=inflation)

    scores = []
    for settings in choices:
        graphs = noting_components(weighted_graphs(evidence, settings, resources))
        results = cluster_graphs(evidence, graphs, inflations, resources)
        for inflation, families in zip(inflations, results, strict=True):
            scores.append(score(families.family, settings.weight, inflation))
    return [score(component[sequences], BASELINE, None), *scores]


def _find(listing: Listing, curated: Curated) -> NDArray[np.int64]:
    """The row of each curated protein, or -1."""
    known = {key: row for row, key in enumerate(listing.keys())}
    if listing.qualified:
        labelled = {label: row for row, label in enumerate(listing.names)}
        known = {
            key: labelled.get(SEPARATOR.join(key), labelled.get(key[1], -1)) for key in curated
        }
    rows = np.array([known.get(key, -1) for key in curated])
    if (rows < 0).all():
        genome, protein = next(iter(curated))
        raise AllkinError(
            f"None of the curated proteins was found, such as {protein!r} of genome {genome!r}."
        )
    if absent := int((rows < 0).sum()):
        log.warning("curated proteins that were not found count as singletons", proteins=absent)
    return rows


def compare(truth: NDArray[np.int64], found: NDArray[np.int64], linked: NDArray[np.bool_]) -> Score:
    """Compare two numberings of the same proteins. `truth` uses every number from 0."""
    keys = truth.astype(np.int64) << 32 | found
    cells, shared = np.unique(keys, return_counts=True)
    true_sizes, found_sizes = np.bincount(truth), np.bincount(found)
    whole = (shared == true_sizes[cells >> 32]) & (shared == found_sizes[cells & 0xFFFFFFFF])
    right, true, claimed = (int(n @ (n - 1)) for n in (shared, true_sizes, found_sizes))
    cells = np.unique(keys[linked])
    clusters = np.bincount(cells >> 32, minlength=len(true_sizes))
    families = np.unique(cells & 0xFFFFFFFF, return_counts=True)[1]
    return Score(
        weight="",
        inflation=None,
        families=len(true_sizes),
        exact=int(whole.sum()),
        precision=right / claimed if claimed else 1.0,
        recall=right / true if true else 1.0,
        f_score=2 * right / (true + claimed) if true + claimed else 1.0,
        sensitivity=np.bincount(clusters).tolist(),
        specificity=np.bincount(families).tolist(),
    )


def write_scores(scores: Sequence[Score], folder: Path) -> None:
    def setting(score: Score) -> tuple[str, str]:
        return score.weight, "" if score.inflation is None else f"{score.inflation:g}"

    write_rows(
        folder / "scores.tsv",
        ("weight", "inflation", "families", "exact", "precision", "recall", "f_score"),
        (
            (
                *setting(score),
                str(score.families),
                str(score.exact),
                *(f"{share:.4f}" for share in (score.precision, score.recall, score.f_score)),
            )
            for score in scores
        ),
    )
    write_rows(
        folder / "histograms.tsv",
        ("weight", "inflation", "measure", "parts", "count"),
        (
            (*setting(score), measure, str(parts), str(count))
            for score in scores
            for measure in ("sensitivity", "specificity")
            for parts, count in enumerate(getattr(score, measure))
            if count
        ),
    )
