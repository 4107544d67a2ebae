"""A finished state of a project. It never changes, so any number of processes may read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.pairs import PAIR
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences, spell
from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate, offsets_of, take
from allkin.core.errors import AllkinError
from allkin.store import history, lock
from allkin.store.catalogue import Details, StoredGenome
from allkin.store.contents import Contents
from allkin.store.curation import CuratedCluster
from allkin.store.damage import Damaged
from allkin.store.derived import AnyDerived, NotDerived
from allkin.store.format_1 import Format1Snapshot
from allkin.store.genome import Genome
from allkin.store.layout import Layout, NotFound
from allkin.store.manifest import FAMILIES, Manifest
from allkin.store.pairs import StoredPairs
from allkin.store.segments import Columns, Pairs
from allkin.store.settings import Settings
from allkin.store.snapshot import Snapshot

LIVE_PROTEIN = np.dtype([("id", "<i4"), ("genome", "<i4"), ("sequence", "<i4")])

# The cached properties that follow from the genomes alone.
_OF_GENOMES = (
    "protein_table",
    "protein_order",
    "protein_ranks",
    "name_bytes",
    "name_offsets",
    "lengths",
    "proteins_by_sequence",
    "copy_counts",
)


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

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        manifest: Manifest,
        snapshot: Snapshot | None = None,
    ) -> None:
        self.layout = layout
        self.folder = layout.root
        self.settings = settings
        self.manifest = manifest
        self.number = manifest.number
        self._snapshot = snapshot or Snapshot(layout, Contents())
        self.catalogue = self._snapshot.catalogue(manifest)
        self.tables = self.catalogue.tables

    @classmethod
    def open(cls, folder: str | PathLike[str], number: int | None = None) -> Release:
        """The newest release, unless a number is given or a writer is still deriving from it."""
        return cls._open(folder, partial(_manifest_to_read, number=number))

    @classmethod
    def open_draft(cls, folder: str | PathLike[str]) -> Release:
        """The project as its open change leaves it, or else its newest release, or release 0."""
        return cls._open(folder, _draft_manifest)

    @classmethod
    def _open(cls, folder: str | PathLike[str], choose: Callable[[Snapshot], Manifest]) -> Release:
        layout = Layout(Path(folder))
        settings = Settings.from_options(layout.stored_options())
        while True:  # again if a writer has replaced files meanwhile
            is_old = layout.has_format_1()
            snapshot = (
                Format1Snapshot(layout) if is_old else Snapshot(layout, layout.read_contents())
            )
            try:
                manifest = choose(snapshot)
            except Damaged:
                if snapshot.is_current():
                    raise
            else:
                if snapshot.hold(manifest) or snapshot.is_current():
                    return cls(layout, settings, manifest, snapshot)

    @classmethod
    def empty(cls, folder: str | PathLike[str]) -> Release:
        """Release 0, which has no genomes."""
        layout = Layout(Path(folder))
        return cls(layout, Settings.from_options(layout.stored_options()), Manifest())

    def sharing(self, other: Release) -> Release:
        """Take over what `other` has loaded, if it has the same genomes."""
        ours, theirs = self.manifest, other.manifest
        if (ours.identity, ours.rows.get("names")) == (theirs.identity, theirs.rows.get("names")):
            vars(self).update({k: v for k, v in vars(other).items() if k in _OF_GENOMES})
        return self

    def prepare_lookups(self) -> None:
        """Load now what the first queries would wait for."""
        for name in (*_OF_GENOMES, *(["family"] if self.has(FAMILIES) else [])):
            getattr(self, name)

    @property
    def fingerprint(self) -> str:
        """Differs between any two releases whose tables may differ."""
        return self.manifest.fingerprint

    def history(self) -> list[Manifest]:
        """The manifests up to this one that are kept and can be read."""
        return [*history.manifests(self.layout, self.number - 1), self.manifest]

    @property
    def scoring(self) -> Scoring:
        return self._snapshot.scoring

    @property
    def curation(self) -> list[CuratedCluster]:
        return self._snapshot.curation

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
        return self.proteins_by_sequence.degrees

    # Clusters and pairs

    @property
    def member_count(self) -> int:
        return self.tables.rows["members"]

    def scan_members(self, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.void]]:
        """MEMBER rows in the order in which they were added, dead sequences too."""
        return self.tables.scan("members", start, stop)

    @property
    def pair_count(self) -> int:
        """Of the stored pairs between sequences, dead ones too."""
        return self.tables.rows["pairs"]

    @cached_property
    def _pairs(self) -> StoredPairs:
        return self._snapshot.pairs(self.manifest)

    def scan_pairs(self, columns: Columns = None) -> Iterator[Pairs]:
        """PAIR rows between sequences, dead ones too. Their order differs from run to run."""
        return self._pairs.scan(columns)

    def scan_new_pairs(self, since: Release, columns: Columns = None) -> Iterator[Pairs]:
        return self._snapshot.pairs(self.manifest, since.manifest).scan(columns)

    def select_pairs(
        self, sequences: ArrayLike, among: ArrayLike | None = None, columns: Columns = None
    ) -> Iterator[Pairs]:
        """Each stored pair that has one end in `sequences` and, if given, the other in `among`."""
        return self._pairs.select(sequences, among, columns)

    def packed_pairs(
        self, columns: Columns = None, since: Release | None = None
    ) -> Iterator[bytes]:
        """Checked but not unpacked, in pieces that `read_segment` reads in any process."""
        return self._snapshot.pairs(self.manifest, since.manifest if since else None).packed(
            columns
        )

    def pairs_of(self, sequence: int) -> Pairs:
        """Its PAIR rows with live sequences, kept or not, turned so that it comes first."""
        pairs = concatenate(self.select_pairs([sequence]), PAIR)
        turn(pairs, pairs["first"] != sequence)
        pairs = take(pairs, self.copy_counts[pairs["second"]] > 0)
        return pairs.take(pairs["second"].argsort())

    # Derived results

    def has(self, name: str) -> bool:
        return name in self.manifest.derived

    def derived(self, name: str) -> AnyDerived:
        if not self.has(name):
            raise NotDerived(
                f"Release {self.number} of {self.folder} has no {name}: that step was skipped or "
                f"has not ended. `allkin run -o {self.folder}` does it for the newest release."
            )
        return self._snapshot.derived(self.manifest, name)

    def earlier(self, name: str) -> Release | None:
        """The newest older release that has this result, unless it was given up."""
        number = self.manifest.bases.get(name)
        if number not in self.layout.release_numbers():
            return None
        release = Release.open(self.folder, number)
        return release if release.has(name) else None

    @cached_property
    def family(self) -> NDArray[np.int32]:
        """Each protein's family number; 0 for the dead."""
        return self.derived(FAMILIES).read("family")

    @cached_property
    def family_changes(self) -> NDArray[np.void]:
        """FAMILY_CHANGE rows of this release and all before it."""
        return self.derived(FAMILIES).read("changes")


def _draft_manifest(snapshot: Snapshot) -> Manifest:
    numbers = snapshot.numbers
    return snapshot.change() or (snapshot.manifest(numbers[-1]) if numbers else Manifest())


def _manifest_to_read(snapshot: Snapshot, number: int | None) -> Manifest:
    numbers, layout = snapshot.numbers, snapshot.layout
    if not numbers:
        raise AllkinError(
            f"{layout.root} has no results yet. Wait for its run, or repeat `allkin run` to resume."
        )
    if number is not None and number not in numbers:
        raise history.no_such_release(layout.root, number, numbers)
    manifest = snapshot.manifest(number or numbers[-1])
    if number is None and manifest.pending and len(numbers) > 1 and lock.is_held(layout.lock):
        return snapshot.manifest(numbers[-2])
    return manifest
