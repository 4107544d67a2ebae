"""The service without its HTTP: it works off the queue, and knows the newest release."""

from __future__ import annotations

import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import structlog

from allkin.api.status import describe_release, status
from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.launch.options import WorkerOptions
from allkin.reporting.summary import written_files
from allkin.service import roles
from allkin.service.child import Child, ChildError
from allkin.service.inbox import Inbox
from allkin.service.intake import Intake
from allkin.service.job_queue import Job, JobQueue
from allkin.service.limits import Limits
from allkin.store import lock
from allkin.store.layout import Layout, NotFound
from allkin.store.manifest import Manifest
from allkin.store.release import Release
from allkin.store.settings import Settings

log = structlog.get_logger()

ATTEMPTS = 4
BATCH_BYTES = 64 << 20  # of the files that make one change
LONGEST_PAUSE = 60
INBOX_SECONDS = 0.5
IDLE_SECONDS = 2  # between looks at whether the writer lives
SHORTEST_TOKEN = 16


class Service:
    @classmethod
    @contextmanager
    def start(
        cls,
        folder: Path,
        inbox: Path | None,
        limits: Limits,
        worker_options: WorkerOptions,
        memory: int,
        settings: dict[str, Any],
    ) -> Iterator[Service]:
        home = folder / "service"
        with ExitStack() as stack:

            def child(*arguments: Any) -> Child:
                return stack.enter_context(closing(Child(*arguments)))

            writer = child(roles.writer, folder, worker_options, memory * 3 // 4, settings)
            writer.start()  # it creates the project, or says what is wrong with the folder
            home.mkdir(exist_ok=True)
            # The project's lock is free for a moment whenever the writer is replaced.
            stack.enter_context(lock.hold(home / "lock"))
            checker = child(roles.checker, limits)
            checker.start()
            service = cls(
                Layout(folder),
                home,
                stack.enter_context(closing(JobQueue(home / "jobs.sqlite"))),
                limits,
                writer,
                checker,
                child(roles.publisher, folder, worker_options.local_threads, memory // 4),
                child(roles.searcher, folder),
            )
            inbox = inbox or folder / "inbox"
            inbox.mkdir(parents=True, exist_ok=True)
            stack.callback(service._stop)
            service._repeat(service._work, 0)
            service._repeat(Inbox(inbox, service.intake).look, INBOX_SECONDS)
            yield service

    def __init__(
        self,
        layout: Layout,
        home: Path,
        job_queue: JobQueue,
        limits: Limits,
        writer: Child,
        checker: Child,
        publisher: Child,
        searcher: Child,
    ) -> None:
        self.layout = layout
        self.home = home
        self.token = _token(home / "token")
        self.job_queue = job_queue
        self.searcher = searcher
        self.newest = Release(layout, Settings.from_options(layout.stored_options()), Manifest())
        self.intake = Intake(home / "queue", job_queue, limits, checker, lambda: self.newest)
        self._writer = writer
        self._publisher = publisher
        self._publishing = threading.Lock()
        self._older = lru_cache(2)(lambda number: Release.open(layout.root, number))
        self._batch: list[Job] = []
        self._failures: list[str] = []  # of that batch, since it last made progress
        self._reached: dict[str, int] = {}
        self._alone_until = 0  # jobs up to this one failed together, so each is now tried alone
        self._problems: dict[str, str] = {}
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._refresh()

    # Questions

    def release(self, number: int | None) -> Release:
        newest = self.newest
        if number is None or number == newest.number:
            return newest
        if not 1 <= number < newest.number:
            raise NotFound(f"The project has no release {number}.")
        return self._older(number)

    def status(self) -> dict[str, Any]:
        return status(self.layout.root) | {
            "release": describe_release(self.newest.manifest) if self.newest.number else None,
            "jobs": self.job_queue.counts(),
            "problems": [*self._problems.values()],
        }

    @property
    def healthy(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def open_result(self, name: str) -> tuple[int, BinaryIO]:
        """A release's number and its file. The results are written if they are not the newest."""
        with self._publishing:
            release = self.newest
            if not release.number:
                raise NotFound("The project has no genomes yet.")
            if not written_files(release):
                self._publisher.call(release.number)
                self._publisher.rest()
            if name not in written_files(release):
                raise NotFound(
                    f"Release {release.number} has no {name}; `allkin export` writes it."
                )
            return release.number, (self.layout.results / name).open("rb")

    # The background

    def _repeat(self, step: Callable[[], None], seconds: float) -> None:
        """Call `step` until the service stops, and less often while it fails."""

        def loop() -> None:
            pause = seconds
            while not self._stopping.wait(pause):
                try:
                    step()
                except (AllkinError, OSError, sqlite3.Error) as error:
                    if self._stopping.is_set():
                        return
                    pause = min(max(1, 2 * pause), LONGEST_PAUSE)
                    self._problems[step.__name__] = str(error)
                    log.error(str(error), retry_seconds=pause)
                else:
                    pause = seconds
                    self._problems.pop(step.__name__, None)

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def _stop(self) -> None:
        self._stopping.set()
        self.intake.job_added.set()
        self._writer.close()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        self.intake.job_added.clear()
        self._writer.start()
        if len(self._failures) >= ATTEMPTS:
            self._give_up()
        self._batch = self._batch or self._next_batch()
        if not self._batch:
            self._writer.call("catch_up")
            self._refresh()
            self.intake.job_added.wait(IDLE_SECONDS)
            return
        self.job_queue.mark(self._batch, "running")
        try:
            self._writer.call("apply", self._batch, [*map(self.intake.file_of, self._batch)])
        except ChildError as error:  # a full disk is not the jobs' fault, and is not counted
            change = self.layout.change
            reached = Manifest.read(change).rows if change.exists() else {}
            if reached != self._reached:
                self._reached, self._failures = reached, []
            self._failures.append(str(error))
            raise
        self._refresh()
        self.job_queue.mark(self._batch, "done", release=self.newest.number)
        self._batch, self._failures = [], []
        self.intake.tidy()

    def _next_batch(self) -> list[Job]:
        """The jobs at the head of the queue that can be one change."""
        batch: dict[str, Job] = {}
        size = 0
        for job in self.job_queue.pending():
            if job.genome in batch or size > BATCH_BYTES:
                break
            batch[job.genome] = job
            if job.id <= self._alone_until:
                break
            file = self.intake.file_of(job)
            size += file.stat().st_size if file.exists() else 0
        return [*batch.values()]

    def _give_up(self) -> None:
        self._writer.call("give_up", self._batch)
        if len(self._batch) > 1:
            self._alone_until = self._batch[-1].id
            self.job_queue.mark(self._batch, "queued")
        else:
            self.job_queue.mark(self._batch, "failed", error=self._failures[-1])
            log.error("Gave up", job=self._batch[0].id, genome=self._batch[0].genome)
        self._batch, self._failures = [], []

    def _refresh(self) -> None:
        number = self.layout.newest_release()
        if number != self.newest.number:
            release = Release.open(self.layout.root, number)
            release.prepare_lookups()
            self.newest = release


def _token(path: Path) -> str:
    if not path.exists():
        write_secret(path, secrets.token_urlsafe(32) + "\n")
    token = path.read_text().strip()
    if len(token) < SHORTEST_TOKEN or not token.isascii():
        raise AllkinError(
            f"{path} must hold {SHORTEST_TOKEN} or more ASCII characters. Delete it for a new one."
        )
    return token
