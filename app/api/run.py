"""The jobs that change a project, for Python and for the command line."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import structlog

from allkin.api.results import Results
from allkin.core.arguments import AnyPath, listed, take_options
from allkin.core.errors import AllkinError
from allkin.formats.inputs.curation import read_curated_clusters
from allkin.formats.inputs.genomes import read_genomes
from allkin.formats.limits import MAX_LENGTH
from allkin.launch.options import WorkerOptions
from allkin.orthology.settings import ORTHOLOGY, check_choices, tree_choices
from allkin.pipeline.changes import Pipeline
from allkin.reporting.summary import written_files
from allkin.store.layout import Layout
from allkin.store.manifest import FAMILIES
from allkin.store.release import Release

log = structlog.get_logger()


def run(
    paths: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    *,
    replace: bool = False,
    clusters: AnyPath | None = None,
    isoforms: AnyPath | Iterable[AnyPath] = (),
    max_length: int = MAX_LENGTH,
    call_genes: bool = False,
    genetic_code: int | None = None,
    species_tree: AnyPath | None = None,
    outgroup: str | Iterable[str] | None = None,
    skip: str | Iterable[str] = (),
    memory: int | None = None,
    **options: Any,
) -> Results:
    """Create, resume or extend the project in `output`, and write its results.

    `paths` are proteomes, folders of them or sample sheets. `memory` is in bytes. `options` are
    those of `allkin run`, such as `threads=8`, `method="paper"` or `min_score=150`. A setting that
    is left out comes from the project. `skip` may name "families" or "orthologs".

    >>> pairs = pandas.DataFrame(allkin.run("examples/proteomes", "out").pairs())
    """
    worker_options = take_options(options, WorkerOptions)
    nothing = AllkinError(f"Name at least one proteome: {output} holds no project to resume.")
    paths = listed(paths)
    if not paths and not Layout(Path(output)).exists():
        raise nothing
    chosen = tree_choices(species_tree, outgroup)
    stored, all_isoforms = _as_stored(output, options.get("all_isoforms"))
    genomes = []
    if paths:
        genomes = read_genomes(
            paths,
            isoforms=listed(isoforms),
            stored=stored,
            replace=replace,
            max_length=max_length,
            all_isoforms=all_isoforms,
            call_genes=call_genes,
            genetic_code=genetic_code,
        )
    log.info("Read", genomes=len(genomes), proteins=sum(len(genome.ids) for genome in genomes))
    check_choices(chosen, {*stored, *(genome.name for genome in genomes)})
    curated = None
    if clusters is not None:
        known = {(genome.name, protein) for genome in genomes for protein in genome.ids}
        curated = read_curated_clusters(Path(clusters), known)
    with Pipeline.open(output, worker_options, memory, skip=listed(skip), **options) as pipeline:
        pipeline.project.curate(curated)
        genomes = pipeline.new_genomes(genomes, replace=replace)
        pipeline.choose(ORTHOLOGY, **chosen)
        if genomes or pipeline.project.changing:
            _resume(pipeline)
        if genomes:
            pipeline.begin(genomes)
            genomes.clear()  # the store has them now
            pipeline.finish()
        if not pipeline.derive().number:
            raise nothing
        pipeline.update_results()
        return Results(output)


def _as_stored(output: AnyPath, all_isoforms: bool | None) -> tuple[dict[str, str], bool]:
    """The checksums of the project's genomes, and whether to read all isoforms."""
    if not Layout(Path(output)).exists():
        return {}, bool(all_isoforms)
    draft = Release.open_draft(output)
    checksums = {genome.name: genome.checksum for genome in draft.genomes}
    return checksums, draft.settings.all_isoforms if all_isoforms is None else all_isoforms


def remove(
    folder: AnyPath,
    genomes: str | Iterable[str],
    *,
    skip: str | Iterable[str] = (),
    memory: int | None = None,
    **worker_options: Any,
) -> Results:
    """Take genomes out of a project, and write its results. Other proteins keep all their pairs."""
    names = set(listed(genomes))
    Layout(Path(folder)).stored_options()
    options = WorkerOptions(**worker_options)
    with Pipeline.open(folder, options, memory, skip=listed(skip)) as pipeline:
        project = pipeline.project
        change = project.draft.manifest
        # The same command may be repeated after an interruption.
        if project.changing or change.pending or not written_files(project.release):
            names -= {*change.removed, *change.withdrawn} - set(change.added)
        for name in sorted(names):
            project.draft.genome(name)
        if project.changing and names & set(change.added):
            _withdraw(pipeline, names)
        else:
            _resume(pipeline)
            if names:
                pipeline.begin(remove=names)
        if project.changing:
            pipeline.finish()
        pipeline.update_results()
        return Results(folder)


def _withdraw(pipeline: Pipeline, names: set[str]) -> None:
    """Begin the open change again without these genomes, which may be why it failed."""
    project = pipeline.project
    change = project.draft.manifest
    others = [project.draft.read_genome(n) for n in {*change.added, *change.annotated} - names]
    leaving = names & project.release.genomes_by_name.keys() | set(change.removed)
    if others or leaving or not project.release.number:
        pipeline.begin(others, leaving, withdrawn=sorted({*change.withdrawn, *names}))
    else:
        project.abandon()


def recluster(
    folder: AnyPath, settings: dict[str, Any], *, threads: int | None, memory: int | None
) -> Release:
    """Give the newest pairs families with these settings, which later changes keep."""
    Release.open(folder)
    with Pipeline.open(folder, WorkerOptions(threads=threads), memory) as pipeline:
        release = pipeline.rederive(FAMILIES, **settings)
        pipeline.update_results()
        return release


def _resume(pipeline: Pipeline) -> None:
    """Finish an interrupted command, so that later ids build on its results."""
    pipeline.derive_pending()
    if pipeline.project.changing:
        log.info("Resuming", release=pipeline.project.draft.number)
        pipeline.finish()
