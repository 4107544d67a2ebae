"""One proteome as a FASTA file."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from string import ascii_letters, ascii_lowercase, ascii_uppercase

from allkin.align.sequences import ALPHABET
from allkin.formats.faults import Fault, InputError, gathering
from allkin.formats.limits import MAX_LENGTH
from allkin.formats.names import UNPRINTABLE, check_name
from allkin.formats.text import read_text
from allkin.store.genome import Genome

# The keys of Genome.notes.
ODD_LETTERS = "odd_letters"
GAPS = "gaps_removed"

_BLANKS = " \t\n"
_STOPS = "*."
_UPPER_CASE = bytes.maketrans(ascii_lowercase.encode(), ascii_uppercase.encode())
_DROPPED = f"{_BLANKS}-".encode()
_TERMINAL = _STOPS.encode()
_LEGAL = (ascii_uppercase + _STOPS).encode()
_ILLEGAL = re.compile(f"[^{ascii_letters}{_STOPS}{_BLANKS}-]")

_OTHER_FORMATS = {
    "LOCUS": ("this is a GenBank file", "Give its proteins as FASTA"),
    "ID   ": ("this is an EMBL or UniProt text file", "Give its proteins as FASTA"),
    "@": ("this looks like FASTQ reads", "Give the annotated genome's proteins as FASTA"),
    "<": ("this is HTML or XML, perhaps from a failed download", "Download the FASTA file again"),
    "PK\x03\x04": ("this is a zip archive", "Unpack it and give the folder"),
}


def read_genome(
    path: Path,
    name: str,
    *,
    max_length: int = MAX_LENGTH,
    max_bytes: int | None = None,
    label: str | None = None,
) -> Genome:
    """The genome in a FASTA file, or an InputError that lists all of the file's faults.

    `max_bytes` limits the size after decompression. Messages call the file `label`.
    """
    label = label or str(path)
    faults: list[Fault] = []
    with gathering(faults):
        check_name(name, label)
    text = read_text(path, label=label, max_bytes=max_bytes)
    with gathering(faults):
        genome = parse_genome(text, name, label, max_length=max_length)
    if faults:
        raise InputError(faults)
    return genome


def parse_genome(text: str, name: str, label: str, *, max_length: int = MAX_LENGTH) -> Genome:
    """The genome in FASTA text whose lines end in a bare newline."""
    file = _Records(text, label)
    ids, descriptions, letters = [], [], []
    notes: Counter[str] = Counter()
    for number, record in enumerate(file.records):
        header, _, body = record.partition("\n")
        words = header.split(None, 1)
        ids.append(words[0] if words else "")
        descriptions.append(words[1].rstrip().replace("\t", " ") if len(words) == 2 else "")
        residues = body.encode().translate(_UPPER_CASE, _DROPPED).rstrip(_TERMINAL)
        letters.append(residues)
        if "-" in body:
            notes[GAPS] += 1
        if odd := residues.translate(None, ALPHABET):
            notes[ODD_LETTERS] += 1
            if odd.translate(None, _LEGAL):
                file.refuse_characters(number, ids[-1])

    file.check_content(letters)
    file.check_ids(ids)
    for number in (k for k, residues in enumerate(letters) if len(residues) > max_length):
        problem = f"{len(letters[number]):,} residues, over the limit of {max_length:,}"
        remedy = "Remove it if it is a translated chromosome, or raise --max-length"
        file.refuse(number, ids[number], problem, remedy)
    if file.faults:
        raise InputError(sorted(file.faults, key=lambda fault: fault.line or 0))

    genome = Genome(name, ids, letters, descriptions, label, notes=dict(notes))
    return exclude(genome, {ids[k]: "no residues" for k in range(len(ids)) if not letters[k]})


def exclude(genome: Genome, reasons: dict[str, str]) -> Genome:
    """The genome with these proteins moved to its excluded ones."""
    if not reasons:
        return genome
    kept = [k for k, protein in enumerate(genome.ids) if protein not in reasons]
    return Genome(
        genome.name,
        [genome.ids[k] for k in kept],
        [genome.letters[k] for k in kept],
        [genome.descriptions[k] for k in kept],
        genome.source,
        genome.excluded | reasons,
        genome.notes,
    )


def genome_headers(genome: Genome) -> list[str]:
    return [" ".join(words).rstrip() for words in zip(genome.ids, genome.descriptions, strict=True)]


def write_fasta(path: Path, headers: Iterable[str], letters: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        for header, residues in zip(headers, letters, strict=True):
            file.write(b">%b\n%b\n" % (header.encode(), residues))


def _is_nucleotides(letters: bytes) -> bool:
    """Nearly all letters are bases, and all four bases occur, as in no simple protein."""
    others = len(letters.translate(None, b"ACGTUNX"))
    if others > 0.1 * len(letters):
        return False
    counts = [*map(letters.count, b"ACG"), letters.count(b"T") + letters.count(b"U")]
    bases = sum(counts)
    return bases >= max(12, 9 * others) and min(counts) >= 0.02 * bases


class _Records:
    """A file cut at its headers, and its faults. Lines are counted only to describe a fault."""

    def __init__(self, text: str, label: str) -> None:
        self.label = label
        self.faults: list[Fault] = []
        self.preamble, *self.records = ("\n" + text).split("\n>")
        if start := self.preamble.lstrip():
            line = self.preamble.count("\n", 0, len(self.preamble) - len(start))
            raise InputError([Fault(label, *self._describe_preamble(start), line)])
        if not self.records:
            raise InputError([Fault(label, "the file is empty", "Remove it or download it again")])

    @staticmethod
    def _describe_preamble(start: str) -> tuple[str, str]:
        for signature, description in _OTHER_FORMATS.items():
            if start.startswith(signature):
                return description
        shown = start[:40].partition("\n")[0]
        return (
            f"text before the first '>' header ({shown!r})",
            "Give protein FASTA as plain UTF-8 text, or a sample sheet named *.csv or *.tsv",
        )

    @cached_property
    def header_lines(self) -> list[int]:
        sizes = (record.count("\n") + 1 for record in self.records)
        return list(accumulate(sizes, initial=self.preamble.count("\n") + 1))

    def refuse(self, number: int, protein: str, problem: str, remedy: str, below: int = 0) -> None:
        """Note a fault `below` lines under the header of a record."""
        line = self.header_lines[number] + below
        self.faults.append(Fault(self.label, problem, remedy, line, UNPRINTABLE.sub("?", protein)))

    def refuse_characters(self, number: int, protein: str) -> None:
        record = self.records[number]
        found = _ILLEGAL.search(record, record.index("\n"))
        assert found
        if found[0] == ">":
            problem = "'>' in the middle of a sequence line"
            remedy = "Start each header on a new line (files were probably joined without one)"
        else:
            problem = f"{found[0]!r} in the sequence"
            remedy = "Keep only amino-acid letters in sequence lines"
        self.refuse(number, protein, problem, remedy, record.count("\n", 0, found.start()))

    def check_content(self, letters: list[bytes]) -> None:
        """Refuse a file that is no proteome at all, without the faults that follow from that."""
        if not any(letters):
            problem = "no record has any residues"
            remedy = "Put each sequence on the lines below its header"
        elif _is_nucleotides(b"".join(letters)):
            problem = "these are nucleotides, not amino acids"
            remedy = "Give the genome's translated proteins"
        else:
            return
        raise InputError([Fault(self.label, problem, remedy)])

    def check_ids(self, ids: list[str]) -> None:
        if all(ids) and len(set(ids)) == len(ids) and not UNPRINTABLE.search("".join(ids)):
            return
        first_seen: dict[str, int] = {}
        for number, protein in enumerate(ids):
            if not protein:
                self.refuse(number, "", "a header with no id", "Write an id after the '>'")
            elif UNPRINTABLE.search(protein):
                problem = "the id has a control character, or bytes that are not UTF-8"
                self.refuse(number, protein, problem, "Rename it, or save the file as UTF-8")
            elif (first := first_seen.setdefault(protein, number)) != number:
                problem = f"the same id is on line {self.header_lines[first]}"
                self.refuse(number, protein, problem, "Make each header's first word unique")
