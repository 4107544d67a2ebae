"""Clusters that the user supplies."""

from dataclasses import dataclass
from pathlib import Path

from allkin.core.files import read_if_present, write_json

Protein = tuple[str, str]  # genome, id


@dataclass(frozen=True)
class CuratedCluster:
    """A cluster that exists before the search starts. A threshold of None is the method's own."""

    name: str
    representatives: tuple[Protein, ...]  # at least one
    members: tuple[Protein, ...] = ()  # the others; they belong whatever they score
    min_score: float | None = None  # against a representative, for another protein to join
    min_coverage: float | None = None  # the share of the representative that such a hit spans


def write_curation(path: Path, clusters: list[CuratedCluster]) -> None:
    write_json(path, {"clusters": [vars(cluster) for cluster in clusters]})


def read_curation(path: Path) -> list[CuratedCluster]:
    """Cluster k of the list is cluster k of the project."""
    clusters = read_if_present(path).get("clusters", [])
    for cluster in clusters:
        for group in ("representatives", "members"):
            cluster[group] = tuple(map(tuple, cluster[group]))
    return [CuratedCluster(**cluster) for cluster in clusters]
