"""Families with other settings, or from other tools' hits."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from allkin.activity import counted
from allkin.align.errors import AllkinError
from allkin.families.abc import writing_abc
from allkin.families.listing import SEPARATOR, Listing
from allkin.families.record import Families, Previous, count_families
from allkin.families.settings import FamilySettings
from allkin.families.tables import members_by_family, write_tables
from allkin.families.update import cluster_graphs
from allkin.families.weights import weighted_graphs
from allkin.family_inputs import AnyPaths, Source, listed_inflations
from allkin.formats.fasta import genome_headers, write_fasta
from allkin.jobs import AnyPath, recluster
from allkin.store.files import replacing
from allkin.store.genome import Genome
from allkin.store.layout import Layout
from allkin.store.tables import FAMILY_CHANGE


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
    source = Source.of(project, hits, proteomes, max_e_value, threads, memory)
    settings = source.settings(weight=weight, normalise=normalise, biased=biased, missing=missing)
    choices = [replace(settings, inflation=i) for i in listed_inflations(inflation)] or [settings]
    graph = Path(abc) if abc else None
    _check_targets(source, Path(output) if output else None, graph, Path(fasta) if fasta else None)

    if output:
        groupings = _try_out(source, choices, Path(output), graph)
    elif not source.folder:
        raise AllkinError("Name a folder (--output) for the families of the hit tables.")
    elif len(choices) > 1:
        groupings = _try_out(source, choices, source.folder / "families", graph)
    else:
        release = recluster(source.folder, asdict(choices[0]), threads=threads, memory=memory)
        source, listing = replace(source), Listing.of_release(release)
        family = release.family[listing.proteins["id"]]
        groupings = [Grouping(release.layout.results, choices[0], listing, family)]
        if graph:
            _cluster(source, choices[0], [], graph.parent, graph)
    if fasta:
        for grouping, folder in zip(groupings, _folders(choices, Path(fasta)), strict=True):
            _write_fasta_files(grouping, source.genomes, folder)
    return groupings


def _check_targets(
    source: Source, output: Path | None, graph: Path | None, fasta: Path | None
) -> None:
    """Refuse, before any work, what would fail or do harm at the end."""
    if output:
        layout = Layout(output.resolve().parent)
        if layout.description.exists() and output.resolve() in (layout.results, layout.store):
            raise AllkinError(f"{output} is a project's own. Leave out --output to update it.")
    if graph and graph.resolve() in [path.resolve() for path in source.hits]:
        raise AllkinError(f"The graph would overwrite the hit table {graph}.")
    if graph and (graph.is_symlink() or (graph.exists() and not graph.is_file())):
        raise AllkinError(f"{graph} is not a plain file, and the graph would take its place.")
    if fasta and source.hits and not source.proteomes:
        raise AllkinError("FASTA files need the proteomes as well as the hits.")
    if fasta:
        require_empty(fasta)


def _try_out(
    source: Source, choices: Sequence[FamilySettings], output: Path, graph: Path | None
) -> list[Grouping]:
    """Families keep the project's numbers, and their changes are those from the project's."""
    inflations = [settings.inflation for settings in choices]
    listing, results = _cluster(source, choices[0], inflations, output, graph)
    groupings = []
    for settings, families, folder in zip(choices, results, _folders(choices, output), strict=True):
        changes = np.zeros(len(families.changes), FAMILY_CHANGE)
        changes[list(FAMILY_CHANGE.names or ())[1:]] = families.changes
        with filling(folder) as draft:
            write_tables(draft, families.family, listing, changes, settings.missing)
        groupings.append(Grouping(folder, settings, listing, families.family))
    return groupings


def _cluster(
    source: Source,
    settings: FamilySettings,
    inflations: Sequence[float],
    output: Path,
    graph: Path | None,
) -> tuple[Listing, list[Families]]:
    resources = source.resources(output)
    previous = Previous.of_release(source.release) if source.release else None
    with source.open([settings], resources) as (listing, evidence), ExitStack() as stack:
        graphs = weighted_graphs(evidence, settings, resources)
        if graph:
            graph.parent.mkdir(parents=True, exist_ok=True)
            draft = stack.enter_context(replacing(graph))
            file = stack.enter_context(xopen(draft, "w", encoding="utf-8", threads=0))
            graphs = writing_abc(graphs, evidence, listing.labels(), file)
        return listing, cluster_graphs(evidence, graphs, inflations, resources, previous)


def _folders(choices: Sequence[FamilySettings], parent: Path) -> list[Path]:
    if len(choices) == 1:
        return [parent]
    return [parent / f"inflation-{settings.inflation}" for settings in choices]


def _write_fasta_files(grouping: Grouping, genomes: Sequence[Genome], folder: Path) -> None:
    """One file for each family of two or more, and one for all singletons."""
    records = {
        (genome.name, name): (f"{genome.name}{SEPARATOR}{header}", letters)
        for genome in genomes
        for name, header, letters in zip(
            genome.ids, genome_headers(genome), genome.letters, strict=True
        )
    }
    keys = grouping.listing.keys()
    files: dict[str, list[tuple[str, bytes]]] = defaultdict(list)
    for name, members in members_by_family(grouping.family, grouping.listing):
        files[name if len(members) > 1 else "singletons"] += [records[keys[m]] for m in members]
    with filling(folder) as draft:
        for name, entries in files.items():
            write_fasta(draft / f"{name}.faa", *zip(*entries, strict=True))


def require_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise AllkinError(f"{folder} is not empty, and its files would mix with the new ones.")


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, whose files move to `folder` once all of them are written."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
        yield Path(draft)
        for path in sorted(Path(draft).iterdir()):
            path.replace(folder / path.name)
