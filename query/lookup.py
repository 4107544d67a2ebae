"""Finding proteins by what people know of them: an id, an accession, a gene name or a product."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from allkin.query.catalog import Catalog
from allkin.query.words import one_edit_from, words_of
from allkin.store.catalogue import StoredGenome
from allkin.store.genome import accessions
from allkin.store.release import Release

MOST_SUGGESTIONS = 5
MOST_WORDS = 40  # more are not read

Proteins = NDArray[np.integer]
_NONE: Proteins = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Matches:
    proteins: Proteins  # sorted by genome and name
    matched: str = ""  # id, accession, family, orthogroup, gene or description
    group: str = ""  # the id of that family or orthogroup
    suggestions: list[str] = field(default_factory=list)
    reason: str = ""  # why there is no match, with the suggestions


def find(catalog: Catalog, text: str, genome: str | None = None) -> Matches:
    """The proteins that `text` names most exactly, in one genome or in all.

    `GENOME|` before the text also names a genome.
    """
    release, text = catalog.release, text.strip()
    readings = [(release.genome(genome), text)] if genome is not None else _readings(release, text)
    for (matched, search), (scope, name) in product(_SEARCHES, readings):
        found = search(catalog, name) if name else _NONE
        if scope:
            found = found[release.protein_table["genome"][found] == scope.id]
        if len(found):
            groups = {each.kind: each for each in catalog.groups}.get(matched)
            group = groups.name(int(groups.number_of[found[0]])) if groups else ""
            return Matches(
                release.protein_order[np.sort(release.protein_ranks[found])], matched, group
            )
    return _no_match(catalog, *readings[0])


def containing(catalog: Catalog, text: str) -> Proteins:
    """Every protein that has this id or accession, or all these words, whole or not."""
    chosen = np.zeros(len(catalog.release.protein_table), np.bool_)
    chosen[_by_accession(catalog, text.strip())] = True
    chosen[_by_words(catalog, text, whole=False)] = True
    return np.flatnonzero(chosen)


def _readings(release: Release, text: str) -> list[tuple[StoredGenome | None, str]]:
    """Both ids and genomes' names may have bars of their own."""
    named = [
        genome
        for genome in (release.genomes if "|" in text else [])
        if text[: len(genome.name) + 1].casefold() == f"{genome.name}|".casefold()
    ]
    named.sort(key=lambda genome: not text.startswith(genome.name))
    return [*((genome, text[len(genome.name) + 1 :]) for genome in named), (None, text)]


def _by_accession(catalog: Catalog, text: str) -> Proteins:
    return catalog.names.known_as([text])


def _by_id(catalog: Catalog, text: str, fold: Callable[[str], str]) -> Proteins:
    found = _by_accession(catalog, text)
    equal = [fold(name) == fold(text) for name in catalog.release.protein_names(found)]
    return found[np.array(equal, np.bool_)]


def _by_group(catalog: Catalog, text: str, kind: str) -> Proteins:
    groups = catalog.families if kind == "family" else catalog.orthogroups
    return groups.members(number) if groups and (number := groups.number(text)) else _NONE


def _by_gene(catalog: Catalog, text: str) -> Proteins:
    """In a genome that has no gene of this name, products may name it: "recombinase RecA"."""
    codes = catalog.genes_by_name.get(text.casefold())
    if not codes:
        return _NONE
    wanted = np.zeros(len(catalog.names.genes.offsets), np.bool_)
    wanted[codes] = True
    named = np.flatnonzero(wanted.take(catalog.names.gene))
    others, genome_of = (
        _by_words(catalog, text, whole=True),
        catalog.release.protein_table["genome"],
    )
    others = others[
        (catalog.names.gene[others] == 0) & ~np.isin(genome_of[others], genome_of[named])
    ]
    return np.concatenate((named, others))


def _by_words(catalog: Catalog, text: str, *, whole: bool) -> Proteins:
    names, found = catalog.names, None
    # Long words are rare, and leave few proteins for the others.
    for word in sorted(words_of(text)[:MOST_WORDS], key=len, reverse=True):
        genes = catalog.gene_words.having(word, whole=whole)
        products = catalog.product_words.having(word, whole=whole)
        if not (genes.any() or products.any()):
            return _NONE
        rows = slice(None) if found is None else found
        having = genes.take(names.gene[rows]) | products.take(names.product[rows])
        found = np.flatnonzero(having) if found is None else found[having]
        if not len(found):
            break
    return _NONE if found is None else found


def _by_parts_of_words(catalog: Catalog, text: str) -> Proteins:
    """Not for a gene's name: gyrA is no part of "gyrase"."""
    is_gene = text.casefold() in catalog.genes_by_name
    return _NONE if is_gene else _by_words(catalog, text, whole=False)


# The first that finds anything answers.
_SEARCHES: list[tuple[str, Callable[[Catalog, str], Proteins]]] = [
    ("id", lambda catalog, text: _by_id(catalog, text, str)),
    ("id", lambda catalog, text: _by_id(catalog, text, str.casefold)),
    ("family", lambda catalog, text: _by_group(catalog, text, "family")),
    ("orthogroup", lambda catalog, text: _by_group(catalog, text, "orthogroup")),
    ("accession", _by_accession),
    ("gene", _by_gene),
    ("description", lambda catalog, text: _by_words(catalog, text, whole=True)),
    ("description", _by_parts_of_words),
]


def _no_match(catalog: Catalog, scope: StoredGenome | None, text: str) -> Matches:
    if not text:
        return Matches(_NONE, reason="Give an id, a gene name or words of a description.")
    if scope:
        reason = f"Genome {scope.name!r} has no protein named {text!r}."
    else:
        reason = f"No genome has a protein named {text!r}."
    for genome, protein, why in catalog.excluded.get(text.casefold(), []):
        if not scope or scope.name == genome:
            return Matches(_NONE, reason=f"{reason} It was excluded: {why}. ({genome}|{protein})")
    if any(groups.number(text) for groups in catalog.groups):
        return Matches(_NONE, reason=f"Release {catalog.release.number} has no group {text!r}.")
    near = _near_words(catalog, text) + _near_ids(catalog, text) if words_of(text) else []
    # What other genomes have is a suggestion too, when one genome was named.
    if scope and len(find(catalog, text).proteins):
        near = [text]
    elif not near and "|" in text:
        rest = text.partition("|")[2]
        near = [rest] if len(_by_accession(catalog, rest)) or len(_by_gene(catalog, rest)) else []
    near = list(dict.fromkeys(near))[:MOST_SUGGESTIONS]
    advice = f" Try {' or '.join(map(repr, near))}." if near else ""
    return Matches(_NONE, suggestions=near, reason=reason + advice)


def _near_ids(catalog: Catalog, text: str) -> list[str]:
    """The id without its version or its database, or else those one edit away."""
    if shorter := [name for name in accessions(text) if len(_by_accession(catalog, name))]:
        return shorter[:1]
    found = catalog.names.known_as(one_edit_from(text.casefold()))
    return sorted(set(catalog.release.protein_names(found)))


def _near_words(catalog: Catalog, text: str) -> list[str]:
    """Gene names one edit away, and the text with its unknown words corrected."""
    near = sorted(one_edit_from(text.casefold()) & catalog.genes_by_name.keys())
    near.sort(key=lambda name: sorted(name) != sorted(text.casefold()))  # swapped letters first
    genes = catalog.names.genes.take([catalog.genes_by_name[name][0] for name in near]).tolist()
    known = catalog.product_words.vocabulary
    choices = [
        [word] if word in known else sorted(one_edit_from(word) & known)
        for word in words_of(text)[:MOST_WORDS]
    ]
    phrases = map(" ".join, islice(product(*choices), MOST_SUGGESTIONS))
    return genes + [
        phrase
        for phrase in phrases
        if phrase not in near and len(_by_words(catalog, phrase, whole=True))
    ]
