"""A finished state of a project. It never changes, so any number of processes may read it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from mmap import mmap
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences, spell
from allkin.core.adjacency import Adjacency
from allkin.core.arrays import offsets_of, take
from allkin.core.errors import AllkinError
from allkin.store import catalogue
from allkin.store.catalogue import Details, StoredGenome
from allkin.store.genome import Genome
from allkin.store.layout import Layout, NotFound
from allkin.store.manifest import Manifest
from allkin.store.pair_index import PairIndex
from allkin.store.settings import Settings
from allkin.store.tables import Tables

LIVE_PROTEIN = np.dtype([("id", "<i4"), ("genome", "<i4"), ("sequence", "<i4")])


def turn(pairs: NDArray[np.void], where: NDArray[np.bool_] | np.bool_) -> None:
    """Swap the two sides of these PAIR rows, in place."""
    for one, other in (("first", "second"), ("start1", "start2"), ("end1", "end2")):
        ones, others = pairs[one].copy(), pairs[other].copy()
        pairs[one], pairs[other] = np.where(where, others, ones), np.where(where, ones, others)


class Release:
    """Genomes, proteins and sequences have ids that last for the project's life.

    A protein is live while its genome is in the release, and a sequence while a live protein has
    it. Arrays indexed by id also have entries for the dead.
    """

    def __init__(self, layout: Layout, settings: Settings, manifest: Manifest) -> None:
        self.layout = layout
        self.folder = layout.root
        self.settings = settings
        self.manifest = manifest
        self.number = manifest.number
        self.tables = Tables(layout, manifest.rows)

    @classmethod
    def open(cls, folder: str | PathLike[str], number: int | None = None) -> Release:
        """The newest release, unless a number is given."""
        layout = Layout(Path(folder))
        settings = Settings.from_options(layout.stored_options())
        newest = layout.newest_release()
        if not newest:
            raise AllkinError(
                f"{folder} has no results yet. Wait for its run, or repeat `allkin run` to resume."
            )
        if number is not None and not 1 <= number <= newest:
            raise NotFound(f"{folder} has releases 1 to {newest}, not {number}.")
        return cls(layout, settings, Manifest.read(layout.manifest(number or newest)))

    def prepare_lookups(self) -> None:
        """Load now what the first queries would wait for."""
        for name in ("_pair_index", "name_offsets", "copy_counts", "protein_ranks", "family"):
            getattr(self, name)

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring.from_bytes(self.layout.scoring.read_bytes())

    # Genomes

    @cached_property
    def all_genomes(self) -> list[StoredGenome]:
        """By id."""
        return catalogue.read_genomes(self.tables)

    @cached_property
    def genomes(self) -> list[StoredGenome]:
        """The live ones, sorted by name."""
        return sorted((self.all_genomes[k] for k in self.manifest.genomes), key=lambda g: g.name)

    @cached_property
    def genomes_by_name(self) -> dict[str, StoredGenome]:
        return {genome.name: genome for genome in self.genomes}

    def genome(self, name: str) -> StoredGenome:
        if name not in self.genomes_by_name:
            raise NotFound(f"The project has no genome named {name!r}.")
        return self.genomes_by_name[name]

    def details(self, genome: StoredGenome) -> Details:
        return catalogue.read_details(self.tables, genome)

    def read_genome(self, name: str) -> Genome:
        """As it was given."""
        genome = self.genome(name)
        details = self.details(genome)
        proteins = range(genome.proteins.start, genome.proteins.stop)
        names = self.protein_names(proteins)
        letters = [self._letters(*each, details) for each in zip(proteins, names, strict=True)]
        return Genome(
            name,
            names,
            letters,
            details.descriptions,
            genome.source,
            details.excluded,
            genome.notes,
        )

    # Proteins

    @cached_property
    def protein_table(self) -> NDArray[np.void]:
        """PROTEIN rows, by id."""
        return self.tables.map("proteins")

    def proteins(self) -> NDArray[np.void]:
        """The live ones, in order of id."""
        ids = np.flatnonzero(self._is_live(self.protein_table["genome"]))
        rows = np.empty(len(ids), LIVE_PROTEIN)
        rows["id"] = ids
        for column in ("genome", "sequence"):
            rows[column] = self.protein_table[column][ids]
        return rows

    def _is_live(self, genomes: NDArray[np.int32]) -> NDArray[np.bool_]:
        return np.isin(genomes, self.manifest.genomes)

    @cached_property
    def protein_order(self) -> NDArray[np.int32]:
        """The live proteins, sorted by their genome's name and then by their own."""
        order = np.empty(sum(genome.protein_count for genome in self.genomes), np.int32)
        start = 0
        for genome in self.genomes:
            places = start + self.protein_table["name_rank"][genome.proteins]
            order[places] = genome.first_protein + np.arange(genome.protein_count)
            start += genome.protein_count
        return order

    @cached_property
    def protein_ranks(self) -> NDArray[np.int32]:
        """Each protein's place in `protein_order`; -1 for the dead."""
        ranks = np.full(len(self.protein_table), -1, np.int32)
        ranks[self.protein_order] = np.arange(len(self.protein_order))
        return ranks

    @cached_property
    def _names(self) -> mmap | bytes:
        return self.tables.map_bytes("names")

    @cached_property
    def name_offsets(self) -> NDArray[np.int64]:
        """Where each protein's line starts in the table `names`, and where the last one ends."""
        return np.concatenate(([0], self.protein_table["name_end"] + 1))

    def protein_names(self, proteins: ArrayLike) -> list[str]:
        ids = np.asarray(proteins, np.int64)
        spans = map(slice, self.name_offsets[ids].tolist(), self.name_offsets[ids + 1].tolist())
        return b"".join(map(self._names.__getitem__, spans)).decode().split("\n")[:-1]

    def genome_of(self, protein: int) -> StoredGenome:
        return self.all_genomes[self.protein_table["genome"][protein]]

    def protein_letters(self, protein: int) -> bytes:
        details = self.details(self.genome_of(protein))
        return self._letters(protein, self.protein_names([protein])[0], details)

    def _letters(self, protein: int, name: str, details: Details) -> bytes:
        if name in details.odd_letters:
            return details.odd_letters[name].encode()
        return spell(self._mapped[self.protein_table["sequence"][protein]])

    def protein_description(self, protein: int) -> str:
        genome = self.genome_of(protein)
        return self.details(genome).descriptions[protein - genome.first_protein]

    def find_protein(self, genome: str, name: str) -> int:
        protein = self._find(self.genome(genome), name)
        if protein is None:
            reason = self.details(self.genome(genome)).excluded.get(name)
            why = f" It was excluded: {reason}." if reason else ""
            raise NotFound(f"Genome {genome!r} has no protein named {name!r}.{why}")
        return protein

    def find_proteins(self, name: str) -> list[int]:
        """The proteins of that name in any genome."""
        found = (self._find(genome, name) for genome in self.genomes)
        return [protein for protein in found if protein is not None]

    def _find(self, genome: StoredGenome, name: str) -> int | None:
        start, stop = self.name_offsets[[genome.proteins.start, genome.proteins.stop]]
        line = f"\n{name}\n".encode(errors="surrogatepass")
        place = (b"\n" + self._names[start:stop]).find(line)
        if place < 0 or "\n" in name:
            return None
        return int(self.name_offsets.searchsorted(start + place))

    # Sequences

    def sequences(self) -> Sequences:
        """Every sequence ever stored. Its position is its id."""
        return Sequences(self._mapped.ids, self._mapped.offsets, self.tables.read("residues"))

    @cached_property
    def _mapped(self) -> Sequences:
        ids = np.arange(len(self.lengths), dtype=np.int32)
        return Sequences(ids, offsets_of(self.lengths), self.tables.map("residues"))

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return self.tables.read("sequences")["length"].astype(np.int64)

    @cached_property
    def self_scores(self) -> NDArray[np.float64]:
        return self.tables.read("sequences")["self_score"].copy()

    @cached_property
    def proteins_by_sequence(self) -> Adjacency:
        proteins = self.proteins()
        return Adjacency.of(proteins["sequence"], proteins["id"], self.tables.rows["sequences"])

    def copies(self, sequence: int) -> NDArray[np.int64]:
        return self.proteins_by_sequence.targets_of(sequence)

    @cached_property
    def copy_counts(self) -> NDArray[np.int64]:
        return self.proteins_by_sequence.degrees

    # Clusters, pairs and families

    def scan_members(self, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.void]]:
        """MEMBER rows in the order in which they were added, dead sequences too."""
        return self.tables.scan("members", start, stop)

    def scan_pairs(self, columns: Sequence[str] | None = None) -> Iterator[NDArray[np.void]]:
        """PAIR rows between sequences, dead ones too. Their order differs from run to run."""
        for chunk in self.tables.scan("pairs"):
            yield chunk if columns is None else chunk[list(columns)]

    @cached_property
    def _pair_index(self) -> PairIndex:
        return PairIndex(self.tables)

    def pairs_of(self, sequence: int) -> NDArray[np.void]:
        """Its PAIR rows with live sequences, kept or not, turned so that it comes first."""
        pairs = self._pair_index.pairs_of(sequence)
        turn(pairs, pairs["first"] != sequence)
        pairs = take(pairs, self.copy_counts[pairs["second"]] > 0)
        return pairs.take(pairs["second"].argsort())

    @cached_property
    def family(self) -> NDArray[np.int32]:
        """Each protein's family number; 0 for the dead."""
        family = np.zeros(len(self.protein_table), np.int32)
        for rows in self.tables.scan("families"):
            # Where an index repeats, NumPy assigns the last value.
            family[rows["protein"].astype(np.int64)] = rows["family"].copy()
        family[~self._is_live(self.protein_table["genome"])] = 0
        return family

    @cached_property
    def family_changes(self) -> NDArray[np.void]:
        """FAMILY_CHANGE rows of this release and all before it."""
        return self.tables.read("family_changes")
