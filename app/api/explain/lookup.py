"""From the names that the user types to an explanation."""

from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from allkin.api.explain.pair import PairExplanation, explain_pair
from allkin.api.explain.protein import ProteinExplanation, Row, explain_protein
from allkin.api.explain.text import SHOWN, group_line, rest, title
from allkin.core.arguments import AnyPath
from allkin.core.errors import AllkinError
from allkin.core.wording import counted
from allkin.query.catalog import Catalog
from allkin.query.lookup import Matches, find
from allkin.store.columns import qualified_name, records
from allkin.store.layout import NotFound
from allkin.store.release import Release

Name = str | tuple[str, str]

_GROUPS_SHOWN = 10
_CHOICES_SHOWN = 10


@dataclass(frozen=True)
class MatchList:
    """The proteins of a family or orthogroup, or the several that a name stands for."""

    text: str
    matched: str  # id, accession, family, orthogroup, gene or description
    groups: list[Row]  # those that they are in, with `matches`; the one with most comes first
    proteins: list[Row]

    def __str__(self) -> str:
        lines = [
            group_line(row) + f" ({row['matches']:,} matching)" * (len(self.groups) > 1)
            for row in self.groups[:_GROUPS_SHOWN]
        ]
        lines += [*rest(len(self.groups), _GROUPS_SHOWN), ""]
        if self.matched not in ("family", "orthogroup"):
            genomes = len({row["genome"] for row in self.proteins})
            lines[:0] = [
                f"{counted(len(self.proteins), 'protein')} of {counted(genomes, 'genome')} match "
                f"{self.text!r} by {self.matched}. Give GENOME|ID to see one.",
                "",
            ]
        lines += [
            f"  {row['orthogroup'] or row['family']}  {title(row)}" for row in self.proteins[:SHOWN]
        ]
        return "\n".join([*lines, *rest(len(self.proteins))])


@overload
def explain(folder: AnyPath, a: Name, **options: Any) -> ProteinExplanation | MatchList: ...
@overload
def explain(folder: AnyPath, a: Name, b: Name, **options: Any) -> PairExplanation: ...


def explain(  # type: ignore[misc]
    folder: AnyPath,
    a: Name,
    b: Name | None = None,
    *,
    genome: str | None = None,
    clusters: bool = False,
    release: int | None = None,
) -> ProteinExplanation | PairExplanation | MatchList:
    """A protein's name, orthologs and homologs, or the alignment and fate of two proteins.

    A name is an id, an accession, a gene name, words of a description or a group's id, in any
    case. `(genome, name)` or `"genome|name"` looks in one genome. Several matches are listed.
    `genome` keeps the orthologs and homologs of that one. `clusters` adds the search's clusters.

    >>> print(allkin.explain("out", "MYCGE|MG003", "MYCGE|MG203"))
    """
    catalog = Catalog(Release.open(folder, release))
    chosen = None if genome is None else catalog.release.genome(genome)
    if b is not None:
        if chosen:
            raise AllkinError("A genome can be chosen only for the orthologs of one protein.")
        first, second = _the_protein(catalog, a), _the_protein(catalog, b)
        if first == second:
            raise AllkinError("Both names are of the same protein. Give one name, or two proteins.")
        return explain_pair(catalog, first, second)
    found = _find(catalog, a)
    if len(found.proteins) > 1 or found.group:
        return _listed(catalog, _text(a), found)
    explained = explain_protein(catalog, int(found.proteins[0]), chosen, clusters=clusters)
    if found.matched == "description":
        explained.notes.insert(0, f"It is the only protein with {_text(a)!r} in its description.")
    return explained


def _text(name: Name) -> str:
    return name if isinstance(name, str) else "|".join(name)


def _find(catalog: Catalog, name: Name) -> Matches:
    found = find(catalog, name) if isinstance(name, str) else find(catalog, name[1], name[0])
    if not len(found.proteins):
        raise NotFound(found.reason)
    return found


def _the_protein(catalog: Catalog, name: Name) -> int:
    proteins = _find(catalog, name).proteins
    if len(proteins) > 1:
        choices = [qualified_name(catalog.release, k) for k in proteins[:_CHOICES_SHOWN]]
        raise AllkinError(
            f"{len(proteins):,} proteins match {_text(name)!r}: {', '.join(choices)}"
            f"{', ...' * (len(proteins) > len(choices))}. Name one."
        )
    return int(proteins[0])


def _listed(catalog: Catalog, text: str, found: Matches) -> MatchList:
    rows = []
    if groups := catalog.families if found.matched == "family" else catalog.pan_genome:
        numbers, counts = np.unique(groups.number_of[found.proteins], return_counts=True)
        order = (-counts).argsort(kind="stable")
        rows = records(groups.only(numbers).columns(numbers[order]) | {"matches": counts[order]})
    return MatchList(text, found.matched, rows, records(catalog.protein_columns(found.proteins)))
