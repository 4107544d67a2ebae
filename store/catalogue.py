"""How genomes, their proteins and their distinct sequences go into the tables and come back."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import Scoring
from allkin.align.sequences import ALPHABET, Sequences, spell
from allkin.core.arrays import expand
from allkin.store.genome import Genome
from allkin.store.tables import PROTEIN, SEQUENCE, Tables
from allkin.store.writer import TableWriter

ANNOTATION_ROWS = 512  # proteins in one JSON object of the table `details`


@dataclass(frozen=True)
class StoredGenome:
    """Its proteins have consecutive ids, in the order of its file."""

    id: int
    name: str
    checksum: str
    source: str
    first_protein: int
    protein_count: int
    residues: int
    excluded_count: int
    notes: dict[str, int]
    details_offsets: list[int]  # of its objects in the table `details`, and of their end
    organism: str = ""
    annotation_checksum: str = ""

    @property
    def proteins(self) -> slice:
        return slice(self.first_protein, self.first_protein + self.protein_count)

    def erased(self) -> StoredGenome:
        """With nothing but its place among the proteins."""
        return StoredGenome(
            self.id, "", "", "", self.first_protein, self.protein_count, 0, 0, {}, []
        )


@dataclass(frozen=True)
class Details:
    """What is rarely asked about a genome."""

    descriptions: list[str]
    excluded: dict[str, str]
    odd_letters: dict[str, str]  # by protein name, where the residues do not give them back
    annotation: dict[str, list[str]] = field(default_factory=dict)


class Catalogue:
    """A genome's details are an object for its odd proteins, and one for each run of all."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables

    def records(self) -> list[StoredGenome]:
        """A genome has a further one each time that it got new descriptions."""
        lines = self.tables.read("genomes").tobytes().splitlines()
        return [StoredGenome(**json.loads(line)) for line in lines]

    @cached_property
    def genomes(self) -> list[StoredGenome]:
        """By id."""
        return [*{genome.id: genome for genome in self.records()}.values()]

    def _objects(self, offsets: Sequence[int]) -> list[dict]:
        lines = self.tables.read("details", offsets[0], offsets[-1]).tobytes().splitlines()
        return [json.loads(line) for line in lines]

    def exceptions(self, genome: StoredGenome) -> Details:
        """Only its excluded proteins and odd letters."""
        return Details([], **self._objects(genome.details_offsets[:2])[0])

    def details(self, genome: StoredGenome) -> Details:
        exceptions, *runs = self._objects(genome.details_offsets)
        names = runs[0] if runs else ()
        columns = {name: [cell for run in runs for cell in run[name]] for name in names}
        return Details(columns.pop("description", []), annotation=columns, **exceptions)

    def annotation(self, genome: StoredGenome, position: int) -> dict[str, str]:
        run, row = divmod(position, ANNOTATION_ROWS)
        [columns] = self._objects(genome.details_offsets[run + 1 : run + 3])
        return {name: cells[row] for name, cells in columns.items()}


def append_genome_record(tables: TableWriter, genome: StoredGenome, details: Details) -> None:
    columns = {"description": details.descriptions} | details.annotation
    runs = (
        {name: cells[start : start + ANNOTATION_ROWS] for name, cells in columns.items()}
        for start in range(0, len(details.descriptions), ANNOTATION_ROWS)
    )
    exceptions = {"excluded": details.excluded, "odd_letters": details.odd_letters}
    lines = [json.dumps(each).encode() + b"\n" for each in (exceptions, *runs)]
    offsets = [*accumulate(map(len, lines), initial=tables.rows["details"])]
    tables.append("details", b"".join(lines))
    record = replace(genome, details_offsets=offsets)
    tables.append("genomes", json.dumps(vars(record)).encode() + b"\n")


class GenomeWriter:
    """Appends genomes. A protein shares the sequence of any live or new one with equal residues."""

    def __init__(
        self, tables: TableWriter, old: Catalogue, scoring: Scoring, live: NDArray[np.bool_]
    ) -> None:
        self._tables = tables
        self._old = old
        self._scoring = scoring
        self._next_genome = len(old.genomes)
        digests = old.tables.read("sequences")["digest"]
        # Sorting by a digest's first half is much quicker, and the second settles the rare tie.
        halves = np.ascontiguousarray(digests).view("<u8").reshape(-1, 2)
        ids = np.flatnonzero(live)
        self._old_ids = ids[halves[ids, 0].argsort()]
        self._old_heads = halves[self._old_ids, 0]
        self._old_tails = halves[self._old_ids, 1]
        self._seen: dict[bytes, int] = {}  # by letters

    def append(self, genome: Genome) -> int:
        """Store a genome and return its id."""
        tables = self._tables
        odd = {
            name: letters.decode()
            for name, letters in zip(genome.ids, genome.letters, strict=True)
            if letters.translate(None, ALPHABET)
        }
        plain = [
            spell(Sequences.encode([letters]).residues) if name in odd else letters
            for name, letters in zip(genome.ids, genome.letters, strict=True)
        ]
        self._add_sequences([each for each in dict.fromkeys(plain) if each not in self._seen])

        count = len(genome.ids)
        names = "\n".join([*genome.ids, ""]).encode()
        proteins = np.empty(count, PROTEIN)
        proteins["genome"] = self._next_genome
        proteins["sequence"] = [self._seen[letters] for letters in plain]
        newlines = np.flatnonzero(np.frombuffer(names, np.uint8) == ord("\n"))
        proteins["name_end"] = tables.rows["names"] + newlines
        proteins["name_rank"][sorted(range(count), key=genome.ids.__getitem__)] = np.arange(count)

        stored = StoredGenome(
            id=self._next_genome,
            name=genome.name,
            checksum=genome.checksum,
            source="",
            first_protein=tables.rows["proteins"],
            protein_count=count,
            residues=sum(map(len, plain)),
            excluded_count=0,
            notes={},
            details_offsets=[],
        )
        tables.append("names", names)
        tables.append("proteins", proteins)
        self._describe(stored, genome, odd)
        self._next_genome += 1
        return stored.id

    def annotate(self, stored: StoredGenome, genome: Genome) -> None:
        """Give a stored genome the descriptions of one with the same proteins."""
        assert stored.checksum == genome.checksum
        self._describe(stored, genome, self._old.exceptions(stored).odd_letters)

    def _describe(self, stored: StoredGenome, genome: Genome, odd: dict[str, str]) -> None:
        described = replace(
            stored,
            source=genome.source,
            excluded_count=len(genome.excluded),
            notes=genome.notes,
            organism=genome.organism,
            annotation_checksum=genome.annotation_checksum,
        )
        details = Details(genome.descriptions, genome.excluded, odd, genome.annotation)
        append_genome_record(self._tables, described, details)

    def _add_sequences(self, unseen: Sequence[bytes]) -> None:
        joined = b"".join([hashlib.sha256(letters).digest()[:16] for letters in unseen])
        ids = self._find_old(np.frombuffer(joined, "<u8").reshape(-1, 2))
        new = np.flatnonzero(ids < 0)
        ids[new] = self._tables.rows["sequences"] + np.arange(len(new))
        self._seen.update(zip(unseen, ids.tolist(), strict=True))

        sequences = Sequences.encode([unseen[position] for position in new.tolist()])
        rows = np.empty(len(new), SEQUENCE)
        rows["length"] = sequences.lengths
        rows["self_score"] = self._scoring.self_scores(sequences)
        rows["digest"] = np.frombuffer(joined, "S16")[new]
        self._tables.append("sequences", rows)
        self._tables.append("residues", sequences.residues)

    def _find_old(self, digests: NDArray[np.uint64]) -> NDArray[np.int64]:
        """The id of the live sequence with each digest, or -1."""
        heads, tails = digests.T
        starts, stops = (self._old_heads.searchsorted(heads, side) for side in ("left", "right"))
        asked, places = expand(starts, stops - starts)
        equal = self._old_tails[places] == tails[asked]
        ids = np.full(len(digests), -1)
        ids[asked[equal]] = self._old_ids[places[equal]]
        return ids
