"""GenBank and EMBL flat files.

The two share their table of features. gb-io parses its CDS features, under a header made here: it
reads no EMBL, and the LOCUS lines that annotation programs write are often malformed.
"""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import gb_io

from allkin.formats.fasta import clean_letters
from allkin.formats.faults import CutShort, Fault, InputError, some
from allkin.formats.inputs.features import (
    PSEUDOGENE,
    Annotation,
    CodingSequence,
    Exon,
    join_overlapping,
    protein_names,
)
from allkin.formats.inputs.ncbi import with_strain
from allkin.formats.text import split_blocks

_HEADER = "LOCUS       record\nFEATURES             Location/Qualifiers"
_CDS = re.compile(r"\n     CDS  .*(?:\n      .*)*")
_FIRST_LINE = re.compile(r"^(?:LOCUS|ID) +([^\s;]*)(?:; SV (\d+))?(.*)", re.M)
_VERSION = re.compile(r"\nVERSION +(\S+\.\d+)")
_EMBL_ACCESSION = re.compile(r"\nAC(?: \* _| +)([^\s;]+)")
_ORGANISM = re.compile(r'\n +/organism="([^"]*)"')
_STRAIN = re.compile(r'\n +/strain="([^"]*)"')
_NO_ORGANISM = {"", ".", "Genus species", "unspecified", "None"}  # Prokka's default, and others'
_PROTEIN_RECORD = re.compile(r"\d (aa|AA)\b")
_NOT_BASES = b"0123456789 \t\n"


@dataclass(frozen=True)
class _Record:
    contig: str
    table: str  # the header and the features, the latter in GenBank's columns
    sequence: str  # with its numbers and blanks
    circular: bool

    def bases(self) -> bytes:
        return self.sequence.encode().translate(None, _NOT_BASES).upper()


def read_flat_file(blocks: Iterable[str], label: str, *, with_bases: bool = True) -> Annotation:
    """Features that lack a /translation get their bases."""
    annotation, organisms = Annotation(label), dict[str, str]()
    for record in _records(blocks, label):
        if (found := _ORGANISM.search(record.table)) and found[1] not in _NO_ORGANISM:
            strain = _STRAIN.search(record.table, found.end(), found.end() + 2000)
            name = " ".join(found[1].split())
            organisms.setdefault(name, with_strain(name, strain[1] if strain else ""))
        features = [_describe(feature, record.contig) for feature in _parse(record, label)]
        annotation.features += features
        if with_bases:
            _give_bases([f for f in features if not (f.letters or f.excluded)], record)
    join_overlapping(annotation.features)
    if len(organisms) == 1:
        (annotation.organism,) = organisms.values()
    elif organisms:
        annotation.warnings.append(f"{label} is one genome, but names {some(list(organisms), 3)}")
    return annotation


def read_flat_contigs(blocks: Iterable[str], label: str) -> Iterator[tuple[str, bytes]]:
    return ((record.contig, record.bases()) for record in _records(blocks, label))


def _records(blocks: Iterable[str], label: str) -> Iterator[_Record]:
    texts = chain.from_iterable(split_blocks(blocks, "//"))
    text = next(texts)
    for following in texts:
        if first := _FIRST_LINE.search(text):
            yield _record(text, first, label)
        text = following
    if text.strip():
        problem = "the last record does not end in '//', so the file is cut short"
        raise CutShort([Fault(label, problem, "Copy or download it again")])


def _record(text: str, first: re.Match[str], label: str) -> _Record:
    contig, version, rest = first.groups()
    if _PROTEIN_RECORD.search(rest):
        problem = "these are protein records (GenPept or UniProt text), not a genome's"
        raise InputError([Fault(label, problem, "Download them as FASTA")])
    is_embl = first[0].startswith("ID")
    table, _, sequence = text.partition("\nSQ   " if is_embl else "\nORIGIN")
    if is_embl:
        table = table.replace("\nFT   ", "\n     ")
        if contig == "XXX" and (
            accession := _EMBL_ACCESSION.search(table.replace("\nAC   XXX", ""))
        ):
            contig = accession[1]
        contig += f".{version}" if version else ""
    elif versioned := _VERSION.search(table, 0, first.end() + 5000):
        contig = versioned[1]
    return _Record(contig, table, sequence[sequence.find("\n") + 1 :], "circular" in rest)


def _parse(record: _Record, label: str) -> list[gb_io.Feature]:
    texts = _CDS.findall(record.table)
    try:
        (parsed,) = gb_io.load(io.BytesIO("".join([_HEADER, *texts, "\n//\n"]).encode()))
        if len(parsed.features) == len(texts):
            return parsed.features
        faulty = f" (at {texts[len(parsed.features)].split()[1]})"
    except (ValueError, IndexError):
        faulty = ""
    problem = f"a CDS feature of {record.contig} is malformed{faulty}"
    raise InputError([Fault(label, problem, "Mend its location or quotes, or give the proteins")])


def _describe(feature: gb_io.Feature, contig: str) -> CodingSequence:
    values = {qualifier.key: qualifier.value or "" for qualifier in feature.qualifiers}
    get = values.get
    gene, locus_tag = get("gene", ""), get("locus_tag", "")
    location = feature.location
    described = CodingSequence(
        contig,
        _exons(location),
        protein_names(get("protein_id", ""), locus_tag) or protein_names("", gene),
        locus_tag or _gene_id(feature),
        gene,
        locus_tag,
        get("product", "").replace("\n", " "),
    )
    if "pseudo" in values or "pseudogene" in values:
        described.excluded = PSEUDOGENE
    elif "translation" in values:
        described.letters = clean_letters(values["translation"])
    elif "rearrangement" in get("exception", ""):
        described.excluded = "a gene segment, which has no protein of its own"
    else:
        described.code = (
            int(get("transl_table", "")) if get("transl_table", "").isdecimal() else None
        )
        described.phase = {"2": 1, "3": 2}.get(get("codon_start", ""), 0)
        described.has_start = not described.phase and not _is_partial(location, False)
        exceptions = (
            each.value or "" for each in feature.qualifiers if each.key == "transl_except"
        )
        described.exceptions = "".join("".join(exceptions).split())
        if "External" in repr(location):
            described.excluded = "it has no translation, and lies partly in another record"
    return described


def _gene_id(feature: gb_io.Feature) -> str:
    references = (each.value or "" for each in feature.qualifiers if each.key == "db_xref")
    return next((each for each in references if each.startswith("GeneID:")), "")


def _exons(location: gb_io.Location) -> list[Exon]:
    if isinstance(location, gb_io.Range):
        return [(location.start, location.end, False)]
    if isinstance(location, gb_io.Complement):
        return [(start, stop, not reverse) for start, stop, reverse in _exons(location.location)][
            ::-1
        ]
    if isinstance(location, gb_io.Join | gb_io.Order):
        return [exon for part in location.locations for exon in _exons(part)]
    return []


def _is_partial(location: gb_io.Location, reverse: bool) -> bool:
    """At the end where translation starts."""
    if isinstance(location, gb_io.Complement):
        return _is_partial(location.location, not reverse)
    if isinstance(location, gb_io.Join | gb_io.Order):
        return _is_partial(location.locations[-1 if reverse else 0], reverse)
    return isinstance(location, gb_io.Range) and (location.after if reverse else location.before)


def _give_bases(features: list[CodingSequence], record: _Record) -> None:
    if not features:
        return
    from allkin.formats.inputs.coding import cut_out  # imports Biopython

    bases = record.bases()
    for feature in features:
        if not cut_out(feature, bases, circular=record.circular):
            feature.excluded = "it has no translation, and the file lacks its bases"
