"""From the exons of coding sequences and the bases of their contigs to proteins."""

import re
from collections import defaultdict
from collections.abc import Sequence

from Bio.SeqUtils import seq1

from allkin.formats.faults import Fault, InputError
from allkin.formats.inputs import translation as codes
from allkin.formats.inputs.features import Annotation, CodingSequence

_MITOCHONDRION = re.compile(r"(chr_?)?(mt?|mtdna|mito(chondri\w+)?)", re.I)
_LONGEST_ANIMAL_MITOCHONDRION = 30_000
_MOST_SPLICED = 0.1  # of a prokaryote's genes, through frameshifts
_MOST_BROKEN = 0.5  # of the genes, by inner stops, if the annotation is that of this genome
_EXCEPTION = re.compile(r"pos:\D*(\d+)(?:\.\.(\d+))?.*?aa:(\w+)")


def cut_out(feature: CodingSequence, contig: bytes, *, circular: bool) -> bool:
    """Give a feature its bases, unless it reaches past the contig's end."""
    pieces = []
    for start, stop, reverse in feature.exons:
        piece = contig[start:stop]
        # GFF3 numbers the bases of a circle on past its end.
        if circular and len(contig) < stop <= 2 * len(contig):
            piece += contig[max(0, start - len(contig)) : stop - len(contig)]
        if len(piece) != stop - start:
            return False
        pieces.append(codes.reverse_complement(piece) if reverse else piece)
    feature.bases = b"".join(pieces)[feature.phase :]
    return True


def translate_features(annotation: Annotation, genetic_code: int | None) -> None:
    """Give letters to the features that have bases, by the code that each states or else the
    likeliest. `genetic_code` takes the place of that, except in mitochondria.
    """
    features = [feature for feature in annotation.features if feature.bases]
    groups: dict[tuple[int | None, str], list[CodingSequence]] = defaultdict(list)
    for feature in features:
        organelle = not feature.code and _MITOCHONDRION.fullmatch(feature.contig)
        groups[feature.code, feature.contig if organelle else ""].append(feature)
    for (stated, mitochondrion), group in groups.items():
        genes = [feature.bases for feature in group]
        code = stated or (None if mitochondrion else genetic_code)
        if code is None:
            code = codes.likeliest_code(genes, _candidates(group, mitochondrion))
            if code not in (codes.STANDARD, codes.BACTERIAL):
                where = f" for {mitochondrion}" if mitochondrion else ""
                annotation.warnings.append(
                    f"{annotation.label} states no genetic code{where}; code {code} fits its genes"
                )
        if code not in codes.GENETIC_CODES:
            problem = f"there is no genetic code {code}"
            raise InputError([Fault(annotation.label, problem, "Give one of NCBI's numbers")])
        # Eukaryotic gene models may be partial with nothing to say so; whole ones start with ATG.
        with_starts = bool(stated) or code != codes.STANDARD
        for feature, letters in zip(group, codes.translate(genes, code), strict=True):
            if with_starts and feature.has_start and codes.is_start(feature.bases, code):
                letters = b"M" + letters[1:]
            feature.letters = _with_exceptions(feature, letters).rstrip(b"*")
            feature.bases = b""

    broken = codes.share_with_stops([f.letters for f in annotation.features if f.letters])
    if features and broken > _MOST_BROKEN:
        problem = f"{broken:.0%} of its genes have stop codons inside"
        remedy = "Give the version of the assembly that was annotated, or the right --genetic-code"
        raise InputError([Fault(annotation.label, problem, remedy)])


def _candidates(features: Sequence[CodingSequence], mitochondrion: str) -> list[int]:
    if mitochondrion == "Mito":  # Ensembl's name for that of budding yeast
        return [codes.STANDARD, codes.YEAST_MITOCHONDRIAL]
    if mitochondrion:
        if max(feature.span()[1] for feature in features) > _LONGEST_ANIMAL_MITOCHONDRION:
            return [codes.STANDARD, codes.MYCOPLASMA]
        return [codes.STANDARD, codes.VERTEBRATE_MITOCHONDRIAL, codes.INVERTEBRATE_MITOCHONDRIAL]
    spliced = sum(len(feature.exons) > 1 for feature in features) / len(features)
    usual = codes.STANDARD if spliced > _MOST_SPLICED else codes.BACTERIAL
    return [usual, codes.MYCOPLASMA, codes.CILIATE]


def _with_exceptions(feature: CodingSequence, letters: bytes) -> bytes:
    """With selenocysteines and the like, which are given by the place of their codon."""
    for first, last, amino_acid in _EXCEPTION.findall(feature.exceptions):
        before = -feature.phase
        for start, stop, reverse in feature.exons:
            place = int(last or first if reverse else first) - 1
            if start <= place < stop:
                residue = (before + (stop - 1 - place if reverse else place - start)) // 3
                letter = b"*" if amino_acid == "TERM" else seq1(amino_acid[:3]).encode()
                if 0 <= residue <= len(letters):
                    letters = letters[:residue] + letter + letters[residue + 1 :]
                break
            before += stop - start
    return letters
