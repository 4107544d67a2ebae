"""What each of the service's child processes does. Their imports stay out of the parent."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from allkin.formats.faults import InputError
from allkin.formats.limits import MAX_FAULTS
from allkin.launch.options import WorkerOptions
from allkin.orthology.settings import ORTHOLOGY
from allkin.service.checking import CheckedSource, check, read_queued
from allkin.service.job_queue import Job
from allkin.store.release import Release


@contextmanager
def writer(
    folder: Path,
    worker_options: WorkerOptions,
    memory: int,
    settings: dict[str, Any],
    tree_settings: dict[str, Any],
) -> Iterator[Callable[..., Any]]:
    """Holds the project's lock and its workers."""
    from allkin.pipeline.changes import Pipeline

    with Pipeline.open(folder, worker_options, memory, served=True, **settings) as pipeline:
        project = pipeline.project
        pipeline.choose(ORTHOLOGY, **tree_settings)

        def resume() -> None:
            pipeline.start_workers()
            if project.changing:
                pipeline.finish()

        def catch_up() -> None:
            resume()
            pipeline.derive()

        def apply(jobs: list[Job], queue: Path) -> None:
            """Jobs for distinct genomes, as one change. Doing them twice does no harm."""
            resume()
            pipeline.monitor.report("read")
            add = []
            for job in jobs:
                if job.kind != "remove":
                    genome = read_queued(job, queue)
                    add += pipeline.new_genomes([genome], replace=job.kind == "replace")
            leaving = {job.genome for job in jobs if job.kind == "remove"}
            leaving &= project.release.genomes_by_name.keys()
            if add or leaving:
                pipeline.begin(add, leaving)
                add.clear()
                pipeline.finish()
                gc.collect()  # a release has cycles, and holds files open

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
def checker() -> Iterator[Callable[..., Any]]:
    """Reads the files that arrive, and answers with their genomes or with their faults."""

    def answer(*arguments: Any) -> CheckedSource | InputError:
        try:
            return check(*arguments)
        except InputError as error:
            return type(error)(error.faults[:MAX_FAULTS])

    yield answer


@contextmanager
def publisher(folder: Path, threads: int, memory: int) -> Iterator[Callable[..., Any]]:
    """Writes DIR/results."""
    from allkin.core.allocation import working_memory
    from allkin.pipeline.results_folder import write_results
    from allkin.protocol.runner import ThreadRunner

    memory = working_memory(memory)
    with ThreadRunner(threads) as runner:
        yield lambda number: write_results(
            Release.open(folder, number), runner=runner, memory=memory, asked=True
        )


@contextmanager
def searcher(folder: Path, threads: int, memory: int) -> Iterator[Callable[..., Any]]:
    """Aligns sequences with a release, which it keeps loaded."""
    from allkin.query.catalog import Catalog
    from allkin.query.queries import read_queries
    from allkin.query.search import Searcher

    @lru_cache(1)
    def of_release(number: int, _fingerprint: str) -> Searcher:
        gc.collect()
        return Searcher(Catalog(Release.open(folder, number)), threads, memory)

    yield lambda number, fingerprint, text: of_release(number, fingerprint).search(
        read_queries(text)
    )
