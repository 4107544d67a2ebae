"""GenBank and EMBL flat files.

The two share their table of features. gb-io parses its CDS features, under a header made here: it
reads no EMBL, and the LOCUS lines that annotation programs write are often malformed.
"""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import gb_io

from allkin.formats.fasta import clean_letters
from allkin.formats.faults import CutShort, Fault, InputError, some
from allkin.formats.inputs.features import (
    GENE_SEGMENT,
    PSEUDOGENE,
    Annotation,
    CodingSequence,
    Exon,
    join_overlapping,
    protein_names,
)
from allkin.formats.inputs.ncbi import with_strain

_HEADER = "LOCUS       record\nFEATURES             Location/Qualifiers"
_DIVIDER = re.compile(r"\n(//|ORIGIN|SQ   ).*")
_CDS = re.compile(r"\n     CDS  .*(?:\n      .*)*")
# Other features, and the qualifiers that a CDS with a translation and a locus tag can do without.
_INESSENTIAL = re.compile(
    r"\n     (?:(?!CDS  )[^ ].*+(?:\n      .*+)*+"
    r"| {16}/(?!translation=|locus_tag=|pro|gene=|pseudo).*+(?:\n {21}[^/].*+)*+)"
)
_FIRST_LINE = re.compile(r"^(?:LOCUS|ID) +([^\s;]*)(?:; SV (\d+))?(.*)", re.M)
_VERSION = re.compile(r"\nVERSION +(\S+\.\d+)")
_SUBMITTED_CONTIG = re.compile(r"\nAC \* _(\S+)")  # before ENA gives it an accession
_ORGANISM = re.compile(r'\n +/organism="([^"]*)"')
_STRAIN = re.compile(r'\n +/strain="([^"]*)"')
_NO_ORGANISM = {"", ".", "Genus species", "unspecified", "None"}  # Prokka's default, and others'
_PROTEIN_RECORD = re.compile(r"\d (aa|AA)\b")
_NOT_BASES = b"0123456789 \t\n"


@dataclass(frozen=True)
class _Record:
    contig: str
    table: str  # the header and the features, the latter in GenBank's columns
    sequence: list[str]  # with its numbers and blanks
    circular: bool

    def bases(self) -> bytes:
        return "".join(self.sequence).encode().translate(None, _NOT_BASES).upper()


def read_flat_file(blocks: Iterable[str], label: str, *, with_bases: bool = True) -> Annotation:
    """Features that lack a /translation get their bases."""
    annotation, organisms = Annotation(label), dict[str, str]()
    for record in _records(blocks, label):
        if (found := _ORGANISM.search(record.table)) and found[1] not in _NO_ORGANISM:
            strain = _STRAIN.search(record.table, found.end(), found.end() + 2000)
            name = " ".join(found[1].split())
            organisms.setdefault(name, with_strain(name, strain[1] if strain else ""))
        features = _features(record, label)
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
    """The sequence, which is half of a file and seldom needed, is not even joined."""
    table: list[str] = []
    sequence: list[str] = []
    current = table
    for block in blocks:
        first, *others = _DIVIDER.split("\n" + block)
        current.append(first[1:])
        for divider, text in zip(others[::2], others[1::2], strict=True):
            if divider == "//":
                if header := _FIRST_LINE.search(joined := "".join(table)):
                    yield _record(joined, sequence, header, label)
                table, sequence = [], []
            current = table if divider == "//" else sequence
            current.append(text[1:])
    if "".join(table).strip():
        problem = "the last record does not end in '//', so the file is cut short"
        raise CutShort([Fault(label, problem, "Copy or download it again")])


def _record(table: str, sequence: list[str], first: re.Match[str], label: str) -> _Record:
    contig, version, rest = first.groups()
    if _PROTEIN_RECORD.search(rest):
        problem = "these are protein records (GenPept or UniProt text), not a genome's"
        raise InputError([Fault(label, problem, "Download them as FASTA")])
    if first[0].startswith("ID"):
        table = table.replace("\nFT   ", "\n     ")
        if contig == "XXX" and (submitted := _SUBMITTED_CONTIG.search(table)):
            contig = submitted[1]
        contig += f".{version}" if version else ""
    elif versioned := _VERSION.search(table, 0, first.end() + 5000):
        contig = versioned[1]
    return _Record(contig, table, sequence, "circular" in rest)


def _features(record: _Record, label: str) -> list[CodingSequence]:
    """Most files are parsed from half of their text, and the others once more from all."""
    for text in (_INESSENTIAL.sub("", record.table), record.table):
        features = [_describe(each, record.contig) for each in _parse(text, record.contig, label)]
        if all((each.letters and each.locus_tag) or each.excluded for each in features):
            break
    return features


def _parse(table: str, contig: str, label: str) -> list[gb_io.Feature]:
    texts = _CDS.findall(table)
    with suppress(ValueError):
        (parsed,) = gb_io.load(io.BytesIO("".join([_HEADER, *texts, "\n//\n"]).encode()))
        if len(parsed.features) == len(texts):
            return parsed.features
    problem = f"a CDS feature of {contig} is malformed"
    raise InputError([Fault(label, problem, "Mend its qualifiers, or give the proteins")])


def _describe(feature: gb_io.Feature, contig: str) -> CodingSequence:
    values = {qualifier.key: qualifier.value or "" for qualifier in feature.qualifiers}
    get = values.get
    gene, locus_tag = get("gene", ""), get("locus_tag", "")
    described = CodingSequence(
        contig,
        _exons(_location(feature)),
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
    else:
        _prepare_translation(described, feature)
    return described


def _prepare_translation(described: CodingSequence, feature: gb_io.Feature) -> None:
    def value(key: str) -> str:
        return "".join("".join(e.value or "" for e in feature.qualifiers if e.key == key).split())

    location = _location(feature)
    described.code = int(code) if (code := value("transl_table")).isdecimal() else None
    described.phase = {"2": 1, "3": 2}.get(value("codon_start"), 0)
    described.has_start = not described.phase and not _is_partial(location, False)
    described.exceptions = value("transl_except")
    if "rearrangement" in value("exception"):
        described.excluded = GENE_SEGMENT
    elif location is None or "External" in repr(location):
        described.excluded = "it has no translation, and lies partly in another record"


def _gene_id(feature: gb_io.Feature) -> str:
    references = (each.value or "" for each in feature.qualifiers if each.key == "db_xref")
    return next((each for each in references if each.startswith("GeneID:")), "")


def _location(feature: gb_io.Feature) -> gb_io.Location | None:
    try:
        return feature.location
    except NotImplementedError:  # It has a gap().
        return None


def _exons(location: gb_io.Location | None) -> list[Exon]:
    if isinstance(location, gb_io.Range):
        return [(location.start, location.end, False)]
    if isinstance(location, gb_io.Complement):
        if isinstance(inner := location.location, gb_io.Range):
            return [(inner.start, inner.end, True)]
        return [(start, stop, not reverse) for start, stop, reverse in _exons(inner)][::-1]
    if isinstance(location, gb_io.Join | gb_io.Order):
        return [exon for part in location.locations for exon in _exons(part)]
    return []


def _is_partial(location: gb_io.Location | None, reverse: bool) -> bool:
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
