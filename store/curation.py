"""Clusters that the user supplies."""

import json
from dataclasses import dataclass

Protein = tuple[str, str]  # genome, id


@dataclass(frozen=True)
class CuratedCluster:
    """A cluster that exists before the search starts. A threshold of None is the method's own."""

    name: str
    representatives: tuple[Protein, ...]  # at least one
    members: tuple[Protein, ...] = ()  # the others; they belong whatever they score
    min_score: float | None = None  # against a representative, for another protein to join
    min_coverage: float | None = None  # the share of the representative that such a hit spans


def encode_curation(clusters: list[CuratedCluster]) -> bytes:
    return json.dumps({"clusters": [vars(cluster) for cluster in clusters]}).encode()


def decode_curation(text: bytes) -> list[CuratedCluster]:
    """Cluster k of the list is cluster k of the project."""
    clusters = json.loads(text)["clusters"]
    for cluster in clusters:
        for group in ("representatives", "members"):
            cluster[group] = tuple(map(tuple, cluster[group]))
    return [CuratedCluster(**cluster) for cluster in clusters]
