"""Coding sequences as annotation describes them, and the genome that they make."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from allkin.formats.fasta import (
    FAULTS_APART,
    NO_RESIDUES,
    ODD_LETTERS,
    has_illegal_letters,
    length_fault,
    odd_letters,
    too_long,
)
from allkin.formats.faults import FileFaults
from allkin.formats.inputs.headers import position
from allkin.formats.names import UNPRINTABLE
from allkin.store.genome import Genome

GENE_ID = "gene_id"  # a further column of Genome.annotation, while a genome has isoforms
PSEUDOGENE = "a pseudogene"
GENE_SEGMENT = "a gene segment, which has no protein of its own"

Exon = tuple[int, int, bool]  # start and stop from 0, and whether it is on the reverse strand

_NOT_IN_AN_ID = re.compile(rf"\s|{UNPRINTABLE.pattern}")
_SUBMITTERS_ID = re.compile(r"(?:gnl\|[^|]*\||\w+:)(.+)")


@dataclass(slots=True, eq=False)
class CodingSequence:
    contig: str
    exons: list[Exon]  # in the order of translation
    names: list[str]  # all that its protein may be called; the first is its id
    gene_id: str  # the same for the isoforms of a gene
    gene: str = ""
    locus_tag: str = ""
    product: str = ""
    letters: bytes = b""
    excluded: str = ""  # why it gives no protein
    line: int | None = None
    # What translation needs:
    code: int | None = None
    phase: int = 0
    has_start: bool = True  # not known to be partial there
    exceptions: str = ""  # as in /transl_except
    bases: bytes = b""

    def span(self) -> tuple[int, int]:
        return min(exon[0] for exon in self.exons), max(exon[1] for exon in self.exons)

    def position(self) -> str:
        """Across the origin of a circle, the start is the greater."""
        if not self.exons:
            return ""
        first, last, reverse = self.exons[0], self.exons[-1], self.exons[0][2]
        if reverse:
            first, last = last, first
        return position(self.contig, first[0] + 1, last[1], reverse)


_UNKNOWN = CodingSequence("", [], [], "")


@dataclass
class Annotation:
    """What one GenBank, EMBL or GFF file holds."""

    label: str
    features: list[CodingSequence] = field(default_factory=list)
    organism: str = ""
    warnings: list[str] = field(default_factory=list)


def protein_names(protein_id: str, *others: str) -> list[str]:
    """Prokka, Bakta and PGAP put a submitter's mark before the locus tag to make a protein's id."""
    marked = (":" in protein_id or "|" in protein_id) and _SUBMITTERS_ID.fullmatch(protein_id)
    return list(filter(None, (marked[1] if marked else protein_id, *others)))


def join_overlapping(features: Sequence[CodingSequence]) -> None:
    """Give features that have only a gene's name one gene where they overlap on one strand."""
    by_name = defaultdict(list)
    for feature in features:
        if feature.gene and feature.exons and not feature.gene_id:
            by_name[feature.gene, feature.contig, feature.exons[0][2]].append(feature)
    for namesakes in by_name.values():
        reach, gene_id = 0, ""
        for feature in sorted(namesakes, key=CodingSequence.span):
            start, stop = feature.span()
            if start >= reach:
                gene_id = f"{feature.gene} {feature.position()}"
            feature.gene_id, reach = gene_id, max(reach, stop)


def annotation_columns(features: Sequence[CodingSequence | None]) -> dict[str, list[str]]:
    known = [feature or _UNKNOWN for feature in features]
    columns = {
        "gene": [feature.gene for feature in known],
        "locus_tag": [feature.locus_tag for feature in known],
        "product": [feature.product for feature in known],
        "position": [feature.position() for feature in known],
        GENE_ID: [feature.gene_id for feature in known],
    }
    return {name: _printable(cells) for name, cells in columns.items()}


def _printable(cells: list[str]) -> list[str]:
    if "".join(cells).isprintable():
        return cells
    return [" ".join(UNPRINTABLE.sub(" ", cell).split()) for cell in cells]


def build_genome(annotation: Annotation, name: str, max_length: int) -> Genome:
    """From translated features. A protein that RefSeq places at several loci counts once, as in
    its FASTA file.
    """
    kept: dict[str, CodingSequence] = {}
    left_out: list[tuple[str, str]] = []
    for feature in annotation.features:
        protein = feature.names[0] if feature.names else feature.position() or "CDS"
        first = kept.get(protein)
        if feature.excluded or not feature.letters:
            left_out.append((protein, feature.excluded or NO_RESIDUES))
        elif first is None:
            kept[protein] = feature
        elif first.letters == feature.letters:
            left_out.append((feature.locus_tag or protein, f"another locus of {protein}"))
        else:
            kept[_unused(protein, feature, kept)] = feature

    if _NOT_IN_AN_ID.search("".join(kept)):
        spaced, kept = kept, {}
        for protein, feature in spaced.items():
            kept[_unused(_NOT_IN_AN_ID.sub("_", protein), feature, kept)] = feature
    excluded: dict[str, str] = {}
    for number, (protein, reason) in enumerate(left_out, 1):
        protein = _NOT_IN_AN_ID.sub("_", protein)
        excluded[f"{protein}({number})" if protein in kept or protein in excluded else protein] = (
            UNPRINTABLE.sub("?", reason)
        )

    ids, features = list(kept), list(kept.values())
    letters = [feature.letters for feature in features]
    odd = odd_letters(letters)
    faults = FileFaults(annotation.label, apart=FAULTS_APART)
    if not kept:
        faults.add("none of its CDS features gives a protein", "Give an annotated genome")
    for k in too_long(letters, max_length):
        faults.add(*length_fault(letters[k], max_length), features[k].line, ids[k])
    for k in (k for k in odd if has_illegal_letters(letters[k])):
        faults.add("its translation is not amino acids", "Mend the file", features[k].line, ids[k])
    faults.check()
    columns = annotation_columns(features)
    notes = {ODD_LETTERS: len(odd)} if odd else {}
    organism = _printable([annotation.organism])[0]
    descriptions = list(columns["product"])
    return Genome(
        name, ids, letters, descriptions, annotation.label, excluded, notes, organism, columns
    )


def _unused(protein: str, feature: CodingSequence, taken: dict[str, CodingSequence]) -> str:
    """Isoforms may share their only name, and then their places tell them apart."""
    if protein in taken:
        protein = f"{protein}@{feature.position()}"
    return f"{protein}({len(taken)})" if protein in taken else protein
