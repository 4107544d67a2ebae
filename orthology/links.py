"""Links between families, which put a small family or a leftover protein in another's gene tree.

MCL can part one orthogroup, and leaves a divergent protein alone. A link only lets the gene tree
decide: what it joins can still end in different orthogroups.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import take
from allkin.orthology.trees import nearest_marked
from allkin.store.segments import Pairs

# The best pair of a family's `sequence` with another family's. `coverage` is that of the protein
# of which the alignment covers less.
LINK = np.dtype([("sequence", "<i4"), ("partner", "<i4"), ("score", "<f4"), ("coverage", "<f4")])

LEAST_COVERAGE = 0.5
MOST_GENOMES = 0.75  # a family that is in a greater share of them is taken to be whole


def best_links(links: NDArray[np.void], family_of: NDArray[np.integer]) -> NDArray[np.void]:
    """That of each family, in order of family."""
    families = family_of[links["sequence"]]
    best = np.zeros(families.max(initial=0) + 1, np.float32)
    np.maximum.at(best, families, links["score"])
    links = take(links, links["score"] == best[families])
    links = links.take(np.lexsort((links["partner"], links["sequence"])))
    return links.take(np.unique(family_of[links["sequence"]], return_index=True)[1])


def links_of(pairs: Pairs, lengths: NDArray[np.int64]) -> NDArray[np.void]:
    """Two for each pair."""
    first, second = pairs["first"], pairs["second"]
    links = np.empty((2, len(pairs)), LINK)
    links["sequence"], links["partner"] = (first, second), (second, first)
    links["score"] = pairs["score"]
    links["coverage"] = np.minimum(
        (pairs["end1"] - pairs["start1"] + 1) / lengths[first],
        (pairs["end2"] - pairs["start2"] + 1) / lengths[second],
    )
    return links.ravel()


def usable_links(
    links: NDArray[np.void], family_of: NDArray[np.integer], genome_counts: NDArray, genomes: int
) -> NDArray[np.void]:
    """Those from a family that lacks many genomes to one that has as many, over both proteins."""
    own, other = (genome_counts[family_of[links[end]]] for end in ("sequence", "partner"))
    wanting = (own <= MOST_GENOMES * genomes) & (own <= other)
    return take(links, wanting & (links["coverage"] >= LEAST_COVERAGE))


def linked_labels(links: NDArray[np.void], family_of: NDArray[np.integer]) -> NDArray[np.int64]:
    """For each sequence, the lowest number among the families that are linked with its own."""
    labels = np.arange(family_of.max(initial=0) + 1)
    ends = family_of[links["sequence"]], family_of[links["partner"]]
    while not np.array_equal(*(found := [labels[end] for end in ends])):
        np.minimum.at(labels, np.maximum(*found), np.minimum(*found))
        labels = nearest_marked(labels, labels == np.arange(len(labels)))
    return labels[family_of]
