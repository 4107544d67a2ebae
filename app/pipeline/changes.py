"""Takes a project through a change: store the genomes, align, find families, publish a release."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from platform import python_version
from typing import Any

import numba
import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.core.allocation import working_memory
from allkin.core.errors import AllkinError
from allkin.core.heap import give_back_memory
from allkin.families.record import Previous
from allkin.families.settings import FamilySettings
from allkin.families.update import update_families
from allkin.launch.options import WorkerOptions
from allkin.launch.workers import launch_workers
from allkin.master.dispatcher import Dispatcher
from allkin.master.methods import compute
from allkin.pipeline.monitor import Monitor
from allkin.pipeline.results_folder import write_results
from allkin.reporting.summary import written_files
from allkin.store.genome import Genome
from allkin.store.project import Project
from allkin.store.release import Release

log = structlog.get_logger()


class Pipeline:
    """A locked project, with its progress on show and with workers once it needs them."""

    @classmethod
    @contextmanager
    def open(
        cls,
        folder: str | PathLike[str],
        worker_options: WorkerOptions,
        memory: int | None,
        **settings: Any,
    ) -> Iterator[Pipeline]:
        memory = working_memory(memory)
        with (
            Project.open(folder, **settings) as project,
            Monitor(project.layout.status) as monitor,
            ExitStack() as workers,
        ):
            yield cls(project, worker_options, memory, monitor, workers)

    def __init__(
        self,
        project: Project,
        worker_options: WorkerOptions,
        memory: int,
        monitor: Monitor,
        workers: ExitStack,
    ) -> None:
        self.project = project
        self.monitor = monitor
        self._worker_options = worker_options
        self._memory = memory
        self._workers = workers
        self._executor: Dispatcher | None = None

    def new_genomes(self, genomes: Iterable[Genome], *, replace: bool) -> list[Genome]:
        """The genomes that the project, with its open change, does not have as they are."""
        known = self.project.draft.genomes_by_name
        new_genomes = [
            g for g in genomes if g.name not in known or known[g.name].checksum != g.checksum
        ]
        if not replace and (clashes := [genome for genome in new_genomes if genome.name in known]):
            raise AllkinError(
                "\n".join(
                    f"{genome.source}: the project has a genome {genome.name} with other content. "
                    "Ask to replace it (--replace), or give this one another name."
                    for genome in clashes
                )
            )
        return new_genomes

    def begin(self, add: Sequence[Genome] = (), remove: Iterable[str] = ()) -> None:
        """Open a change. A genome that is added takes the place of any of its name."""
        self.monitor.report("store")
        replaced = self.project.release.genomes_by_name.keys() & {genome.name for genome in add}
        self.project.begin(add, [*remove, *replaced])

    def start_workers(self) -> Dispatcher:
        if self._executor is None:
            self.monitor.report("start")
            self._executor = self._workers.enter_context(
                launch_workers(
                    self.project.scoring,
                    self.project.settings.rule,
                    exact=self.project.settings.method != "fast",
                    worker_options=self._worker_options,
                    folder=self.project.layout.root,
                    name_sequences=self._name_sequences,
                )
            )
            self.monitor.roster = self._executor.roster
        return self._executor

    def dismiss(self) -> None:
        self.monitor.roster = dict
        self._executor = None
        self._workers.close()

    def finish(self, *, dismiss: bool = False, **family_options: Any) -> Release:
        """Complete the open change. With `dismiss`, workers leave once the alignments are done."""
        project = self.project
        if project.draft.manifest.added:
            compute(
                project,
                self.start_workers(),
                self._memory,
                lambda at: self.monitor.report(at.stage, at.done, at.total),
            )
        if dismiss:
            self.dismiss()

        give_back_memory()
        self.monitor.report("families")
        started = time.monotonic()
        settings = FamilySettings(**project.release.manifest.family_settings | family_options)
        families = update_families(
            project.proteins(),
            project.draft.lengths,
            project.scan_pairs,
            settings,
            Previous.of_release(project.release),
            threads=self._worker_options.local_threads,
            memory=self._memory,
            scratch=project.scratch,
        )
        project.set_families(families.family, families.changes)
        families.save_digests(project.draft)

        seconds = round(time.monotonic() - started, 3)
        release = project.commit(
            stages=project.state.get("stages", {}) | {"families": {"seconds": seconds}},
            family_settings=asdict(settings),
            family_counts=families.counts(),
            versions={
                "allkin": version("allkin"),
                "python": python_version(),
                "numpy": np.__version__,
                "numba": numba.__version__,
            },
        )
        log.info("Published", release=release.number, genomes=len(release.genomes))
        return release

    def update_results(self) -> None:
        release = self.project.release
        if not written_files(release):
            give_back_memory()
            self.monitor.report("results")
            write_results(release, threads=self._worker_options.local_threads, memory=self._memory)

    def _name_sequences(self, sequences: NDArray[np.int32]) -> list[tuple[str, str]]:
        draft = self.project.draft
        _, proteins = draft.proteins_by_sequence.join(sequences)
        genomes = [draft.genome_of(protein).name for protein in proteins.tolist()]
        return list(zip(genomes, draft.protein_names(proteins), strict=True))
