"""What goes into a search and what comes out. This module loads no kernel."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.formats.fasta import parse_genome
from allkin.query.placement import Placement
from allkin.store.genome import Genome
from allkin.store.protein_pairs import Pairs, hits_on_proteins
from allkin.store.release import Release

_FLAT_OR_GFF = re.compile(r"\s*(LOCUS |ID   |##gff)")


def read_queries(text: str, label: str = "query") -> Genome:
    """FASTA, or one sequence with no header."""
    text = re.sub(r"\r\n?", "\n", text).strip()
    if ">" not in text and not is_annotated_genome(text):
        # Sequences are often copied with the numbers of their residues.
        text = ">query\n" + re.sub(r"(?<!\S)\d+(?!\S)", "", text)
    return parse_genome(text, "query", label)


def is_annotated_genome(text: str) -> bool:
    return bool(_FLAT_OR_GFF.match(text))


@dataclass(frozen=True, eq=False)
class SearchHits:
    """Queries are numbered by their place in `placements`. Those with no residues come last."""

    placements: list[Placement]
    pairs: Pairs  # kept ones, of a query (`first`, ascending) and a live sequence

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return self.pairs["first"].searchsorted(np.arange(len(self.placements) + 1))

    def homologs(self, release: Release, query: int) -> Pairs:
        """Its pairs with proteins, which are `second`. The best score comes first."""
        return hits_on_proteins(release, self.pairs[self._starts[query] : self._starts[query + 1]])
