"""The genomes, proteins and sequences of a release."""

from __future__ import annotations

from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.sequences import Sequences, spell
from allkin.core.adjacency import Adjacency
from allkin.core.arrays import offsets_of
from allkin.store.catalogue import Catalogue, Details, StoredGenome
from allkin.store.genome import Genome
from allkin.store.layout import NotFound
from allkin.store.manifest import Manifest

LIVE_PROTEIN = np.dtype([("id", "<i4"), ("genome", "<i4"), ("sequence", "<i4")])

# The cached properties that follow from the genomes alone.
LOADED_ONCE = (
    "protein_table",
    "protein_order",
    "protein_ranks",
    "name_bytes",
    "name_offsets",
    "lengths",
    "self_scores",
    "proteins_by_sequence",
    "copy_counts",
)


class StoredProteomes:
    """Genomes, proteins and sequences have ids that last for the project's life.

    A protein is live while its genome is in the release, and a sequence while a live protein has
    it. Arrays indexed by id also have entries for the dead.
    """

    def __init__(self, catalogue: Catalogue, manifest: Manifest) -> None:
        self.catalogue = catalogue
        self.tables = catalogue.tables
        self.manifest = manifest

    # Genomes

    @property
    def all_genomes(self) -> list[StoredGenome]:
        """By id."""
        return self.catalogue.genomes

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
        return self.catalogue.details(genome)

    def excluded(self, genome: StoredGenome) -> dict[str, str]:
        """Why each of the proteins that were left out was."""
        return self.catalogue.exceptions(genome).excluded if genome.excluded_count else {}

    def read_genome(self, name: str) -> Genome:
        """As it was given."""
        genome = self.genome(name)
        details = self.details(genome)
        proteins = np.arange(genome.proteins.start, genome.proteins.stop)
        return Genome(
            name,
            self.protein_names(proteins),
            self.letters_of(proteins),
            details.descriptions,
            genome.source,
            details.excluded,
            genome.notes,
            genome.organism,
            details.annotation,
        )

    # Proteins

    @cached_property
    def protein_table(self) -> NDArray[np.void]:
        """PROTEIN rows, by id."""
        return self.tables.read("proteins")

    def proteins(self) -> NDArray[np.void]:
        """The live ones, in order of id."""
        ids = np.flatnonzero(self._is_live(self.protein_table["genome"]))
        rows = np.empty(len(ids), LIVE_PROTEIN)
        rows["id"], chosen = ids, ids if len(ids) < len(self.protein_table) else slice(None)
        for column in ("genome", "sequence"):
            rows[column] = self.protein_table[column][chosen]
        return rows

    def _is_live(self, genomes: NDArray[np.int32]) -> NDArray[np.bool_]:
        live = np.zeros(len(self.all_genomes), np.bool_)
        live[self.manifest.genomes] = True
        return live.take(genomes)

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
    def name_bytes(self) -> bytes:
        """One line for each protein, by id."""
        return self.tables.read("names").tobytes()

    @cached_property
    def name_offsets(self) -> NDArray[np.int64]:
        """Where each protein's line starts in `name_bytes`, and where the last one ends."""
        return np.concatenate(([0], self.protein_table["name_end"] + 1))

    def protein_names(self, proteins: ArrayLike) -> list[str]:
        ids = np.asarray(proteins, np.int64)
        spans = map(slice, self.name_offsets[ids].tolist(), self.name_offsets[ids + 1].tolist())
        return b"".join(map(self.name_bytes.__getitem__, spans)).decode().split("\n")[:-1]

    def genome_of(self, protein: int) -> StoredGenome:
        return self.all_genomes[self.protein_table["genome"][protein]]

    def protein_letters(self, protein: int) -> bytes:
        return self.letters_of([protein])[0]

    def letters_of(self, proteins: ArrayLike) -> list[bytes]:
        """As they were given: a letter that is stored as X comes back."""
        ids = np.asarray(proteins, np.int64)
        sequences = self.sequences_of(self.protein_table["sequence"][ids])
        text = spell(sequences.residues)
        letters = [text[start:stop] for start, stop in pairwise(sequences.offsets.tolist())]
        odd_letters = cache(lambda k: self.catalogue.exceptions(self.all_genomes[k]).odd_letters)
        places = [place for place, each in enumerate(letters) if b"X" in each]
        for place, name in zip(places, self.protein_names(ids[places]), strict=True):
            if odd := odd_letters(self.protein_table["genome"][ids[place]]).get(name):
                letters[place] = odd.encode()
        return letters

    def annotation(self, protein: int) -> dict[str, str]:
        """Its description, and the columns that its genome's file stated."""
        genome = self.genome_of(protein)
        return self.catalogue.annotation(genome, protein - genome.first_protein)

    def protein_description(self, protein: int) -> str:
        return self.annotation(protein)["description"]

    def find_protein(self, genome: str, name: str) -> int:
        protein = self._find(self.genome(genome), name)
        if protein is None:
            reason = self.excluded(self.genome(genome)).get(name)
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
        place = (b"\n" + self.name_bytes[start:stop]).find(line)
        if place < 0 or "\n" in name:
            return None
        return int(self.name_offsets.searchsorted(start + place))

    # Sequences

    @property
    def sequence_count(self) -> int:
        return self.tables.rows["sequences"]

    def sequences(self, start: int = 0, stop: int | None = None) -> Sequences:
        """Those with these ids. By default all that were ever stored, each at its id."""
        ids = np.arange(self.sequence_count, dtype=np.int32)[start:stop]
        offsets = self._residue_offsets[start : start + len(ids) + 1]
        residues = self.tables.read("residues", *offsets[[0, -1]].tolist())
        return Sequences(ids, offsets - offsets[0], residues)

    def sequences_of(self, sequences: ArrayLike) -> Sequences:
        ids = np.asarray(sequences, np.int32)
        starts, stops = self._residue_offsets[ids], self._residue_offsets[ids + 1]
        residues = self.tables.read_spans("residues", starts, stops)
        return Sequences(ids, offsets_of(stops - starts), residues)

    @cached_property
    def _residue_offsets(self) -> NDArray[np.int64]:
        return offsets_of(self.lengths)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return self.tables.read("sequences")["length"].astype(np.int64)

    @cached_property
    def self_scores(self) -> NDArray[np.float64]:
        return self.tables.read("sequences")["self_score"].copy()

    @cached_property
    def proteins_by_sequence(self) -> Adjacency:
        proteins = self.proteins()
        return Adjacency.of(proteins["sequence"], proteins["id"], self.sequence_count)

    def copies(self, sequence: int) -> NDArray[np.int64]:
        return self.proteins_by_sequence.targets_of(sequence)

    @cached_property
    def copy_counts(self) -> NDArray[np.int64]:
        sequences = self.protein_table["sequence"][self._is_live(self.protein_table["genome"])]
        return np.bincount(sequences, minlength=self.sequence_count)
