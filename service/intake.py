"""Where requests for changes come in: each is checked, put on disk and queued."""

import shutil
import threading
import uuid
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import structlog

from allkin.core.errors import AllkinError
from allkin.core.files import draft_folder, put_in_place
from allkin.formats.faults import Fault, InputError
from allkin.formats.inputs.options import ReadOptions
from allkin.service.checking import SUFFIX, CheckedGenome, CheckedSource, FolderState, read_queued
from allkin.service.child import Child, ChildError
from allkin.service.job_queue import Job, JobQueue, Kind
from allkin.store.genome import Genome
from allkin.store.release import Release

log = structlog.get_logger()


class Busy(AllkinError):
    """The service is at one of its limits. The same request can succeed later."""


class Conflict(AllkinError):
    """The request does not fit what the project has."""


class NameTaken(Conflict):
    """The names belong to genomes with other content."""

    def __init__(self, genomes: list[str], *, renamable: bool) -> None:
        self.genomes, self.renamable = genomes, renamable
        super().__init__(
            f"The project has a genome {genomes[0]} with other content. "
            "Ask to replace it (replace=true), or give this one another name."
        )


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
        queue: JobQueue,
        max_queue: int,
        reading: ReadOptions,
        checker: Child,
        newest: Callable[[], Release],
    ) -> None:
        self.folder = folder
        self.queue = queue
        self.reading = reading
        self.queued = threading.Event()  # set when a job is queued
        self._max_queue = max_queue
        self._newest = newest
        self._guard = threading.RLock()
        self._checker = checker
        folder.mkdir(exist_ok=True)
        for unfinished in filter(Path.is_dir, folder.iterdir()):
            shutil.rmtree(unfinished)
        self.tidy()

    def tidy(self) -> None:
        """Delete the files that no job needs. That of a failed job may be the only copy."""
        with self._guard:
            needed = self.queue.files()
            for file in self.folder.iterdir():
                if file.is_file() and file.name not in needed:
                    file.unlink()

    def arrival(self) -> AbstractContextManager[Path]:
        """A temporary folder beside the queue."""
        return draft_folder(self.folder)

    def check_room(self) -> None:
        counts = self.queue.counts()
        if counts["queued"] + counts["running"] >= self._max_queue:
            raise Busy(f"The queue is full (the limit is {self._max_queue:,}). Try again later.")

    @contextmanager
    def checked(
        self, state: FolderState, label: str, name: str | None = None
    ) -> Iterator[CheckedSource]:
        """The genomes of a folder's source, for `accept`. A `name` is for its only one."""
        with self.arrival() as drafts:
            self._checker.start()  # a reader that cannot start is not this file's fault
            try:
                outcome = self._checker.call(state, label, name, drafts)
            except ChildError as error:
                problem = f"reading it failed ({str(error).rstrip('.')})"
                remedy = "Send fewer genomes at once, or give the service more memory"
                raise InputError([Fault(label, problem, remedy)]) from error
            if isinstance(outcome, InputError):
                raise outcome
            yield outcome

    def accept(
        self, genomes: list[CheckedGenome], label: str, replacing: Container[str]
    ) -> list[Receipt]:
        """Queue all that are new to the project, or none. Only those in `replacing` may differ."""
        with self._guard:
            outlooks = {genome.name: self.outlook(genome.name) for genome in genomes}
            taken: list[CheckedGenome] = []
            new: list[CheckedGenome] = []
            for genome in genomes:
                expected = outlooks[genome.name][1]
                if expected != genome.checksum:
                    allowed = not expected or genome.name in replacing
                    (new if allowed else taken).append(genome)
                elif genome.name in replacing:
                    old = self.expected_genome(genome.name)
                    if not old or old.annotation_checksum != genome.annotation_checksum:
                        new.append(genome)
            if taken:
                raise NameTaken([genome.name for genome in taken], renamable=len(genomes) == 1)
            if new:
                self.check_room()
            files = [f"{uuid.uuid4().hex}{SUFFIX}" for _ in new]
            for genome, file in zip(new, files, strict=True):
                put_in_place(genome.file, self.folder / file)
            receipts = {name: Receipt(name, True, job) for name, (job, _) in outlooks.items()}
            with self.queue.transaction():
                for genome, file in zip(new, files, strict=True):
                    name = genome.name
                    kind: Kind = "replace" if outlooks[name][1] else "add"
                    job = self.queue.add(kind, name, label, genome.checksum, file=file)
                    receipts[name] = Receipt(name, False, self._announce(job))
            return [*receipts.values()]

    def remove(self, name: str) -> Job:
        with self._guard:
            job, expected = self.outlook(name)
            if job and job.kind == "remove":
                return job
            if not expected:
                self._newest().genome(name)
            self.check_room()
            return self._announce(self.queue.add("remove", name))

    def retry(self, number: int) -> Job:
        """Queue the genome of a failed job again."""
        with self._guard:
            job = self.queue.job(number)
            if job.state != "failed" or not job.file:
                raise Conflict(f"Job {number} has not failed, or its genome was not kept.")
            if job.kind == "add" and self.outlook(job.genome)[1]:
                raise Conflict(f"The project has got a genome {job.genome} since job {number}.")
            self.check_room()
            with self.queue.transaction():
                self.queue.forget_file(job)
                again = self.queue.add(
                    job.kind, job.genome, job.source, job.checksum, file=job.file
                )
            return self._announce(again)

    def outlook(self, name: str) -> tuple[Job | None, str | None]:
        """A name's last pending job, and its genome's checksum once the queue is worked off."""
        # In this order: a job leaves the queue only after its release is the newest.
        if job := self.queue.last_pending(name):
            return job, job.checksum
        genome = self._newest().genomes_by_name.get(name)
        return None, genome.checksum if genome else None

    def expected_genome(self, name: str) -> Genome | None:
        """The genome of that name once the queue is worked off."""
        with self._guard:
            job, checksum = self.outlook(name)
            if not checksum:
                return None
            return read_queued(job, self.folder) if job else self._newest().read_genome(name)

    def _announce(self, job: Job) -> Job:
        log.info("Queued", job=job.id, kind=job.kind, genome=job.genome)
        self.queued.set()
        return job
