"""Families or orthogroups with their consensus names, representatives and pan-genome classes."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.families.membership import Membership
from allkin.query.names import Names
from allkin.store.catalogue import StoredGenome
from allkin.store.columns import (
    Coded,
    CodedColumns,
    Columns,
    Labels,
    decoded,
    genome_labels,
    protein_labels,
)
from allkin.store.release import Release

# The least percentage of genomes in each class, as in Roary (Page et al. 2015).
CLASSES = {"core": 99, "soft_core": 95, "shell": 15, "cloud": 0}

_VAGUE_STARTS = tuple(
    f"{word} protein" for word in ("unnamed", "unknown", "predicted", "conserved")
)
_COPY_NUMBER = re.compile(r"(?<=\w{3})_\d{1,2}$")  # Prokka calls two copies recA_1 and recA_2


def gene_stem(gene: str) -> str:
    return _COPY_NUMBER.sub("", gene)


class ProteinGroups(Membership):
    """The groups of one `kind` among some genomes of a release.

    `name` and `number` turn a group's number into its id and back.
    """

    def __init__(
        self,
        release: Release,
        genomes: Sequence[StoredGenome],
        names: Callable[[], Names],
        kind: str,
        number_of: NDArray[np.int32],
        name: Callable[[int], str],
        number: Callable[[str], int | None],
    ) -> None:
        places = np.full(len(release.all_genomes), -1, np.int32)
        places[[genome.id for genome in genomes]] = range(len(genomes))
        genome_of, order = places[release.protein_table["genome"]], release.protein_order
        chosen = order[genome_of[order] >= 0]
        super().__init__(number_of, genome_of, [genome.name for genome in genomes], chosen)
        self.release, self.kind, self.name = release, kind, name
        self._names, self._number = names, number

    def number(self, name: str) -> int | None:
        """The number in an id of this kind, in any case. The group need not exist."""
        return self._number(name.upper())

    @cached_property
    def labels(self) -> Labels:
        """The ids, by number."""
        return Labels.of(["", *map(self.name, range(1, int(self.number_of.max(initial=0)) + 1))])

    def only(self, numbers: ArrayLike) -> Self:
        """With the members of just these groups, which spares sorting all the others."""
        wanted = np.zeros(int(self.number_of.max(initial=0)) + 1, np.bool_)
        wanted[np.asarray(numbers, np.int64)] = True
        some = copy(self)
        for name in ("by_group", "sizes", "genome_counts", "numbers"):
            vars(some).pop(name, None)
        some.order = self.order[wanted.take(self.number_of).take(self.order)]
        return some

    def classes(self, numbers: NDArray[np.integer]) -> NDArray[np.int64]:
        """Positions in CLASSES."""
        least = np.array([*CLASSES.values()]) * len(self.genome_names)
        return (100 * self.genome_counts[numbers, None] < least).sum(axis=1)

    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.classes(self.numbers), minlength=len(CLASSES))
        return dict(zip(CLASSES, counts.tolist(), strict=True))

    def columns(self, numbers: ArrayLike | None = None) -> Columns:
        """One row for each of these groups, or for all."""
        return decoded(self.coded_columns(numbers))

    def coded_columns(self, numbers: ArrayLike | None = None) -> CodedColumns:
        numbers = self.numbers if numbers is None else np.asarray(numbers, np.int64)
        release, representatives = self.release, self.representatives(numbers)
        gene, description = self.consensus(numbers)
        return {
            self.kind: Coded(self.labels, numbers),
            "gene": gene,
            "description": description,
            "proteins": self.sizes[numbers],
            "genomes": self.genome_counts[numbers],
            "class": Coded(Labels.of(CLASSES), self.classes(numbers)),
            "representative_genome": Coded(
                genome_labels(release), release.protein_table["genome"][representatives]
            ),
            "representative": Coded(protein_labels(release), representatives),
        }

    def representatives(self, numbers: NDArray[np.integer]) -> NDArray[np.int64]:
        """Of the members of median length, the first that has the commonest sequence."""
        positions, proteins = self.by_group.join(numbers)
        sequences = self.release.protein_table["sequence"][proteins]
        keys = positions << 32 | self.release.lengths[sequences]
        sizes = self.sizes[numbers]
        medians = np.sort(keys)[sizes.cumsum() - (sizes + 1) // 2]
        typical = np.flatnonzero(keys == medians[positions])
        _, first, copies = np.unique(
            positions[typical] << 32 | sequences[typical], return_index=True, return_counts=True
        )
        rows = typical[first]
        rows = rows[np.lexsort((rows, -copies, positions[rows]))]
        return proteins[rows[np.diff(positions[rows], prepend=-1) > 0]]

    def consensus(self, numbers: NDArray[np.integer]) -> tuple[Coded, Coded]:
        """Each group's gene name and product."""
        names, (positions, proteins) = self._names(), self.by_group.join(numbers)
        return (
            _consensus_gene(positions, Coded(names.genes, names.gene[proteins]), len(numbers)),
            _consensus_product(
                positions, Coded(names.products, names.product[proteins]), len(numbers)
            ),
        )


def _says_something(product: str) -> bool:
    text = product.lower()
    vague = "hypothetical" in text or "uncharacteri" in text or text.startswith(_VAGUE_STARTS)
    return bool(text) and not vague


def _consensus_product(groups: NDArray[np.int64], products: Coded, count: int) -> Coded:
    """The commonest that says something, or else the commonest."""
    keys, tallies = np.unique(groups << 32 | products.codes, return_counts=True)
    keys = keys[np.lexsort((-tallies, keys >> 32))]
    keys = keys[keys & 0xFFFFFFFF > 0]
    groups, codes = keys >> 32, keys & 0xFFFFFFFF
    # Only each group's leading products are read, until one says something.
    places, best = np.flatnonzero(np.diff(groups, prepend=-1)), np.zeros(count, np.int64)
    best[groups[places]], following = codes[places], np.append(groups[1:], -1)
    while len(places):
        texts = products.labels.take(codes[places]).tolist()
        telling = np.array(list(map(_says_something, texts)), np.bool_)
        best[groups[places[telling]]] = codes[places[telling]]
        places = places[~telling & (following[places] == groups[places])] + 1
    return Coded(products.labels, best)


def _consensus_gene(groups: NDArray[np.int64], genes: Coded, count: int) -> Coded:
    """The name that at least half of the named members have, in its commonest spelling."""
    groups, (used, codes) = groups[genes.codes > 0], _in_use(genes.codes[genes.codes > 0])
    stems = [gene_stem(gene) for gene in genes.labels.take(used).tolist()]
    spellings, spelling = np.unique(np.array(["", *stems], object), return_inverse=True)
    folded = np.array([stem.casefold() for stem in stems], object)
    name = np.unique(folded, return_inverse=True)[1][codes]
    best, votes = _commonest(groups, name, count)
    agreed = (name == best[groups]) & (2 * votes >= np.bincount(groups, minlength=count))[groups]
    chosen, _ = _commonest(groups[agreed], spelling[1:][codes[agreed]], count)
    return Coded(Labels.of(spellings), chosen)


def _in_use(codes: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The distinct codes, and each row's position among them."""
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[codes]


def _commonest(
    groups: NDArray[np.int64], values: NDArray[np.integer], count: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each group's commonest value, the least in a tie, and its votes. Both are 0 with no rows."""
    keys, tallies = np.unique(groups << 32 | values, return_counts=True)
    order = np.lexsort((-tallies, keys >> 32))
    winners = order[np.diff(keys[order] >> 32, prepend=-1) > 0]
    best, votes = np.zeros((2, count), np.int64)
    best[keys[winners] >> 32] = keys[winners] & 0xFFFFFFFF
    votes[keys[winners] >> 32] = tallies[winners]
    return best, votes
