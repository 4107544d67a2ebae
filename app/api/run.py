"""The jobs that change a project, for Python and for the command line."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import structlog

from allkin.api.results import Results
from allkin.core.arguments import AnyPath, listed, take_options
from allkin.core.errors import AllkinError
from allkin.families.settings import FamilySettings
from allkin.formats.inputs.curation import read_curated_clusters
from allkin.formats.inputs.genomes import read_genomes
from allkin.formats.limits import MAX_LENGTH
from allkin.launch.options import WorkerOptions
from allkin.pipeline.changes import Pipeline
from allkin.reporting.summary import written_files
from allkin.store.layout import Layout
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
    memory: int | None = None,
    **options: Any,
) -> Results:
    """Create, resume or extend the project in `output`, and write its results.

    `paths` are proteomes, folders of them or sample sheets. `memory` is in bytes. `options` are
    those of `allkin run`, such as `threads=8`, `method="paper"` or `min_score=150`. A setting that
    is left out comes from the project.

    >>> pairs = pandas.DataFrame(allkin.run("examples/proteomes", "out").pairs())
    """
    worker_options = take_options(options, WorkerOptions)
    nothing = AllkinError(f"Name at least one proteome: {output} holds no project to resume.")
    paths = listed(paths)
    if not paths and not Layout(Path(output)).description.exists():
        raise nothing
    genomes = read_genomes(paths, isoforms=listed(isoforms), max_length=max_length) if paths else []
    log.info("Read", genomes=len(genomes), proteins=sum(len(genome.ids) for genome in genomes))
    curated = None
    if clusters is not None:
        known = {(genome.name, protein) for genome in genomes for protein in genome.ids}
        curated = read_curated_clusters(Path(clusters), known)
    with Pipeline.open(output, worker_options, memory, **options) as pipeline:
        pipeline.project.curate(curated)
        genomes = pipeline.new_genomes(genomes, replace=replace)
        _resume(pipeline, dismiss=not genomes)
        if genomes:
            pipeline.begin(genomes)
            genomes.clear()  # the store has them now
            pipeline.finish(dismiss=True)
        if not pipeline.project.release.number:
            raise nothing
        pipeline.update_results()
        return Results(output)


def remove(
    folder: AnyPath,
    genomes: str | Iterable[str],
    *,
    memory: int | None = None,
    **worker_options: Any,
) -> Results:
    """Take genomes out of a project, and write its results. Other proteins keep all their pairs."""
    names = set(listed(genomes))
    Layout(Path(folder)).stored_options()
    with Pipeline.open(folder, WorkerOptions(**worker_options), memory) as pipeline:
        project = pipeline.project
        change = project.draft.manifest
        # The same command may be repeated after an interruption.
        if project.changing or not written_files(project.release):
            names -= set(change.removed) - set(change.added)
        for name in sorted(names):
            project.draft.genome(name)
        if project.changing and names & set(change.added):
            # Nobody wants this change's work on these genomes, and they may be why it failed.
            others = [project.draft.read_genome(name) for name in set(change.added) - names]
            project.abandon()
            names = names & project.release.genomes_by_name.keys() | set(change.removed)
            if others or names or not project.release.number:
                pipeline.begin(others, names)
        else:
            _resume(pipeline, dismiss=True)
            if names:
                pipeline.begin(remove=names)
        if project.changing:
            pipeline.finish(dismiss=True)
        pipeline.update_results()
        return Results(folder)


def recluster(
    folder: AnyPath, settings: dict[str, Any], *, threads: int | None, memory: int | None
) -> Release:
    """Publish a release whose families have these settings, which later changes keep."""
    Release.open(folder)
    with Pipeline.open(folder, WorkerOptions(threads=threads), memory) as pipeline:
        current = pipeline.project.release.manifest.family_settings
        wanted = asdict(FamilySettings(**current | settings))
        if not pipeline.project.changing and wanted != current:
            pipeline.begin()
        if pipeline.project.changing:
            pipeline.finish(dismiss=True, **wanted)
        pipeline.update_results()
        return pipeline.project.release


def _resume(pipeline: Pipeline, *, dismiss: bool) -> None:
    if pipeline.project.changing:
        log.info("Resuming", release=pipeline.project.draft.number)
        pipeline.finish(dismiss=dismiss)
