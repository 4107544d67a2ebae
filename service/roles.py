"""What each of the service's child processes does. Their imports stay out of the parent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allkin.formats.fasta import read_genome
from allkin.formats.faults import InputError
from allkin.launch.options import WorkerOptions
from allkin.service.job_queue import Job
from allkin.service.limits import MOST_FAULTS, Limits
from allkin.store.release import Release


@contextmanager
def writer(
    folder: Path, worker_options: WorkerOptions, memory: int, settings: dict[str, Any]
) -> Iterator[Callable[..., Any]]:
    """Holds the project's lock and its workers."""
    from allkin.pipeline.changes import Pipeline

    with Pipeline.open(folder, worker_options, memory, **settings) as pipeline:
        project = pipeline.project

        def catch_up() -> None:
            pipeline.start_workers()
            if project.changing:
                pipeline.finish()

        def apply(jobs: list[Job], files: list[Path]) -> None:
            """Jobs for distinct genomes, as one change. Doing them twice does no harm."""
            catch_up()
            pipeline.monitor.report("read")
            add = []
            for job, file in zip(jobs, files, strict=True):
                if job.kind != "remove":
                    # Its limits were checked when it was accepted.
                    genome = read_genome(file, job.genome, label=job.source, max_length=1 << 31)
                    add += pipeline.new_genomes([genome], replace=job.kind == "replace")
            leaving = {job.genome for job in jobs if job.kind == "remove"}
            leaving &= project.release.genomes_by_name.keys()
            if add or leaving:
                pipeline.begin(add, leaving)
                add.clear()
                pipeline.finish()

        def give_up(jobs: list[Job]) -> None:
            """Drop the open change, unless it is one that `allkin run` began."""
            change, names = project.draft.manifest, {job.genome for job in jobs}
            if project.changing and {*change.added, *change.removed} <= names:
                project.abandon()

        def answer(action: str, *arguments: Any) -> None:
            actions: dict[str, Callable[..., None]] = {
                "catch_up": catch_up,
                "apply": apply,
                "give_up": give_up,
            }
            actions[action](*arguments)
            pipeline.monitor.report(None)

        yield answer


@contextmanager
def checker(limits: Limits) -> Iterator[Callable[..., Any]]:
    """Reads the files that arrive, and answers with a checksum or with the faults."""

    def check(file: Path, name: str, source: str) -> str | InputError:
        try:
            return read_genome(
                file, name, label=source, max_length=limits.max_length, max_bytes=limits.max_upload
            ).checksum
        except InputError as error:
            return type(error)(error.faults[:MOST_FAULTS])

    yield check


@contextmanager
def publisher(folder: Path, threads: int, memory: int) -> Iterator[Callable[..., Any]]:
    """Writes DIR/results."""
    from allkin.core.allocation import working_memory
    from allkin.pipeline.results_folder import write_results

    memory = working_memory(memory)
    yield lambda number: write_results(Release.open(folder, number), threads=threads, memory=memory)


@contextmanager
def searcher(folder: Path) -> Iterator[Callable[..., Any]]:
    """Aligns pasted sequences."""
    from allkin.align.aligner import Aligner
    from allkin.service.search import search

    release = Release.open(folder)
    aligner = Aligner(release.scoring, release.settings.rule, exact=True)
    yield lambda number, letters: search(Release.open(folder, number), aligner, letters)
