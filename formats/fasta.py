"""Proteomes and assemblies as FASTA."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain, compress
from pathlib import Path
from string import ascii_letters, ascii_lowercase, ascii_uppercase

from allkin.align.sequences import ALPHABET
from allkin.formats.faults import Fault, FileFaults, InputError
from allkin.formats.limits import MAX_FAULTS, MAX_LENGTH
from allkin.formats.names import UNPRINTABLE
from allkin.formats.text import UNDECODABLE, split_blocks
from allkin.store.genome import Genome

# The keys of Genome.notes.
ODD_LETTERS = "odd_letters"
GAPS = "gaps_removed"

NO_RESIDUES = "no residues"
PLACEHOLDER = "a placeholder, not a sequence"
FAULTS_APART = 10  # with one cause, that each get a message

_BLANKS = " \t\n"
_STOPS = "*."
_UPPER_CASE = bytes.maketrans(ascii_lowercase.encode(), ascii_uppercase.encode())
_DROPPED = f"{_BLANKS}-".encode()
_TERMINAL = _STOPS.encode()
_LEGAL = (ascii_uppercase + _STOPS).encode()
_ILLEGAL_MARK = b"?"  # stands for every character that has no place in a sequence
_CLEAN = bytes(byte if byte in _LEGAL + b">" else _ILLEGAL_MARK[0] for byte in _UPPER_CASE)
_ODD = _LEGAL.translate(None, ALPHABET) + _ILLEGAL_MARK
_ILLEGAL = re.compile(f"[^{ascii_letters}{_STOPS}{_BLANKS}-]")
_RESIDUES_IN_HEADER = re.compile(r"[A-Z]{30}\*?$")
# What BioMart and scripts write for a missing sequence. Each has a letter that is not a residue.
_PLACEHOLDER = re.compile(
    rb"(?:PROTEIN|PEPTIDE)?(?:SEQUENCE)?(?:IS)?(?:UNAVAILABLE|NOTAVAILABLE|NOTFOUND)"
    rb"|NO(?:PROTEIN|PEPTIDE|SEQUENCE|TRANSLATION|UTRIS)[A-Z]{0,40}|NONE|NULL"
)
_OTHER_FORMATS = {
    "@": ("this looks like FASTQ reads", "Assemble them, and give the assembly or its proteins"),
    "<": ("this is HTML or XML, perhaps from a failed download", "Download the FASTA file again"),
    UNDECODABLE * 2: (
        "the encoding is not UTF-8, but perhaps UTF-16",
        "Save it as plain UTF-8 text",
    ),
}


class Nucleotides(InputError):
    """A FASTA file of nucleotides, where proteins were expected."""


def parse_genome(
    text: str | Iterable[str],
    name: str,
    label: str,
    *,
    max_length: int = MAX_LENGTH,
    keep_placeholders: bool = False,
) -> Genome:
    """The genome in FASTA text, or in its blocks of whole lines. Lines end in a bare newline.

    Raises an InputError that lists the faults of the text, which it calls `label`.
    """
    file = _Proteome(label, keep_placeholders)
    batches = split_blocks([text] if isinstance(text, str) else text, ">")
    preamble, *first = next(batches)
    file.check_preamble(preamble)
    for records in chain([first], batches):
        file.add(records)
        if file.suspects() > MAX_FAULTS or file.has_a_chromosome(len(records), max_length):
            break
    file.check_content()
    file.check_ids()
    for number in too_long(file.letters, max_length):
        file.refuse(number, *length_fault(file.letters[number], max_length))
    file.faults.check()
    return file.genome(name)


def read_contigs(blocks: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The name and upper-case bases of each record of an assembly."""
    records = chain.from_iterable(split_blocks(blocks, ">"))
    next(records)
    for record in records:
        header, _, bases = record.partition("\n")
        yield "".join(header.split()[:1]), bases.encode().translate(_UPPER_CASE, _BLANKS.encode())


def clean_letters(residues: str) -> bytes:
    return residues.replace(">", "?").encode().translate(_CLEAN, _DROPPED).rstrip(_TERMINAL)


def odd_letters(letters: list[bytes]) -> list[int]:
    """The places of the cleaned sequences that have letters which score as X, or illegal ones."""
    joined = b"".join(letters)
    found = [letter for letter in _ODD if letter in joined]
    return sorted({k for odd in found for k, residues in enumerate(letters) if odd in residues})


def has_illegal_letters(letters: bytes) -> bool:
    return _ILLEGAL_MARK in letters


def too_long(letters: list[bytes], max_length: int) -> list[int]:
    if max(map(len, letters), default=0) <= max_length:
        return []
    return [number for number, residues in enumerate(letters) if len(residues) > max_length]


def length_fault(letters: bytes, max_length: int) -> tuple[str, str]:
    problem = f"{len(letters):,} residues, over the limit of {max_length:,}"
    return problem, "Remove it if it is a translated chromosome, or raise --max-length"


def is_nucleotides(letters: bytes) -> bool:
    """Nearly all letters are bases, and all four bases occur, as in no simple protein."""
    # The first part settles it for nearly every proteome.
    for part in (letters[: len(letters) // 5], letters):
        others = len(part.translate(None, b"ACGTUNX"))
        if others > 0.1 * len(letters):
            return False
    counts = [*map(letters.count, b"ACG"), letters.count(b"T") + letters.count(b"U")]
    bases = sum(counts)
    return bases >= max(12, 9 * others) and min(counts) >= 0.02 * bases


def exclude(genome: Genome, reasons: dict[str, str]) -> Genome:
    """The genome with these proteins moved to its excluded ones."""
    if not reasons:
        return genome
    kept = [protein not in reasons for protein in genome.ids]
    return replace(
        genome,
        ids=list(compress(genome.ids, kept)),
        letters=list(compress(genome.letters, kept)),
        descriptions=list(compress(genome.descriptions, kept)),
        excluded=genome.excluded | reasons,
        annotation={name: list(compress(cells, kept)) for name, cells in genome.annotation.items()},
    )


def genome_headers(genome: Genome) -> list[str]:
    return [" ".join(words).rstrip() for words in zip(genome.ids, genome.descriptions, strict=True)]


def write_fasta(path: Path, headers: Iterable[str], letters: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        for header, residues in zip(headers, letters, strict=True):
            file.write(b">%b\n%b\n" % (header.encode(), residues))


class _Proteome:
    """A file's records so far, and its faults. Lines are counted only to describe a fault."""

    def __init__(self, label: str, keep_placeholders: bool) -> None:
        self.label = label
        self.faults = FileFaults(label, apart=FAULTS_APART)
        self.records: list[str] = []
        self.ids: list[str] = []
        self.descriptions: list[str] = []
        self.letters: list[bytes] = []
        self._keep_placeholders = keep_placeholders
        self._distinct_ids: set[str] = set()
        self._illegal: list[int] = []
        self._placeholders: set[int] = set()
        self._notes: Counter[str] = Counter()
        self._first_line = 1

    def check_preamble(self, preamble: str) -> None:
        self._first_line = preamble.count("\n") + 1
        if not (start := preamble.lstrip()):
            return
        shown = start[:40].partition("\n")[0]
        problem, remedy = next(
            (fault for signature, fault in _OTHER_FORMATS.items() if start.startswith(signature)),
            (
                f"text before the first '>' header ({shown!r})",
                "Give FASTA, GenBank, EMBL or GFF3 as plain UTF-8 text, or a sample sheet",
            ),
        )
        line = preamble.count("\n", 0, len(preamble) - len(start))
        raise InputError([Fault(self.label, problem, remedy, line)])

    def add(self, records: list[str]) -> None:
        """The residues of a batch are cleaned in one piece, with '>' between the records."""
        if not records:
            return
        parts = [record.partition("\n") for record in records]
        headers = [part[0].split(None, 1) for part in parts]
        ids = [words[0] if words else "" for words in headers]
        bodies = ">".join([part[2].replace(">", "?") for part in parts])
        cleaned = bodies.encode().translate(_CLEAN, _DROPPED)
        letters = cleaned.split(b">")
        if "-" in bodies:
            self._notes[GAPS] += sum("-" in part[2] for part in parts)
        if b"*" in cleaned or b"." in cleaned:
            letters = [residues.rstrip(_TERMINAL) for residues in letters]
        for place in odd_letters(letters):
            self._note_odd_letters(len(self.ids) + place, letters[place])
        self.records += records
        self.ids += ids
        self._distinct_ids.update(ids)
        self.descriptions += [
            words[1].rstrip().replace("\t", " ") if len(words) == 2 else "" for words in headers
        ]
        self.letters += letters

    def _note_odd_letters(self, number: int, letters: bytes) -> None:
        if _PLACEHOLDER.fullmatch(letters) and not self._keep_placeholders:
            self._placeholders.add(number)
        elif has_illegal_letters(letters):
            self._illegal.append(number)
        else:
            self._notes[ODD_LETTERS] += 1

    def suspects(self) -> int:
        """At least this many records have a fault."""
        repeated = len(self.ids) - len(self._distinct_ids) - len(self._placeholders)
        return max(repeated - 1, len(self._illegal))

    def has_a_chromosome(self, last: int, max_length: int) -> bool:
        """Among the last records, and all so far are nucleotides."""
        too_long = last and max(map(len, self.letters[-last:])) > max_length
        return bool(too_long) and is_nucleotides(b"".join(self.letters))

    @cached_property
    def _header_lines(self) -> list[int]:
        sizes = (record.count("\n") + 1 for record in self.records)
        return list(accumulate(sizes, initial=self._first_line))

    def refuse(self, number: int, problem: str, remedy: str, below: int = 0) -> None:
        """Note a fault `below` lines under the header of a record."""
        protein = UNPRINTABLE.sub("?", self.ids[number])
        self.faults.add(problem, remedy, self._header_lines[number] + below, protein)

    def check_content(self) -> None:
        """Refuse a file that is no proteome at all, without the faults that follow from that."""
        empty, count = self.letters.count(b""), len(self.letters)
        remedy = "Put each sequence on the lines below its header, not on the header line"
        if not count:
            problem, remedy = "the file is empty", "Remove it or download it again"
        elif empty + len(self._placeholders) == count:
            problem = "no record has any residues"
        elif 2 * empty > count:
            problem = f"{empty:,} of {count:,} records are empty"
        elif is_nucleotides(b"".join(self.letters)):
            problem = "these are nucleotides, not amino acids"
            remedy = "Give the proteins or the annotation, or add --call-genes for a prokaryote"
            raise Nucleotides([Fault(self.label, problem, remedy)])
        else:
            for number in self._illegal:
                self._refuse_characters(number)
            return
        raise InputError([Fault(self.label, problem, remedy)])

    def _refuse_characters(self, number: int) -> None:
        record = self.records[number]
        found = _ILLEGAL.search(record, record.index("\n"))
        assert found
        if found[0] == ">":
            problem = "'>' in the middle of a sequence line"
            remedy = "Start each header on a new line (files were probably joined without one)"
        else:
            problem = f"{found[0]!r} in the sequence"
            remedy = "Keep only amino-acid letters in sequence lines"
        self.refuse(number, problem, remedy, record.count("\n", 0, found.start()))

    def check_ids(self) -> None:
        ids, distinct = self.ids, self._distinct_ids
        if len(distinct) == len(ids) and all(ids) and not UNPRINTABLE.search("".join(ids)):
            return
        first_seen: dict[str, int] = {}
        for number, protein in enumerate(ids):
            if UNPRINTABLE.search(protein):
                problem = "the id has a control character, or bytes that are not UTF-8"
                self.refuse(number, problem, "Rename it, or save the file as UTF-8")
            elif number in self._placeholders:
                continue
            elif not protein:
                self.refuse(number, "a header with no id", "Write an id after the '>'")
            elif (first := first_seen.setdefault(protein, number)) != number:
                problem = f"the same id is on line {self._header_lines[first]}"
                self.refuse(number, problem, "Make each header's first word unique")

    def genome(self, name: str) -> Genome:
        ids, reasons = self.ids, {}
        if self._placeholders:
            counts = Counter(ids)
            for number in sorted(self._placeholders):
                # A transcript with no protein may have no id of its own either.
                if not ids[number] or counts[ids[number]] > 1:
                    ids[number] += f"(line:{self._header_lines[number]})"
                words = " ".join(self.records[number].partition("\n")[2].split())
                reasons[ids[number]] = f"{PLACEHOLDER} ({words})"
        if not all(self.letters):
            for protein, record, letters in zip(ids, self.records, self.letters, strict=True):
                if not letters:
                    misplaced = _RESIDUES_IN_HEADER.search(record.partition("\n")[0].rstrip())
                    reasons[protein] = NO_RESIDUES + " below the header line" * bool(misplaced)
        notes = dict(self._notes)
        genome = Genome(name, ids, self.letters, self.descriptions, self.label, notes=notes)
        return exclude(genome, reasons)
