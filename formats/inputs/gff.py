"""The coding sequences of a GFF3 or GTF file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, compress, pairwise
from urllib.parse import unquote

from gffutils.constants import dialect as gff3_dialect
from gffutils.feature import feature_from_line

from allkin.formats.faults import FileFaults
from allkin.formats.inputs.features import (
    GENE_SEGMENT,
    PSEUDOGENE,
    Annotation,
    CodingSequence,
    join_overlapping,
    protein_names,
)

Attributes = dict[str, list[str]]

_TRANSCRIPTS = ("mRNA", "transcript")
# Features that are never above a CDS, and make up most of a file.
_LEAVES = {
    "exon",
    "intron",
    "five_prime_UTR",
    "three_prime_UTR",
    "start_codon",
    "stop_codon",
    "UTR",
}
_ID = re.compile(r"(?:^|; *)ID=([^;]+)")
_IS_GFF3 = re.compile(r"\s*[\w.-]+=")
_EXON_NUMBERS = re.compile(r" ?exon_(?:number|id|version) [^;]*;")  # all that GTF's lines differ in
_KIND_PREFIX = re.compile(r"(?:CDS|transcript|gene):|(?:cds|rna|gene)-")  # Ensembl's and NCBI's
_NO_TRANSCRIPT = ("unknown_transcript", "unassigned_transcript")  # in NCBI's GTF of prokaryotes
_MOST_OVERLAP = 30  # bases, of consecutive parts of one CDS, at a frameshift
_DEEPEST = 4  # parents above a CDS
_COLUMNS = "Give nine columns with tabs between them, and positions from 1 with the lesser first"


@dataclass(slots=True)
class _Row:
    line: int
    contig: str
    start: int  # from 0
    stop: int
    reverse: bool
    phase: int
    attributes: Attributes


@dataclass
class Gff:
    annotation: Annotation
    circular: dict[str, int] = field(default_factory=dict)  # contig -> its length
    fasta: Iterator[str] | None = None  # the blocks of the embedded genome
    has_cds: bool = True  # if not, the features are transcripts


def read_gff(blocks: Iterable[str], label: str) -> Gff:
    """Reads as far as the embedded genome. The features have no bases yet."""
    table = _Table(label)
    fasta = table.read(iter(blocks))
    table.faults.check()
    features = table.coding_sequences() if table.rows else table.transcripts()
    join_overlapping(features)
    return Gff(Annotation(label, features), table.circular, fasta, bool(table.rows))


def _parse(text: str) -> Attributes:
    is_gff3 = _IS_GFF3.match(text)
    line = "\t".join([*"........", text.strip()])
    parsed = feature_from_line(line, gff3_dialect if is_gff3 else None).attributes
    return {key.strip(): values for key, values in parsed.items()}


def _first(key: str, *levels: Attributes) -> str:
    """The value that a feature has, or else the nearest one above it."""
    for attributes in levels:
        if values := attributes.get(key):
            return ",".join(values)
    return ""


def _unprefixed(name: str) -> str:
    prefix = _KIND_PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


class _Table:
    """Attributes are parsed once for all lines of a CDS, and above it only when they are needed."""

    def __init__(self, label: str) -> None:
        self.faults = FileFaults(label)
        self.rows: list[_Row] = []
        self.circular: dict[str, int] = {}
        self._transcripts: list[tuple[int, list[str]]] = []
        self._parents: dict[str, tuple[str, str]] = {}  # id -> type and attributes
        self._parsed: dict[str, Attributes] = {}
        self._selenocysteines: dict[str, str] = defaultdict(str)  # by transcript

    def read(self, blocks: Iterator[str]) -> Iterator[str] | None:
        number = 0
        for block in blocks:
            lines = block.removesuffix("\n").split("\n")
            for place, line in enumerate(lines):
                number += 1
                if line.startswith(">"):
                    return chain(["\n".join([*lines[place:], ""])], blocks)
                cells = line.split("\t")
                if line.startswith("#") or (len(cells) > 8 and cells[2] in _LEAVES):
                    continue
                if len(cells) > 8:
                    self._add(number, cells)
                elif "CDS" in line.split()[:4]:
                    self.faults.add("a CDS does not have nine columns", _COLUMNS, number)
        return None

    def _add(self, line: int, cells: list[str]) -> None:
        kind, text = cells[2], cells[8]
        if kind == "CDS":
            self._append(self.rows, line, cells)
            return
        if found := _ID.search(text):
            self._parents.setdefault(unquote(found[1]), (kind, text))
        if kind in _TRANSCRIPTS and not self.rows:
            self._transcripts.append((line, cells))
        elif kind == "Selenocysteine":
            transcript = _first("transcript_id", self._attributes(text))
            self._selenocysteines[transcript] += f"(pos:{cells[3]}..{cells[4]},aa:Sec)"
        elif "Is_circular=true" in text and cells[4].isdecimal():
            self.circular[unquote(cells[0])] = int(cells[4])

    def _append(self, rows: list[_Row], line: int, cells: list[str]) -> None:
        contig, _, kind, start, stop, _, strand, phase, text = cells[:9]
        if not (start.isdecimal() and stop.isdecimal() and 0 < int(start) <= int(stop)):
            self.faults.add(f"a {kind} runs from {start[:20]!r} to {stop[:20]!r}", _COLUMNS, line)
        elif kind == "CDS" and strand not in ("+", "-"):
            self.faults.add("a CDS has no strand", "Write + or - in the seventh column", line)
        else:
            attributes = self._attributes(_EXON_NUMBERS.sub("", text))
            shift = int(phase) if phase in ("1", "2") else 0
            span = int(start) - 1, int(stop)
            rows.append(_Row(line, unquote(contig), *span, strand == "-", shift, attributes))

    def _attributes(self, text: str) -> Attributes:
        if text not in self._parsed:
            self._parsed[text] = _parse(text)
        return self._parsed[text]

    def coding_sequences(self) -> list[CodingSequence]:
        groups: dict[tuple[str, ...], list[_Row]] = defaultdict(list)
        for row in self.rows:
            own = row.attributes
            transcript = _first("transcript_id", own)
            if "proteinId" in own:  # JGI's
                transcript = _first("name", own)
            protein = _first("protein_id", own)
            for parent in self._parents_of(own) or [transcript]:
                alone = (
                    "" if parent else _first("ID", own) or _first("gene_id", own) or str(row.line)
                )
                gene = "" if "Parent" in own else _first("gene_id", own)
                groups[parent, alone, gene, protein, row.contig].append(row)
        return [
            self._describe(rows, key[0])
            for key, group in groups.items()
            for rows in _separate(group)
        ]

    def _parents_of(self, attributes: Attributes) -> list[str]:
        """Beside its transcript, TAIR names a CDS's protein as a parent, and Prokka its gene."""
        parents = attributes.get("Parent", [])
        if len(parents) < 2:
            return parents
        kinds = (self._parents.get(parent, ("",))[0] for parent in parents)
        return list(compress(parents, (kind in _TRANSCRIPTS for kind in kinds))) or parents

    def transcripts(self) -> list[CodingSequence]:
        rows: list[_Row] = []
        for line, cells in self._transcripts:
            self._append(rows, line, cells)
        self.faults.check()
        names = (
            _first("ID", row.attributes) or _first("transcript_id", row.attributes) for row in rows
        )
        return [self._describe([row], name) for row, name in zip(rows, names, strict=True)]

    def _ancestors(self, parent: str) -> tuple[list[Attributes], str, str]:
        """The attributes of the features from a parent up to its gene, and that's id and type."""
        levels: list[Attributes] = []
        kind = ""
        while parent in self._parents and len(levels) < _DEEPEST:
            kind, text = self._parents[parent]
            levels.append(self._attributes(text))
            if kind.endswith("gene") or not levels[-1].get("Parent"):
                break
            parent, kind = levels[-1]["Parent"][0], "gene"
        return levels, parent, kind

    def _describe(self, rows: list[_Row], parent: str) -> CodingSequence:
        rows = self._in_order(rows)
        first, own = rows[0], rows[0].attributes
        above, top, kind = self._ancestors(parent)
        levels = own, *above
        is_gene = kind.endswith("gene")
        locus_tag = _first("locus_tag", *levels)
        gene = _first("gene", *levels) or _first("gene_name", *levels)
        if is_gene and not gene and above and _first("Name", above[-1]) not in (locus_tag, top):
            gene = _first("Name", above[-1])

        protein, own_id = _first("protein_id", own), _first("ID", own)
        if protein and (version := _first("protein_version", own)):
            protein += f".{version}"
        # Without a protein's id, a transcript's is the usual name, and else a locus tag.
        has_transcript = not (is_gene and parent == top) and not parent.startswith(_NO_TRANSCRIPT)
        ids = [parent, locus_tag, own_id] if has_transcript else [locus_tag, own_id, parent]
        if locus_tag and own_id == locus_tag:
            ids.insert(0, locus_tag)
        known_as = (_first(key, level) for level in levels[:2] for key in ("Name", "transcript_id"))
        names = protein_names(protein, *map(_unprefixed, ids), *ids, *known_as)

        stated_gene = _first("gene_id", *levels) or _first("geneID", *levels)
        feature = CodingSequence(
            first.contig,
            [(row.start, row.stop, row.reverse) for row in rows],
            names,
            locus_tag or (top if is_gene else stated_gene),
            gene,
            locus_tag,
            _first("product", *levels) or _first("description", *levels).partition(" [Source:")[0],
            line=first.line,
            phase=first.phase,
            has_start=not _is_partial(first),
            exceptions=_first("transl_except", own) + self._selenocysteines.get(parent, ""),
        )
        if (code := _first("transl_table", own)).isdecimal():
            feature.code = int(code)
        elif "gbkey" in own:  # NCBI states every code but the standard one
            feature.code = 1
        if "pseudo" in kind or any(map(_is_pseudogene, levels)):
            feature.excluded = PSEUDOGENE
        elif "rearrangement" in _first("exception", own):
            feature.excluded = GENE_SEGMENT
        return feature

    def _in_order(self, rows: list[_Row]) -> list[_Row]:
        """That of translation. Only the file's own order can give it for trans-splicing."""
        if len(rows) == 1:
            return rows
        if len({row.reverse for row in rows}) > 1 or "trans-splicing" in _first(
            "exception", rows[0].attributes
        ):
            return rows
        rows = sorted(rows, key=lambda row: row.start)
        if rows[0].start == 0 and rows[-1].stop == self.circular.get(rows[0].contig):
            origin = max(range(1, len(rows)), key=lambda k: rows[k].start - rows[k - 1].stop)
            rows = rows[origin:] + rows[:origin]
        return rows[::-1] if rows[0].reverse else rows


def _separate(rows: list[_Row]) -> list[list[_Row]]:
    """The CDS lines of one parent are one protein's, unless they overlap and have several ids."""
    if len(rows) == 1:
        return [rows]
    rows = list({(row.start, row.stop, _first("ID", row.attributes)): row for row in rows}.values())
    spans = sorted((row.start, row.stop) for row in rows)
    if all(before[1] - after[0] <= _MOST_OVERLAP for before, after in pairwise(spans)):
        return [rows]
    by_id = defaultdict(list)
    for row in rows:
        by_id[_first("ID", row.attributes)].append(row)
    return list(by_id.values())


def _is_partial(row: _Row) -> bool:
    """At its start, as NCBI, Ensembl and Prodigal say it."""
    attributes = row.attributes
    return (
        row.phase > 0
        or ("end_range" if row.reverse else "start_range") in attributes
        or "cds_start_NF" in attributes.get("tag", ())
        or _first("start_type", attributes) == "Edge"
    )


def _is_pseudogene(attributes: Attributes) -> bool:
    biotype = _first("gene_biotype", attributes) or _first("biotype", attributes)
    flagged = "pseudo" in attributes and _first("pseudo", attributes).lower() != "false"
    return flagged or "pseudogene" in attributes or "pseudogene" in biotype
