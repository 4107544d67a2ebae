"""Genes that are one protein in some genomes and several in others.

Two proteins of a genome are parts of a whole in another if each matches it over most of its own
length, side by side. The rarer form is taken to be the derived one: a fused gene, or a split one.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import concatenate, expand, take
from allkin.orthology.result import FUSION, FUSION_KINDS
from allkin.store.release import Release
from allkin.store.segments import Pairs
from allkin.store.spool import Spool

# The sequence `part` matches the residues `start` to `end` of the sequence `whole`.
PART = np.dtype(
    [("whole", "<i4"), ("part", "<i4"), ("start", "<i4"), ("end", "<i4"), ("score", "<f4")]
)
# The same for a protein `part`. A `gene` is the whole's sequence and, in its low half, a genome.
_PIECE = np.dtype(
    [("gene", "<i8"), ("part", "<i4"), ("start", "<i4"), ("end", "<i4"), ("score", "<f4")]
)

PART_COVERAGE = 0.6  # of a part by its alignment
WHOLE_COVERAGE = 0.6  # of the whole by all its parts
LONGEST_PART = 0.9  # of the whole's length
MOST_OVERLAP = 0.25  # of the shorter of two neighbouring parts

_FUSED, _SPLIT = map(FUSION_KINDS.index, ("fused", "split"))


def parts_among(pairs: Pairs, lengths: NDArray[np.int64]) -> NDArray[np.void]:
    """The PART rows of these pairs, whose `first` is the shorter."""
    own = lengths[pairs["first"]]
    covered = pairs["end1"] - pairs["start1"] + 1 >= PART_COVERAGE * own
    pairs = take(pairs, covered & (own <= LONGEST_PART * lengths[pairs["second"]]))
    parts = np.empty(len(pairs), PART)
    parts[...] = pairs[["second", "first", "start2", "end2", "score"]]
    return parts


def find_fusions(
    release: Release, family_of: NDArray[np.integer], parts: Spool
) -> NDArray[np.void]:
    """FUSION rows, from PART rows that are keyed by `whole`."""
    longest = _Longest(release)
    found = (
        _side_by_side(release, _pieces(release, longest, family_of, rows))
        for _, rows in parts.parts()
    )
    pieces = concatenate(found, _PIECE)
    pieces = pieces.take(np.lexsort((pieces["start"], pieces["gene"])))
    genes, gene_of = np.unique(pieces["gene"], return_inverse=True)
    wholes, whole_of, apart = np.unique(genes >> 32, return_inverse=True, return_counts=True)
    together = longest.count_genomes(family_of[wholes], LONGEST_PART * release.lengths[wholes])
    is_fused = (apart > together)[whole_of]

    # A fused gene is listed with its best parts, and a split one with its best whole.
    ranks = (-np.bincount(gene_of, pieces["score"])).argsort(kind="stable").argsort()[gene_of]
    rivals = np.where(is_fused[gene_of], -1 - whole_of[gene_of], pieces["part"])
    best = np.full(len(release.protein_table) + len(wholes), len(genes))
    np.minimum.at(best, rivals, ranks)
    listed = np.bincount(gene_of, best[rivals] < ranks)[gene_of] == 0
    pieces, is_fused = pieces[listed], is_fused[gene_of[listed]]

    places, copies = release.proteins_by_sequence.join(pieces["gene"] >> 32)
    wanted = is_fused[places] | (np.diff(places, prepend=-1) > 0)
    places, rows = places[wanted], np.empty(wanted.sum(), FUSION)
    rows["kind"], rows["whole"] = np.where(is_fused[places], _FUSED, _SPLIT), copies[wanted]
    rows[["part", "start", "end"]] = pieces[["part", "start", "end"]][places]
    return rows.take(np.lexsort((places, release.protein_ranks[rows["whole"]], rows["kind"])))


class _Longest:
    """The length of each family's longest protein in each genome."""

    def __init__(self, release: Release) -> None:
        proteins = release.proteins()
        keys = release.family[proteins["id"]].astype(np.int64) << 32 | proteins["genome"]
        self._keys, places = np.unique(keys, return_inverse=True)
        self._lengths = np.zeros(len(self._keys), np.int64)
        np.maximum.at(self._lengths, places, release.lengths[proteins["sequence"]])

    def length(self, families: NDArray, genomes: NDArray) -> NDArray[np.int64]:
        """0 where the genome lacks the family."""
        keys = families.astype(np.int64) << 32 | genomes
        places = self._keys[:-1].searchsorted(keys)
        return np.where(self._keys[places] == keys, self._lengths[places], 0)

    def count_genomes(self, families: NDArray, least: NDArray) -> NDArray[np.int64]:
        start, stop = (self._keys >> 32).searchsorted((families, families + 1))
        runs, places = expand(start, stop - start)
        return np.bincount(runs[self._lengths[places] >= least[runs]], minlength=len(families))


def _pieces(
    release: Release, longest: _Longest, family_of: NDArray[np.integer], parts: NDArray[np.void]
) -> NDArray[np.void]:
    """A part from another family counts if each genome has only one of the two forms. Otherwise it
    merely shares a domain with the whole.
    """
    copies, genome_of = release.proteins_by_sequence, release.protein_table["genome"]
    family, part_family = family_of[parts["whole"]], family_of[parts["part"]]
    home = genome_of[copies.targets[copies.starts[parts["whole"]]]]
    others = np.flatnonzero(family != part_family)
    possible = np.ones(len(parts), bool)
    possible[others] = longest.length(part_family[others], home[others]) == 0
    parts, family, part_family, home = (
        take(a, possible) for a in (parts, family, part_family, home)
    )

    places, proteins = copies.join(parts["part"])
    genomes, wholes = genome_of[proteins], parts["whole"][places]
    lacking = longest.length(family[places], genomes) < LONGEST_PART * release.lengths[wholes]
    pieces = np.empty(len(places), _PIECE)
    pieces["gene"], pieces["part"] = wholes.astype(np.int64) << 32 | genomes, proteins
    for column in ("start", "end", "score"):
        pieces[column] = parts[column][places]
    return take(pieces, (genomes != home[places]) & (lacking | (family == part_family)[places]))


def _side_by_side(release: Release, pieces: NDArray[np.void]) -> NDArray[np.void]:
    """Each gene's best pieces that do not overlap, if they are several and make most of it."""
    pieces = pieces.take(np.lexsort((pieces["part"], -pieces["score"], pieces["gene"])))
    rounds = []
    while len(pieces):
        is_best = np.diff(pieces["gene"], prepend=-1) > 0
        rounds.append(take(pieces, is_best))
        best = rounds[-1].take(is_best.cumsum() - 1)
        overlap = np.minimum(pieces["end"], best["end"]) - np.maximum(
            pieces["start"], best["start"]
        )
        shorter = np.minimum(pieces["end"] - pieces["start"], best["end"] - best["start"])
        pieces = take(pieces, overlap < MOST_OVERLAP * shorter)
    pieces = concatenate(rounds, _PIECE)
    genes, gene_of, counts = np.unique(pieces["gene"], return_inverse=True, return_counts=True)
    covered = np.bincount(gene_of, pieces["end"] - pieces["start"] + 1)
    whole = (counts > 1) & (covered >= WHOLE_COVERAGE * release.lengths[genes >> 32])
    return take(pieces, whole[gene_of])
