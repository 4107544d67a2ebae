"""Genes that are one protein in some genomes and several in others.

Two proteins of a genome are parts of a whole in another if each matches it over most of its own
length, side by side. The rarer form is taken to be the derived one: a fused gene, or a split one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate, take
from allkin.core.jit import helper, kernel
from allkin.core.scatter import scatter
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
# What a genome has of the whole in hand. `has_whole` counts the wholes up to the last that it has.
_GENOME = np.dtype([(name, "<i8") for name in ("has_whole", "pieces", "pieces_end", "covered")])

PART_COVERAGE = 0.6  # of a part by its alignment
WHOLE_COVERAGE = 0.6  # of the whole by all its parts
LONGEST_PART = 0.9  # of the whole's length
MOST_OVERLAP = 0.25  # of the shorter of two neighbouring parts

_FUSED, _SPLIT = map(FUSION_KINDS.index, ("fused", "split"))


class GeneContent(NamedTuple):
    """Which genomes have which sequences and families. An exemplar stands for its variants."""

    lengths: NDArray[np.int64]  # by sequence, as are the next three
    family_of: NDArray[np.int32]  # 0 for all but live exemplars
    home: NDArray[np.int32]  # the genome of its first copy
    copies: Adjacency
    genome_of: NDArray[np.int32]  # by protein
    genomes: Adjacency  # by family, ascending
    longest: NDArray[np.int32]  # the length of the family's longest protein in each of those

    @classmethod
    def of(cls, release: Release, family_of: NDArray[np.int32], exemplars: NDArray) -> GeneContent:
        proteins, genome_of = release.proteins(), release.protein_table["genome"].copy()
        copies = _grouped(exemplars[proteins["sequence"]], proteins["id"], len(exemplars))
        home = genome_of[copies.targets.take(copies.starts[:-1], mode="clip")]
        families = release.family[proteins["id"]]
        members = _grouped(families, proteins["id"], families.max() + 1)
        lengths = release.lengths[release.protein_table["sequence"]]
        starts, genomes, longest = _longest_members(members, genome_of, lengths)
        family_of = np.where(copies.degrees > 0, family_of, 0)
        return cls(
            release.lengths, family_of, home, copies, genome_of, Adjacency(starts, genomes), longest
        )


def _grouped(keys: NDArray[np.int32], proteins: NDArray[np.int32], count: int) -> Adjacency:
    columns = keys, proteins.copy()
    return Adjacency.gather(lambda: [columns], count, place=scatter)


@kernel
def _longest_members(members: Adjacency, genome_of: Any, lengths: Any) -> tuple[Any, Any, Any]:
    """Genomes ascend with the ids of their proteins."""
    starts, count = np.zeros(len(members.starts), np.int64), 0
    genomes, longest = np.empty(len(lengths), np.int32), np.zeros(len(lengths), np.int32)
    for family in range(len(starts) - 1):
        for protein in members.targets[members.starts[family] : members.starts[family + 1]]:
            if count == starts[family] or genomes[count - 1] != genome_of[protein]:
                genomes[count], count = genome_of[protein], count + 1
            longest[count - 1] = max(longest[count - 1], lengths[protein])
        starts[family + 1] = count
    return starts, genomes[:count], longest[:count]


@kernel
def _are_absent(lists: Adjacency, families: Any, genomes: Any) -> Any:
    absent = np.empty(len(families), np.bool_)
    for k, family in enumerate(families):
        low, high = lists.starts[family], lists.starts[family + 1]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if lists.targets[middle] <= genomes[k] else (low, middle)
        absent[k] = lists.targets[low] != genomes[k]
    return absent


@kernel
def _count_genomes(content: GeneContent, wholes: Any) -> Any:
    """Those that have a protein of each sequence's family and of about its length."""
    counts, starts = np.zeros(len(wholes), np.int64), content.genomes.starts
    for k, whole in enumerate(wholes):
        family, least = content.family_of[whole], LONGEST_PART * content.lengths[whole]
        for length in content.longest[starts[family] : starts[family + 1]]:
            counts[k] += length >= least
    return counts


def parts_among(pairs: Pairs, content: GeneContent) -> NDArray[np.void]:
    """The PART rows of these pairs, whose `first` is the shorter.

    A part from another family counts if each genome has only one of the two forms. Otherwise it
    merely shares a domain with the whole.
    """
    own = content.lengths[pairs["first"]]
    covered = pairs["end1"] - pairs["start1"] + 1 >= PART_COVERAGE * own
    pairs = take(pairs, covered & (own <= LONGEST_PART * content.lengths[pairs["second"]]))
    family = content.family_of[pairs["first"]]
    lacking = _are_absent(content.genomes, family, content.home[pairs["second"]])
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
    is_fused = (apart > _count_genomes(content.value, wholes))[whole_of]

    # A fused gene is listed with its best parts, and a split one with its best whole.
    ranks = (-np.bincount(gene_of, pieces["score"])).argsort(kind="stable").argsort()[gene_of]
    rivals = np.where(is_fused[gene_of], -1 - whole_of[gene_of], pieces["part"])
    best = np.full(len(release.protein_table) + len(wholes), len(genes))
    np.minimum.at(best, rivals, ranks)
    listed = np.bincount(gene_of, best[rivals] < ranks)[gene_of] == 0
    pieces, is_fused = pieces[listed], is_fused[gene_of[listed]]

    places, copies = content.value.copies.join(pieces["gene"] >> 32)
    wanted = is_fused[places] | (np.diff(places, prepend=-1) > 0)
    places, rows = places[wanted], np.empty(wanted.sum(), FUSION)
    rows["kind"], rows["whole"] = np.where(is_fused[places], _FUSED, _SPLIT), copies[wanted]
    rows[["part", "start", "end"]] = pieces[["part", "start", "end"]][places]
    return rows.take(np.lexsort((places, release.protein_ranks[rows["whole"]], rows["kind"])))


@task_function
def pieces_of_genes(parts: NDArray[np.void], content: GeneContent) -> NDArray[np.void]:
    """Each gene's best pieces that do not overlap, if they are several and make most of it."""
    parts = parts.take(np.lexsort((parts["part"], -parts["score"], parts["whole"])))
    starts = np.flatnonzero(np.diff(parts["whole"], prepend=-1, append=-1))
    pieces = np.empty(content.copies.degrees[parts["part"]].sum(), _PIECE)
    genomes = np.zeros(content.genomes.targets.max() + 1, _GENOME)
    return pieces[: _side_by_side(parts, starts, content, genomes, pieces)].copy()


@helper
def _overlap(one: Any, other: Any) -> bool:
    shorter = min(one.end - one.start, other.end - other.start)
    return min(one.end, other.end) - max(one.start, other.start) >= MOST_OVERLAP * shorter


@kernel
def _side_by_side(parts: Any, starts: Any, content: GeneContent, genomes: Any, pieces: Any) -> int:
    """Each whole's parts begin at one of `starts`, the best first. Returns the number of pieces."""
    copies, lists, count = content.copies, content.genomes, 0
    previous = np.empty(len(pieces), np.int64)  # the gene's piece before this one, or -1
    for k in range(len(starts) - 1):
        whole, first = parts[starts[k]].whole, count
        family, length = content.family_of[whole], content.lengths[whole]
        for place in range(lists.starts[family], lists.starts[family + 1]):
            if content.longest[place] >= LONGEST_PART * length:
                genomes[lists.targets[place]].has_whole = k + 1
        for part in parts[starts[k] : starts[k + 1]]:
            foreign = content.family_of[part.part] != family
            for protein in copies.targets[copies.starts[part.part] : copies.starts[part.part + 1]]:
                number = content.genome_of[protein]
                genome = genomes[number]
                if number == content.home[whole] or (foreign and genome.has_whole == k + 1):
                    continue
                other = genome.pieces_end - 1
                while other >= 0 and not _overlap(pieces[other], part):
                    other = previous[other]
                if other < 0:
                    piece = pieces[count]
                    piece.gene, piece.part = np.int64(whole) << 32 | number, protein
                    piece.start, piece.end, piece.score = part.start, part.end, part.score
                    previous[count], genome.pieces_end = genome.pieces_end - 1, count + 1
                    genome.pieces += 1
                    genome.covered += part.end - part.start + 1
                    count += 1
        stop, count = count, first
        for place in range(first, stop):
            genome = genomes[pieces[place].gene & 0xFFFFFFFF]
            wanted = genome.pieces > 1 and genome.covered >= WHOLE_COVERAGE * length
            if genome.pieces_end == place + 1:
                genome.pieces_end = genome.pieces = genome.covered = 0
            if wanted:
                pieces[count], count = pieces[place], count + 1
    return count
