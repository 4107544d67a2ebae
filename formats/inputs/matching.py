"""Finding a protein or a contig by the id that another file has for it."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from allkin.store.genome import accessions

# Only in these is the number after the dot sure to be a version, and not part of the name.
_VERSIONED = re.compile(r"(ENS[A-Z]*\d{11}|[ANXYW]P_\d+)\.\d+")
_KINDS = {
    "Ensembl": re.compile(r"ENS[A-Z]*\d+"),
    "RefSeq": re.compile(r"(gi\|\d+\|ref\|)?[ANXYW]P_\d"),
    "UniProt": re.compile(r"(sp|tr)\|"),
}


def without_version(name: str) -> str:
    found = _VERSIONED.fullmatch(name)
    return found[1] if found else name


def kind_of_id(protein: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if pattern.match(protein)), "")


class IdIndex:
    """Either side may lack a version or a database's marks, if only one id is then left."""

    def __init__(self, ids: Sequence[str], *, exact: bool = False) -> None:
        self._ids = ids
        self._exact = exact
        self._places = {name: place for place, name in enumerate(ids)}

    @cached_property
    def _by_accession(self) -> dict[str, int | None]:
        places: dict[str, int | None] = {}
        for place, name in enumerate(self._ids):
            for accession in accessions(name):
                places[accession] = None if accession in places else place
        return places

    def find(self, name: str) -> int | None:
        if name in self._places or self._exact:
            return self._places.get(name)
        if name in self._by_accession:
            return self._by_accession[name]
        for accession in accessions(name):
            if accession in self._places:
                return self._places[accession]
        return self._by_accession.get(without_version(name))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._ids)

    def with_prefix(self, prefix: str) -> list[int]:
        """The places of the first two ids that start so."""
        start = bisect_left(self._sorted, prefix)
        return [self._places[n] for n in self._sorted[start : start + 2] if n.startswith(prefix)]
