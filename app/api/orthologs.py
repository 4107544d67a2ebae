"""Orthologs again, with another species tree or at another of its levels. Nothing is aligned."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog

from allkin.core.allocation import default_threads, working_memory
from allkin.core.arguments import AnyPath
from allkin.core.errors import AllkinError
from allkin.core.files import filling
from allkin.core.wording import counted
from allkin.families.tables import GroupTables
from allkin.formats.exports.orthology import orthology_tables
from allkin.launch.options import WorkerOptions
from allkin.orthology.result import HierarchicalGroups, Orthology
from allkin.orthology.settings import ORTHOLOGY, check_choices, completed, tree_choices
from allkin.protocol.runner import Runner, ThreadRunner
from allkin.reporting.summary import MOST_PAIR_ROWS
from allkin.store.columns import Coded, Columns, Labels, decoded, protein_labels
from allkin.store.layout import EXPORTS, Layout
from allkin.store.release import Release

log = structlog.get_logger()


@dataclass(frozen=True, eq=False)
class Orthogroups:
    """The orthogroups at the node `level` of the species tree, whose tables are in `folder`."""

    folder: Path
    level: str
    orthology: Orthology
    groups: HierarchicalGroups

    def orthogroups(self) -> Columns:
        """The columns of orthogroups.tsv."""
        members, release = self.groups.membership, self.orthology.release
        proteins = self.groups.proteins
        return decoded(
            {
                "orthogroup": Coded(Labels.of(self.groups.names), members.number_of[proteins] - 1),
                "genome": Coded(Labels.of(members.genome_names), members.genome_of[proteins]),
                "protein": Coded(protein_labels(release), proteins),
            }
        )

    def species_tree(self) -> str:
        """In Newick format."""
        return self.orthology.species_tree.newick()

    def __str__(self) -> str:
        members = self.groups.membership
        return (
            f"{self.orthology.rooting['sentence']}\n"
            f"Level {self.level}: {counted(len(members.genome_names), 'genome')} and "
            f"{counted(int((members.sizes > 1).sum()), 'orthogroup')} of two or more proteins, "
            f"{len(members.single_copy()):,} of them single-copy. Tables are in {self.folder}"
        )


def find_orthologs(
    project: AnyPath,
    output: AnyPath | None = None,
    *,
    species_tree: AnyPath | None = None,
    outgroup: str | Iterable[str] | None = None,
    level: str | None = None,
    threads: int | None = None,
    memory: int | None = None,
) -> Orthogroups:
    """Reconcile a project's gene trees with a species tree, and write the orthogroups of a level.

    Without `output`, another `species_tree` (a Newick file) or `outgroup` makes the project's next
    release, and is remembered until it is set to "auto". With it, the project stays as it is.
    `level` is a node's name, or some genomes' names with commas for their common ancestor.

    >>> allkin.find_orthologs("out", species_tree="tree.nwk")
    >>> allkin.find_orthologs("out", "mammals", level="HUMAN,MONDO").orthogroups()
    """
    release = Release.open(project)
    chosen = tree_choices(species_tree, outgroup)
    check_choices(chosen, release.genomes_by_name)
    if output:
        _check_output(Path(output))
    elif chosen or not level or not release.has(ORTHOLOGY):
        release = _update(project, chosen, threads, memory)

    with ThreadRunner(threads or default_threads()) as runner:
        orthology = _with_choices(release, chosen, runner, working_memory(memory))
        species = orthology.species_tree
        name = species.names[species.level(level) if level else 0]
        groups = orthology.groups(name)
        folder = release.layout.results
        if output or level:
            folder = Path(output or release.folder / EXPORTS / f"level-{name.replace('/', '_')}")
            with filling(folder) as draft:
                _write_tables(orthology, groups, draft, runner)
    return Orthogroups(folder, name, orthology, groups)


def _check_output(output: Path) -> None:
    target = output.resolve()
    for layout in map(Layout, target.parents):
        own = target == layout.results or target.is_relative_to(layout.store)
        if own and layout.description.exists():
            raise AllkinError(f"{output} is a project's own. Leave out --output to update it.")


def _update(
    project: AnyPath, chosen: dict[str, Any], threads: int | None, memory: int | None
) -> Release:
    from allkin.pipeline.changes import Pipeline

    with Pipeline.open(project, WorkerOptions(threads=threads), memory) as pipeline:
        release = pipeline.rederive(ORTHOLOGY, **chosen)
        pipeline.update_results()
        return release


def _with_choices(
    release: Release, chosen: dict[str, Any], runner: Runner, memory: int
) -> Orthology:
    """The release's own, or a trial whose orthogroups keep its numbers."""
    base = release if release.has(ORTHOLOGY) else release.earlier(ORTHOLOGY)
    stored = completed(base.derived(ORTHOLOGY).settings if base else {})
    if base is release and stored | chosen == stored:
        return Orthology(release)
    from allkin.orthology.update import find_orthology

    return Orthology(release, find_orthology(release, stored | chosen, base, runner, memory, None))


def _write_tables(
    orthology: Orthology, groups: HierarchicalGroups, folder: Path, runner: Runner
) -> None:
    release, members = orthology.release, groups.membership
    names = Labels.of(["", *groups.names])
    tables = GroupTables("orthogroup", members, names, protein_labels(release), runner)
    tables.write_members(folder / "orthogroups.tsv")
    tables.write_counts(folder / "orthogroup_counts.tsv")
    missing = release.manifest.family_settings["missing"]
    tables.write_single_copies(folder / "single_copy_orthogroups.tsv", missing)
    for name, rows, write in orthology_tables(release, orthology, runner, members.genome_names):
        if rows <= MOST_PAIR_ROWS:
            write(folder / name)
        else:
            log.warning(f"{name} is left out, as it would have {rows:,} rows.")
