"""Takes a project through a change: store genomes, align, publish a release, derive from it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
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
from allkin.launch.options import WorkerOptions
from allkin.launch.workers import launch_workers
from allkin.master.dispatcher import Dispatcher
from allkin.master.methods import compute
from allkin.pipeline.derivations import DERIVATIONS, wanted_derivations, with_dependents
from allkin.pipeline.monitor import Monitor
from allkin.pipeline.results_folder import write_results
from allkin.protocol.runner import Runner, ThreadRunner
from allkin.reporting.summary import written_files
from allkin.store import attaching
from allkin.store.damage import Damaged
from allkin.store.derived import Derived
from allkin.store.genome import Genome
from allkin.store.project import Project
from allkin.store.release import Release

log = structlog.get_logger()


class NotFinished(AllkinError):
    """A release is published, but a result could not be derived from it."""


class Pipeline:
    """A locked project, with its progress on show and with workers once it needs them."""

    @classmethod
    @contextmanager
    def open(
        cls,
        folder: str | PathLike[str],
        worker_options: WorkerOptions,
        memory: int | None,
        *,
        skip: Sequence[str] = (),
        **settings: Any,
    ) -> Iterator[Pipeline]:
        """`skip` names derived results to leave out. `settings` go to `Project.open`."""
        memory = working_memory(memory, worker_options.local_threads)
        wanted_derivations("", skip)  # a bad name leaves no trace
        with (
            Project.open(folder, **settings) as project,
            Monitor(project.layout.status) as monitor,
            ExitStack() as workers,
        ):
            yield cls(project, worker_options, memory, monitor, workers, skip)

    def __init__(
        self,
        project: Project,
        worker_options: WorkerOptions,
        memory: int,
        monitor: Monitor,
        workers: ExitStack,
        skip: Sequence[str] = (),
    ) -> None:
        self.project = project
        self.monitor = monitor
        self._worker_options = worker_options
        self._memory = memory
        self._workers = workers
        self._executor: Dispatcher | None = None
        self._wanted = wanted_derivations(project.settings.method, skip)
        self._chosen: dict[str, dict[str, Any]] = {}
        self._failed: set[tuple[str, str]] = set()  # a release's stamp, and a result's name

    # Changes

    def new_genomes(self, genomes: Iterable[Genome], *, replace: bool) -> list[Genome]:
        """The genomes that the project, with its open change, does not have as they are.

        Other descriptions count only with `replace`.
        """
        known, new, clashes = self.project.draft.genomes_by_name, [], []
        for genome in genomes:
            stored = known.get(genome.name)
            if stored and stored.checksum != genome.checksum and not replace:
                clashes.append(
                    f"{genome.source}: the project has a genome {genome.name} with other content. "
                    "Ask to replace it (--replace), or give this one another name."
                )
            elif (
                not stored
                or stored.checksum != genome.checksum
                or (replace and stored.annotation_checksum != genome.annotation_checksum)
            ):
                new.append(genome)
        if clashes:
            raise AllkinError("\n".join(clashes))
        return new

    def begin(self, add: Sequence[Genome] = (), remove: Iterable[str] = (), **facts: Any) -> None:
        """Open a change, in place of any that is open. A genome replaces any of its name."""
        self.monitor.report("store")
        known, leaving = self.project.release.genomes_by_name, set(remove)
        annotated = [g for g in add if g.name in known and known[g.name].checksum == g.checksum]
        arriving = [genome for genome in add if genome not in annotated]
        leaving |= known.keys() & {genome.name for genome in arriving}
        leaving -= {genome.name for genome in annotated}
        choices = self._choices(self.project.draft)
        self.project.begin(arriving, sorted(leaving), annotated, choices=choices, **facts)

    def choose(self, name: str, **settings: Any) -> None:
        """Set some of a derived result's settings. The project keeps them for later changes."""
        self._chosen[name] = self._chosen.get(name, {}) | settings
        choices = self._choices(self.project.draft)
        if self.project.changing and choices != self.project.draft.manifest.choices:
            self.project.choose(choices)

    def _choices(self, release: Release) -> dict[str, dict[str, Any]]:
        stored = release.manifest.choices
        return {
            name: derivation.settings(stored.get(name, {}) | self._chosen.get(name, {}))
            for name, derivation in DERIVATIONS.items()
        }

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
                    memory=self._memory,
                )
            )
            self.monitor.roster = self._executor.roster
            self._executor.room_to_keep = self._memory // 4
        return self._executor

    @contextmanager
    def _runner(self) -> Iterator[Runner]:
        """The workers, if they were started."""
        if self._executor:
            yield self._executor
        else:
            threads = self._worker_options.local_threads
            with ThreadRunner(threads, self._memory, self.project.scratch) as runner:
                yield runner

    def finish(self) -> Release:
        """Complete the open change, publish it, and derive its results."""
        project = self.project
        self._drop_blocks()
        if project.draft.manifest.added:
            compute(
                project,
                self.start_workers(),
                self._memory,
                lambda at: self.monitor.report(at.stage, at.done, at.total, at.later),
            )
        self.monitor.report("store")
        release = project.commit(versions=_versions(), pending=self._wanted)
        log.info("Published", release=release.number, genomes=len(release.genomes))
        return self.derive()

    # Derived results

    def derive(self) -> Release:
        """Give the newest release the wanted results that it lacks or has with other settings.

        One that has failed is not tried again by this pipeline.
        """
        return self._bring_up_to_date(self._wanted)

    def derive_pending(self) -> Release:
        """Only those that an interrupted command had yet to make, with that command's settings."""
        chosen, self._chosen = self._chosen, {}
        try:
            return self._bring_up_to_date([])
        finally:
            self._chosen = chosen

    def rederive(self, name: str, **settings: Any) -> Release:
        """Make one result with these settings, and those that need it. Aligns nothing."""
        self._chosen[name] = self._chosen.get(name, {}) | settings
        return self._bring_up_to_date([*DERIVATIONS[name].needs, name])

    def _bring_up_to_date(self, names: Sequence[str]) -> Release:
        """A result is never replaced: other settings make a new release."""
        project = self.project
        for name in self._wanted if project.release.number else ():
            release = project.release
            if name not in (*names, *release.manifest.pending):
                continue
            if not all(map(release.has, DERIVATIONS[name].needs)):
                continue
            settings = self._choices(release)[name]
            if release.has(name):
                stored = DERIVATIONS[name].settings(release.manifest.derived[name].settings)
                if settings != stored:
                    successor = attaching.successor(
                        project, with_dependents([name]), versions=_versions()
                    )
                    self._attach(successor, name, settings)
            elif (release.manifest.stamp, name) not in self._failed:
                self._attach_to_newest(name, settings)
        manifest = project.release.manifest
        if manifest.pending != (left := [n for n in manifest.pending if n in self._wanted]):
            attaching.amend(project, replace(manifest, pending=left))
        return project.release

    def _attach_to_newest(self, name: str, settings: dict[str, Any]) -> None:
        release, derivation = self.project.release, DERIVATIONS[name]
        try:
            self._attach(release, name, settings)
        except Damaged:
            raise
        except (AllkinError, MemoryError) as error:
            self._failed.add((release.manifest.stamp, name))
            skipping = f", or go on with --skip {derivation.stage}" if derivation.optional else ""
            raise NotFinished(
                f"{str(error) or 'There was too little memory.'}\nThe pairs of release "
                f"{release.number} are stored and can be exported, but its stage "
                f"{derivation.stage} failed. Mend the cause and repeat the command{skipping}."
            ) from error

    def _attach(self, release: Release, name: str, settings: dict[str, Any]) -> None:
        derivation, started = DERIVATIONS[name], time.monotonic()
        result = self.make(release, name, settings)
        stages = release.manifest.stages
        seconds = stages.get(derivation.stage, {}).get("seconds", 0) + time.monotonic() - started
        stages = stages | {derivation.stage: {"seconds": round(seconds, 3)}}
        attaching.attach(
            self.project, release, name, result, lasting=derivation.lasting, stages=stages
        )

    def make(self, release: Release, name: str, settings: dict[str, Any]) -> Derived:
        """Derive a result, and store nothing."""
        give_back_memory()
        self.monitor.report(DERIVATIONS[name].stage)
        with self._runner() as runner:
            result = DERIVATIONS[name].derive(
                release, settings, runner=runner, memory=self._memory, scratch=self.project.scratch
            )
        return replace(result, settings=settings)

    def update_results(self) -> None:
        release = self.project.release
        if not written_files(release):
            give_back_memory()
            self.monitor.report("results")
            with self._runner() as runner:
                write_results(release, runner=runner, memory=self._memory)
        self._drop_blocks()

    def _drop_blocks(self) -> None:
        if self._executor:
            self._executor.kept.clear()

    def _name_sequences(self, sequences: NDArray[np.int32]) -> list[tuple[str, str]]:
        draft = self.project.draft
        _, proteins = draft.proteins_by_sequence.join(sequences)
        genomes = [draft.genome_of(protein).name for protein in proteins.tolist()]
        return list(zip(genomes, draft.protein_names(proteins), strict=True))


def _versions() -> dict[str, str]:
    return {
        "allkin": version("allkin"),
        "python": python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
    }
