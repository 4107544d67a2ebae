"""How each genome stands among the others: its closest one, and whether it looks odd."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.orthology.species_tree import SpeciesTree
from allkin.orthology.trees import depths
from allkin.reporting.gene_content import GroupPresence
from allkin.reporting.wording import percent

FEWEST_GENOMES = 4  # of which one can stand out
FEWEST_MARKERS = 20
# A genome is odd if a figure is past its limit here, and also this many times the median genome's.
# Gene content drifts with time, so the limits grow with the distance to the closest genome.
OUTLIER_FACTOR = 3
STANDARD_ERRORS = 2
MOST_LACKING = 0.1
MOST_DOUBLED = 0.05
MOST_OWN = 0.1
DISTANT_FACTOR = 2
LEAST_DISTANT = 0.05  # closer genomes are strains, however alike the others are


class TreeDistances:
    """Along the species tree, between genomes by their place. Memory grows with the genomes."""

    def __init__(self, tree: SpeciesTree, genomes: list[str]) -> None:
        leaves = np.flatnonzero(tree.is_leaf)
        place = {name: k for k, name in enumerate(genomes)}
        self.order = np.array([place[tree.names[leaf]] for leaf in leaves.tolist()])
        self._row = self.order.argsort()
        self.node = leaves[self._row]
        depth = depths(tree.parent, np.nan_to_num(tree.length).clip(0))
        self._depth = depth[leaves]
        # In preorder, the node after a leaf is a child of that leaf's ancestor with the next leaf.
        self._forks = depth[tree.parent[leaves[:-1] + 1]]

    def from_genome(self, genome: int) -> NDArray[np.float64]:
        row, lowest = self._row[genome], np.minimum.accumulate
        before, after = lowest(self._forks[:row][::-1])[::-1], lowest(self._forks[row:])
        ancestors = np.concatenate((before, self._depth[row : row + 1], after))
        return (self._depth + self._depth[row] - 2 * ancestors).round(9)[self._row]

    def spread(self, first: list[int], count: int) -> list[int]:
        """These genomes, then each time the farthest from all so far, in the tree's order."""
        chosen: list[int] = []
        nearest = np.full(len(self.order), np.inf)
        while len(chosen) < min(count, len(nearest)):
            genome = first[len(chosen)] if len(chosen) < len(first) else int(nearest.argmax())
            chosen.append(genome)
            nearest = np.minimum(nearest, self.from_genome(genome))
            nearest[genome] = -1
        return sorted(chosen, key=self._row.__getitem__)


@dataclass
class Standing:
    """Shares go from 0 to 1. What cannot be told is None."""

    own: float | None = None  # of its proteins, in no family with another genome's
    lacking: float | None = None  # of the markers
    doubled: float | None = None
    closest: int | None = None
    distance: float | None = None  # to the closest
    looks: str = ""
    evidence: str = ""


def compare(
    count: int,
    families: GroupPresence | None,
    genes: GroupPresence | None,
    distances: TreeDistances | None,
) -> list[Standing]:
    """One for each genome."""
    standings = [Standing() for _ in range(count)]
    if count < 2 or not (families and genes):
        return standings
    own, middle = families.own_shares(), np.zeros(count)
    expected, lacking, doubled = genes.markers()
    for genome, standing in enumerate(standings):
        standing.own = own[genome]
        if count >= FEWEST_GENOMES and expected[genome] >= FEWEST_MARKERS:
            standing.lacking = lacking[genome] / expected[genome]
            standing.doubled = doubled[genome] / expected[genome]
        if distances:
            others = np.delete(distances.from_genome(genome), genome)
            closest, middle[genome] = int(others.argmin()), np.median(others)
            standing.closest, standing.distance = closest + (closest >= genome), others[closest]
    if count >= FEWEST_GENOMES:
        _judge(standings, expected, middle)
    return standings


def _judge(standings: list[Standing], markers: NDArray, middle: NDArray[np.float64]) -> None:
    """`middle` is each genome's median distance from the others."""
    nearest = np.array([each.distance or 0 for each in standings])

    def outliers(figure: str, limit: float, sample: ArrayLike = np.inf) -> NDArray[np.bool_]:
        """The figure is a share of `sample` things, and must be past its limit beyond chance."""
        values = np.array([getattr(each, figure) or 0 for each in standings])
        least = values - STANDARD_ERRORS * np.sqrt(values * (1 - values) / np.maximum(sample, 1))
        return least > np.maximum(limit * (1 + nearest), OUTLIER_FACTOR * np.median(values))

    usual = float(np.median(middle))
    distant = middle > max(DISTANT_FACTOR * usual, LEAST_DISTANT)
    incomplete = outliers("lacking", MOST_LACKING, markers)
    doubled = outliers("doubled", MOST_DOUBLED, markers)
    # A genome with no close relative has many proteins of its own anyway.
    foreign = outliers("own", MOST_OWN) & (nearest < LEAST_DISTANT)
    for genome, each in enumerate(standings):
        of_markers = f"of the {markers[genome]:,} genes that nearly all others have once"
        signs = {}
        if distant[genome]:  # which explains what it lacks
            signs["distant"] = (
                f"its median distance from the others is {middle[genome]:.2g}, "
                f"where {usual:.2g} is usual"
            )
        elif incomplete[genome]:
            signs["incomplete"] = f"it lacks {percent(each.lacking or 0)} {of_markers}"
        if doubled[genome]:
            signs["contaminated"] = (
                f"it has more copies of {percent(each.doubled or 0)} {of_markers}"
            )
        elif foreign[genome]:
            signs["contaminated"] = (
                f"{percent(each.own or 0)} of its proteins are in no other genome"
            )
        each.looks, each.evidence = " and ".join(signs), ", and ".join(signs.values())
