"""Clusters that the user supplies."""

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
