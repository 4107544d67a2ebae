"""Families with other settings, or from other tools' hits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from allkin.api.family_inputs import AnyPaths, PairSource, listed_inflations
from allkin.api.outputs import drafting
from allkin.api.run import recluster
from allkin.core.arguments import AnyPath
from allkin.core.errors import AllkinError
from allkin.core.files import filling
from allkin.core.wording import counted
from allkin.families.abc import writing_abc
from allkin.families.listing import SEPARATOR, Listing
from allkin.families.record import Families, Previous, count_families
from allkin.families.settings import FamilySettings
from allkin.families.tables import members_by_family, write_tables
from allkin.families.update import cluster_graphs
from allkin.families.weights import weighted_graphs
from allkin.formats.exports.blast import genome_prefixes
from allkin.formats.fasta import genome_headers, write_fasta
from allkin.store.genome import Genome
from allkin.store.layout import Layout


@dataclass(frozen=True, eq=False)
class Grouping:
    """The families of one setting, whose tables are in `folder`."""

    folder: Path
    settings: FamilySettings
    listing: Listing
    family: NDArray[np.int32]  # of each protein in the listing

    def families(self) -> dict[str, NDArray[np.object_]]:
        """The columns of families.tsv."""
        keys, groups = self.listing.keys(), members_by_family(self.family, self.listing)
        rows = [(name, *keys[member]) for name, members in groups for member in members]
        columns = np.array(rows, object).reshape(-1, 3).T
        return dict(zip(("family", "genome", "protein"), columns, strict=True))

    def __str__(self) -> str:
        counts = count_families(self.family)
        return (
            f"Inflation {self.settings.inflation:g}: "
            f"{counted(counts['families'], 'family', 'families')} and "
            f"{counted(counts['singletons'], 'singleton')}. Tables are in {self.folder}"
        )


def find_families(
    project: AnyPath | None = None,
    output: AnyPath | None = None,
    *,
    hits: AnyPaths = (),
    proteomes: AnyPaths = (),
    max_e_value: float | None = None,
    weight: str | None = None,
    normalise: bool | None = None,
    inflation: float | Iterable[float] = (),
    biased: bool | None = None,
    missing: int | None = None,
    abc: AnyPath | None = None,
    fasta: AnyPath | None = None,
    threads: int | None = None,
    memory: int | None = None,
) -> list[Grouping]:
    """Group the proteins of a project or of hit tables, once for each inflation. Aligns nothing.

    With a project, one inflation and no `output`, the families become the project's next release.
    Otherwise the project stays as it is. Settings that are left out are the project's.

    >>> coarse, fine = allkin.find_families("out", "trials", inflation=[1.5, 4])
    """
    source = PairSource.of(project, hits, proteomes, max_e_value, threads, memory)
    settings = source.settings(weight=weight, normalise=normalise, biased=biased, missing=missing)
    choices = [replace(settings, inflation=i) for i in listed_inflations(inflation)] or [settings]
    if not (output or project):
        raise AllkinError("Name a folder (--output) for the families of the hit tables.")
    if fasta and not (project or source.proteomes):
        raise AllkinError("FASTA files need the proteomes as well as the hits.")
    if abc and Path(abc).resolve() in [path.resolve() for path in source.hits]:
        raise AllkinError(f"The graph would overwrite the hit table {abc}.")
    layout = Layout(Path(project)) if project else None

    with ExitStack() as drafts:
        graph = drafts.enter_context(drafting(Path(abc), layout)) if abc else None
        if fasta:
            files = drafts.enter_context(drafting(Path(fasta), layout, is_folder=True))
        if output or len(choices) > 1:
            folder = Path(output) if output else Path(project or "", "families")
            groupings = _try_out(source, choices, folder, graph)
        else:
            release = recluster(project or "", asdict(choices[0]), threads=threads, memory=memory)
            # A fresh source reads the new release.
            source, listing = replace(source), Listing.of_release(release)
            family = release.family[listing.proteins["id"]]
            groupings = [Grouping(release.layout.results, choices[0], listing, family)]
            if graph:
                _cluster(source, choices[0], [], None, graph)
        if fasta:
            for grouping, folder in zip(groupings, _folders(choices, files), strict=True):
                _write_fasta_files(grouping, source.genomes, folder)
    return groupings


def _try_out(
    source: PairSource, choices: Sequence[FamilySettings], output: Path, graph: Path | None
) -> list[Grouping]:
    """Families keep the project's numbers, and their changes are those from the project's."""
    layout = Layout(output.resolve().parent)
    if layout.description.exists() and output.resolve() in (layout.results, layout.store):
        raise AllkinError(f"{output} is a project's own. Leave out --output to update it.")
    inflations = [settings.inflation for settings in choices]
    listing, results = _cluster(source, choices[0], inflations, output, graph)
    groupings = []
    for settings, families, folder in zip(choices, results, _folders(choices, output), strict=True):
        with filling(folder) as draft:
            write_tables(draft, families.family, listing, families.changes_in(0), settings.missing)
        groupings.append(Grouping(folder, settings, listing, families.family))
    return groupings


def _cluster(
    source: PairSource,
    settings: FamilySettings,
    inflations: Sequence[float],
    output: Path | None,
    graph: Path | None,
) -> tuple[Listing, list[Families]]:
    resources = source.resources(output)
    previous = Previous.of_release(source.release) if source.release else None
    with source.open([settings], resources) as (listing, evidence), ExitStack() as stack:
        graphs = weighted_graphs(evidence, settings, resources)
        if graph:
            file = stack.enter_context(xopen(graph, "w", encoding="utf-8", threads=0))
            graphs = writing_abc(graphs, evidence, listing.labels(), file)
        return listing, cluster_graphs(evidence, graphs, inflations, resources, previous)


def _folders(choices: Sequence[FamilySettings], parent: Path) -> list[Path]:
    if len(choices) == 1:
        return [parent]
    return [parent / f"inflation-{settings.inflation}" for settings in choices]


def _write_fasta_files(grouping: Grouping, genomes: Sequence[Genome], folder: Path) -> None:
    """One file for each family of two or more, and one for all singletons."""
    prefixes = genome_prefixes([genome.name for genome in genomes])
    records = {
        (genome.name, name): (f"{prefix}{SEPARATOR}{header}", letters)
        for genome, prefix in zip(genomes, prefixes, strict=True)
        for name, header, letters in zip(
            genome.ids, genome_headers(genome), genome.letters, strict=True
        )
    }
    keys = grouping.listing.keys()
    files: dict[str, list[tuple[str, bytes]]] = defaultdict(list)
    for name, members in members_by_family(grouping.family, grouping.listing):
        files[name if len(members) > 1 else "singletons"] += [records[keys[m]] for m in members]
    folder.mkdir(exist_ok=True)
    for name, entries in files.items():
        write_fasta(folder / f"{name}.faa", *zip(*entries, strict=True))
