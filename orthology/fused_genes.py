"""Genes that are one protein in some genomes and several in others.

Two proteins of a genome are parts of a whole in another if each matches it over most of its own
length, side by side. The rarer form is taken to be the derived one: a fused gene, or a split one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate, expand, take
from allkin.orthology.result import FUSION, FUSION_KINDS
from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner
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


class GeneContent(NamedTuple):
    """Which genomes have which sequences and families."""

    lengths: NDArray[np.int64]  # by sequence, as are the next three
    family_of: NDArray[np.int32]
    home: NDArray[np.int32]  # the genome of its first copy
    copies: Adjacency
    genome_of: NDArray[np.int32]  # by protein
    keys: NDArray[np.int64]  # ascending: a family and, in the low half, a genome that has it
    longest: NDArray[np.int64]  # the length of its longest protein there

    @classmethod
    def of(cls, release: Release, family_of: NDArray[np.int32]) -> GeneContent:
        proteins, copies = release.proteins(), release.proteins_by_sequence
        genome_of = release.protein_table["genome"].copy()
        home = genome_of[copies.targets.take(copies.starts[:-1], mode="clip")]
        keys = release.family[proteins["id"]].astype(np.int64) << 32 | proteins["genome"]
        keys, places = np.unique(keys, return_inverse=True)
        longest = np.zeros(len(keys), np.int64)
        np.maximum.at(longest, places, release.lengths[proteins["sequence"]])
        return cls(release.lengths, family_of, home, copies, genome_of, keys, longest)

    def longest_in(self, families: NDArray, genomes: NDArray) -> NDArray[np.int64]:
        """0 where the genome lacks the family."""
        keys = families.astype(np.int64) << 32 | genomes
        places = self.keys[:-1].searchsorted(keys)
        return np.where(self.keys[places] == keys, self.longest[places], 0)

    def count_genomes(self, wholes: NDArray) -> NDArray[np.int64]:
        """Those that have a protein of each sequence's family and of about its length."""
        families, least = self.family_of[wholes], LONGEST_PART * self.lengths[wholes]
        start, stop = (self.keys >> 32).searchsorted((families, families + 1))
        runs, places = expand(start, stop - start)
        return np.bincount(runs[self.longest[places] >= least[runs]], minlength=len(families))


def parts_among(pairs: Pairs, content: GeneContent) -> NDArray[np.void]:
    """The PART rows of these pairs, whose `first` is the shorter.

    A part from another family counts if each genome has only one of the two forms. Otherwise it
    merely shares a domain with the whole.
    """
    own = content.lengths[pairs["first"]]
    covered = pairs["end1"] - pairs["start1"] + 1 >= PART_COVERAGE * own
    pairs = take(pairs, covered & (own <= LONGEST_PART * content.lengths[pairs["second"]]))
    family = content.family_of[pairs["first"]]
    lacking = content.longest_in(family, content.home[pairs["second"]]) == 0
    pairs = take(pairs, lacking | (family == content.family_of[pairs["second"]]))
    return pairs[["second", "first", "start2", "end2", "score"]].astype(PART)


def find_fusions(
    release: Release, content: Shared, parts: Spool, runner: Runner
) -> NDArray[np.void]:
    """FUSION rows, from the GeneContent and PART rows that are keyed by `whole`."""
    found = runner.map(
        Call(pieces_of_genes, rows, content, cost=len(rows)) for _, rows in parts.parts()
    )
    pieces = concatenate(found, _PIECE)
    pieces = pieces.take(np.lexsort((pieces["start"], pieces["gene"])))
    genes, gene_of = np.unique(pieces["gene"], return_inverse=True)
    wholes, whole_of, apart = np.unique(genes >> 32, return_inverse=True, return_counts=True)
    is_fused = (apart > content.value.count_genomes(wholes))[whole_of]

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


@task_function
def pieces_of_genes(parts: NDArray[np.void], content: GeneContent) -> NDArray[np.void]:
    places, proteins = content.copies.join(parts["part"])
    parts, genomes = parts.take(places), content.genome_of[proteins]
    wholes, family = parts["whole"], content.family_of[parts["whole"]]
    lacking = content.longest_in(family, genomes) < LONGEST_PART * content.lengths[wholes]
    possible = lacking | (family == content.family_of[parts["part"]])
    pieces = parts.astype(_PIECE)
    pieces["gene"], pieces["part"] = pieces["gene"] << 32 | genomes, proteins
    return _side_by_side(
        take(pieces, possible & (genomes != content.home[wholes])), content.lengths
    )


def _side_by_side(pieces: NDArray[np.void], lengths: NDArray[np.int64]) -> NDArray[np.void]:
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
    whole = (counts > 1) & (covered >= WHOLE_COVERAGE * lengths[genes >> 32])
    return take(pieces, whole[gene_of])
