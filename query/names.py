"""Each protein's gene name and product, and the index of the ids that it is known by.

A release stores these as its derived result "names", and a change reads only the genomes that it
brings.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from hashlib import shake_128
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import expand, offsets_of
from allkin.formats.inputs.headers import annotate, other_ids
from allkin.protocol.calls import Call, task_function
from allkin.protocol.runner import Runner, ThreadRunner
from allkin.store.catalogue import StoredGenome
from allkin.store.columns import Coded, Labels
from allkin.store.derived import AnyDerived, Derived
from allkin.store.genome import DATABASES, accessions
from allkin.store.release import Release

NAME = "names"


class Names:
    """Codes are by protein id. Their labels are in alphabetical order, and label 0 is empty."""

    def __init__(self, index: AnyDerived) -> None:
        self._index, self._read = index, index.read

    @classmethod
    def of(cls, release: Release) -> Names:
        if release.has(NAME):
            return cls(release.derived(NAME))
        # Only the newest release stores them, and an older one has most of its genomes.
        newest = Release.open(release.folder) if release.number else release
        with ThreadRunner(1) as runner:
            return cls(_index(release, newest if newest.has(NAME) else None, runner))

    @cached_property
    def gene(self) -> NDArray[np.int32]:
        return self._read("gene")

    @cached_property
    def product(self) -> NDArray[np.int32]:
        return self._read("product")

    @cached_property
    def genes(self) -> Labels:
        return Labels.of_lines(self._read("genes"))

    @cached_property
    def products(self) -> Labels:
        return Labels.of_lines(self._read("products"))

    @cached_property
    def keys(self) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
        """The sorted digests of all ids and accessions, and the protein of each."""
        return self._read("key_digests"), self._read("key_proteins")

    def known_as(self, keys: Iterable[str]) -> NDArray[np.int32]:
        """The proteins that have one of these ids or accessions, in any case."""
        wanted = _digests([key.replace("\n", "\0") for key in keys])
        if len(wanted) == 1 and "keys" not in vars(self):
            return self._with_digest(wanted[0])
        digests, proteins = self.keys
        starts, stops = digests.searchsorted(wanted, "left"), digests.searchsorted(wanted, "right")
        return np.unique(proteins[expand(starts, stops - starts)[1]])

    def _with_digest(self, digest: np.uint64) -> NDArray[np.int32]:
        """Reads only the pages on its way, for a command that looks up one name and ends."""
        places = range(self._index.length("key_digests"))
        digest_at = cache(lambda place: self._read("key_digests", place, place + 1)[0])
        start, stop = (end(places, digest, key=digest_at) for end in (bisect_left, bisect_right))
        return np.unique(self._read("key_proteins", start, stop))


class NamedProteins(NamedTuple):
    """The index of some proteins. Its arrays `gene.codes` and `product.codes` follow `proteins`."""

    proteins: NDArray[np.int32]
    gene: Coded
    product: Coded
    key_digests: NDArray[np.uint64]
    key_proteins: NDArray[np.int32]


def derive(release: Release, settings: dict[str, Any], *, runner: Runner, **_: Any) -> Derived:
    return _index(release, release.earlier(NAME), runner)


def _index(release: Release, other: Release | None, runner: Runner) -> Derived:
    """The arrays are the same whether or not an `other` release has some of the genomes."""

    def calls(genomes: Iterable[StoredGenome]) -> Iterator[Call]:
        for genome in genomes:
            details = release.details(genome)
            ids = release.protein_names(_proteins_of([genome]))
            arguments = genome.first_protein, ids, details.descriptions, details.annotation
            yield Call(name_proteins, *arguments, cost=genome.protein_count)

    nobody, genomes = _proteins_of([]), sorted(release.genomes, key=lambda genome: genome.id)
    known = NamedProteins(nobody, _coded([]), _coded([]), _digests([]), nobody)
    if other is not None:
        before = {(genome.id, genome.annotation_checksum) for genome in other.genomes}
        same = {g.id: g for g in genomes if (g.id, g.annotation_checksum) in before}
        known = _part_of(Names.of(other), _proteins_of(same.values()))
        genomes = [genome for genome in genomes if genome.id not in same]
    parts = [known, *runner.map(calls(genomes))]
    count, members = len(release.protein_table), [part.proteins for part in parts]
    genes, gene = _merged([part.gene for part in parts], members, count)
    products, product = _merged([part.product for part in parts], members, count)
    digests = np.concatenate([part.key_digests for part in parts])
    proteins = np.concatenate([part.key_proteins for part in parts])
    # A stable sort only merges sorted runs, which is quick if they are few.
    order = digests.argsort(kind="stable" if len(parts) < 8 else None)
    digests, proteins = digests.take(order), proteins.take(order)
    # The proteins of one key are in order of id, whichever part they came from.
    is_repeat = digests[1:] == digests[:-1]
    if (is_repeat & (proteins[1:] < proteins[:-1])).any():
        proteins = np.sort(offsets_of(~is_repeat) << 32 | proteins).astype(np.int32)
    arrays = {
        "gene": gene,
        "genes": genes.text,
        "product": product,
        "products": products.text,
        "key_digests": digests,
        "key_proteins": proteins,
    }
    return Derived(arrays)


def _part_of(names: Names, proteins: NDArray[np.int32]) -> NamedProteins:
    chosen, (digests, owners) = np.zeros(len(names.gene), np.bool_), names.keys
    chosen[proteins] = True
    gene = Coded(names.genes, names.gene[proteins])
    product = Coded(names.products, names.product[proteins])
    kept = slice(None) if chosen.all() else chosen.take(owners)
    return NamedProteins(proteins, gene, product, digests[kept], owners[kept])


def _proteins_of(genomes: Iterable[StoredGenome]) -> NDArray[np.int32]:
    ranges = (np.arange(g.proteins.start, g.proteins.stop, dtype=np.int32) for g in genomes)
    return np.concatenate([np.empty(0, np.int32), *ranges])


@task_function
def name_proteins(
    first: int, ids: list[str], descriptions: list[str], annotation: dict[str, list[str]]
) -> NamedProteins:
    """For one genome, whose proteins are numbered from `first`."""
    columns = annotate(ids, descriptions, annotation)
    keys, owners = _keys(ids, columns["locus_tag"], descriptions)
    digests, proteins = _digests(keys), np.arange(first, first + len(ids), dtype=np.int32)
    order = digests.argsort(kind="stable")
    gene, product = _coded(columns["gene"]), _coded(columns["product"])
    return NamedProteins(proteins, gene, product, digests[order], proteins.take(owners)[order])


def _keys(
    ids: list[str], locus_tags: list[str], descriptions: list[str]
) -> tuple[list[str], NDArray[np.int64]]:
    """And the position of each one's protein."""
    keys: list[str] = []
    counts = []
    for position, protein in enumerate(ids):
        more = accessions(protein)
        if "|" in protein:
            more += [field for field in protein.split("|") if field not in DATABASES]
        for other in other_ids(descriptions[position]):
            more += other, *accessions(other)
        distinct = {protein, locus_tags[position], *more}
        distinct.discard("")
        keys += distinct
        counts.append(len(distinct))
    return keys, np.repeat(np.arange(len(ids)), np.array(counts, np.int64))


def _digests(keys: list[str]) -> NDArray[np.uint64]:
    """Sums of their bytes, each times a random number for its place (Carter and Wegman, 1979).

    Of two keys without a newline, at most one pair in 2**57 has the same digest.
    """
    lines = "\n".join([*keys, ""]).casefold().encode(errors="replace")
    text, offsets = Labels.of_lines(np.frombuffer(lines, np.uint8))
    sizes = np.diff(offsets)
    factors = np.frombuffer(shake_128().digest(8 * int(sizes.max(initial=1))), "<u8")
    places = np.arange(len(text)) - np.repeat(offsets[:-1], sizes)
    return np.add.reduceat(factors.take(places) * text, offsets[:-1])


def _coded(texts: list[str]) -> Coded:
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    # A label is one line, and one cell of a table.
    labels = Labels.of(" ".join(text.split()) for text in codes)
    return Coded(labels, np.array([codes[text] for text in texts], np.int32))


def _merged(columns: list[Coded], proteins: list[NDArray[np.int32]], count: int) -> Coded:
    """One column by protein id, with only the labels that are in use. The first's are in order."""
    used = [np.flatnonzero(np.bincount(column.codes)) for column in columns]
    known, *texts = (
        np.array(column.labels.strings(), object)[some].tolist()
        for column, some in zip(columns, used, strict=True)
    )
    others = sorted(sorted({""}.union(*texts)), key=str.casefold)
    places = np.zeros(len(others), np.int64)
    is_new = np.ones(len(others), np.bool_)
    for k, text in enumerate(others if known else ()):
        places[k] = place = bisect_left(known, _alphabetical(text), key=_alphabetical)
        is_new[k] = known[place : place + 1] != [text]
    labels = np.insert(np.array(known, object), places[is_new], np.array(others, object)[is_new])
    numbers = dict(zip(others, (places + offsets_of(is_new)[:-1]).tolist(), strict=True))
    moved = np.arange(len(known)) + places[is_new].searchsorted(np.arange(len(known)), "right")
    renumbered: list[Any] = [moved, *(list(map(numbers.__getitem__, some)) for some in texts)]
    codes = np.zeros(count, np.int32)
    for column, some, new, rows in zip(columns, used, renumbered, proteins, strict=True):
        recoded = np.zeros(len(column.labels.offsets), np.int32)
        recoded[some] = new
        codes[rows] = recoded.take(column.codes)
    return Coded(Labels.of(labels.tolist()), codes)


def _alphabetical(text: str) -> tuple[str, str]:
    return text.casefold(), text
