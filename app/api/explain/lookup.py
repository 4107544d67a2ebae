"""From the names that the user types to an explanation."""

from typing import overload

from allkin.api.explain.pair import PairExplanation, explain_pair
from allkin.api.explain.protein import ProteinExplanation, explain_protein
from allkin.core.arguments import AnyPath
from allkin.core.errors import AllkinError
from allkin.store.layout import NotFound
from allkin.store.release import Release

Name = str | tuple[str, str]

_GENOMES_SHOWN = 10


@overload
def explain(folder: AnyPath, a: Name, *, release: int | None = None) -> ProteinExplanation: ...
@overload
def explain(
    folder: AnyPath, a: Name, b: Name, *, release: int | None = None
) -> PairExplanation: ...


def explain(
    folder: AnyPath, a: Name, b: Name | None = None, *, release: int | None = None
) -> ProteinExplanation | PairExplanation:
    """A protein's clusters, family and homologs, or the alignment and fate of two proteins.

    A protein is `(genome, id)`, `"genome|id"`, or just its id if only one genome has that.

    >>> print(allkin.explain("out", "MYCGE|MG003", "MYCGE|MG203"))
    """
    source = Release.open(folder, release)
    first = _find(source, a)
    if b is None:
        return explain_protein(source, first)
    second = _find(source, b)
    if first == second:
        raise AllkinError("Both names are of the same protein. Give one name, or two proteins.")
    return explain_pair(source, first, second)


def _find(release: Release, name: Name) -> int:
    if not isinstance(name, str):
        return release.find_protein(*name)
    error = None
    # Both ids and genome names may have bars of their own.
    for genome in release.genomes:
        if name.startswith(f"{genome.name}|"):
            try:
                return release.find_protein(genome.name, name[len(genome.name) + 1 :])
            except NotFound as missing:
                error = missing
    proteins = release.find_proteins(name)
    if len(proteins) > 1:
        genomes = [release.genome_of(protein).name for protein in proteins[:_GENOMES_SHOWN]]
        raise AllkinError(
            f"{len(proteins)} genomes have a protein {name!r} ({', '.join(genomes)}"
            f"{', ...' * (len(proteins) > len(genomes))}). Name one, as in '{genomes[0]}|{name}'."
        )
    if proteins:
        return proteins[0]
    for genome in release.genomes:
        if genome.excluded_count and name in release.details(genome).excluded:
            return release.find_protein(genome.name, name)  # raises, with the reason
    raise error or NotFound(
        f"No genome has a protein named {name!r}. An id is the first word of a FASTA header."
    )
