"""How genomes, their proteins and their distinct sequences go into the tables and come back."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import Scoring
from allkin.align.sequences import ALPHABET, Sequences, spell
from allkin.core.arrays import expand
from allkin.store.genome import Genome
from allkin.store.tables import PROTEIN, SEQUENCE, GrowingTables, Tables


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
    details_span: list[int]

    @property
    def proteins(self) -> slice:
        return slice(self.first_protein, self.first_protein + self.protein_count)


@dataclass(frozen=True)
class Details:
    """What is rarely asked about a genome."""

    descriptions: list[str]
    excluded: dict[str, str]
    odd_letters: dict[str, str]  # by protein name, where the residues do not give them back


def read_genomes(tables: Tables) -> list[StoredGenome]:
    lines = tables.read("genomes").tobytes().splitlines()
    return [StoredGenome(**json.loads(line)) for line in lines]


def read_details(tables: Tables, genome: StoredGenome) -> Details:
    packed = tables.read("details", *genome.details_span).tobytes()
    return Details(**json.loads(zlib.decompress(packed)))


class GenomeWriter:
    """Appends genomes. A protein shares the sequence of any live or new one with equal residues."""

    def __init__(
        self, tables: GrowingTables, scoring: Scoring, live: NDArray[np.bool_], next_genome: int
    ) -> None:
        self._tables = tables
        self._scoring = scoring
        self._next_genome = next_genome
        digests = tables.read("sequences")["digest"]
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

        details = Details(genome.descriptions, genome.excluded, odd)
        packed = zlib.compress(json.dumps(vars(details)).encode(), 1)
        stored = StoredGenome(
            id=self._next_genome,
            name=genome.name,
            checksum=genome.checksum,
            source=genome.source,
            first_protein=tables.rows["proteins"],
            protein_count=count,
            residues=sum(map(len, plain)),
            excluded_count=len(genome.excluded),
            notes=genome.notes,
            details_span=[tables.rows["details"], tables.rows["details"] + len(packed)],
        )
        tables.append("names", names)
        tables.append("proteins", proteins)
        tables.append("details", packed)
        tables.append("genomes", json.dumps(vars(stored)).encode() + b"\n")
        self._next_genome += 1
        return stored.id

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
