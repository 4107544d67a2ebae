"""Where requests for changes come in: each is checked, put on disk and queued."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import structlog

from allkin.core.errors import AllkinError
from allkin.core.files import put_in_place
from allkin.formats.faults import InputError
from allkin.service.child import Child
from allkin.service.job_queue import Job, JobQueue
from allkin.service.limits import Limits
from allkin.store.release import Release

log = structlog.get_logger()


class Busy(AllkinError):
    """The service is at one of its limits. The same request can succeed later."""


class Conflict(AllkinError):
    """The name belongs to a genome with other content."""


@dataclass(frozen=True)
class Receipt:
    """If the genome was `known`, nothing changed, and `job` is any that is still adding it."""

    genome: str
    known: bool
    job: Job | None


class Intake:
    def __init__(
        self,
        folder: Path,
        job_queue: JobQueue,
        limits: Limits,
        checker: Child,
        newest: Callable[[], Release],
    ) -> None:
        self.job_queue = job_queue
        self.limits = limits
        self.job_added = threading.Event()  # set when a job is queued
        self._folder = folder
        self._newest = newest
        self._guard = threading.Lock()
        self._checker = checker
        folder.mkdir(exist_ok=True)
        self.tidy()
        for unfinished in folder.glob("arriving-*"):
            unfinished.unlink()

    def file_of(self, job: Job) -> Path:
        return self._folder / f"genome-{job.checksum}"

    def tidy(self) -> None:
        """Delete the files that no job needs. That of a failed job may be the only copy."""
        with self._guard:
            jobs = [*self.job_queue.pending(), *self.job_queue.in_state("failed")]
            for file in {*self._folder.glob("genome-*")} - {*map(self.file_of, jobs)}:
                file.unlink()

    @contextmanager
    def arrival(self) -> Iterator[Path]:
        """An empty file to fill and hand to `accept`."""
        with tempfile.NamedTemporaryFile(
            prefix="arriving-", dir=self._folder, delete=False
        ) as file:
            path = Path(file.name)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def check_room(self) -> None:
        counts = self.job_queue.counts()
        if counts["queued"] + counts["running"] >= self.limits.max_queue:
            raise Busy(
                f"The queue is full (the limit is {self.limits.max_queue:,}). Try again later."
            )

    def accept(self, file: Path, name: str, source: str, *, replace: bool) -> Receipt:
        checksum = self._checker.call(file, name, source)
        if isinstance(checksum, InputError):
            raise checksum
        with self._guard:
            job, expected = self._outlook(name)
            if expected == checksum:
                return Receipt(name, True, job)
            if expected and not replace:
                raise Conflict(
                    f"The project has a genome {name} with other content. "
                    "Ask to replace it (replace=true), or give this one another name."
                )
            self.check_room()
            put_in_place(file, self._folder / f"genome-{checksum}")
            job = self.job_queue.add("replace" if expected else "add", name, source, checksum)
            return Receipt(name, False, self._announce(job))

    def remove(self, name: str) -> Job:
        with self._guard:
            job, expected = self._outlook(name)
            if job and job.kind == "remove":
                return job
            if not expected:
                self._newest().genome(name)
            self.check_room()
            return self._announce(self.job_queue.add("remove", name))

    def _outlook(self, name: str) -> tuple[Job | None, str | None]:
        """A name's last pending job, and its genome's checksum once the queue is worked off."""
        # In this order: a job leaves the queue only after its release is the newest.
        for job in reversed(self.job_queue.pending()):
            if job.genome == name:
                return job, job.checksum
        genome = self._newest().genomes_by_name.get(name)
        return None, genome.checksum if genome else None

    def _announce(self, job: Job) -> Job:
        log.info("Queued", job=job.id, kind=job.kind, genome=job.genome)
        self.job_added.set()
        return job
