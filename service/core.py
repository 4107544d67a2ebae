"""The service without its HTTP: its processes and threads, and the release that it serves."""

from __future__ import annotations

import gc
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import structlog

from allkin.api.status import describe_release, status
from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.formats.inputs.options import ReadOptions
from allkin.launch.options import WorkerOptions
from allkin.reporting.summary import written_files
from allkin.service import roles
from allkin.service.child import Child
from allkin.service.database import Database
from allkin.service.inbox import Inbox
from allkin.service.intake import Intake
from allkin.service.job_queue import JobQueue
from allkin.service.limits import Limits
from allkin.service.queue_runner import QueueRunner
from allkin.service.searches import RecentSearches
from allkin.service.served import ServedRelease
from allkin.store import history, lock
from allkin.store.layout import Layout, NotFound
from allkin.store.release import Release

log = structlog.get_logger()

LONGEST_PAUSE = 60
INBOX_SECONDS = 0.5
BACKGROUND_SHARE = 0.1  # the most CPU time that a repeated step takes from the queries
SILENT_SECONDS = 30  # without the writer's heartbeat
SHORTEST_TOKEN = 16


class Service:
    @classmethod
    @contextmanager
    def start(
        cls,
        folder: Path,
        *,
        inbox: Path | None,
        limits: Limits,
        reading: dict[str, Any],
        worker_options: WorkerOptions,
        memory: int,
        settings: dict[str, Any],
        tree_settings: dict[str, Any],
    ) -> Iterator[Service]:
        """`reading` has those of the ReadOptions that are no limit and no setting."""
        layout, threads = Layout(folder), worker_options.local_threads
        with ExitStack() as stack:

            def child(*arguments: Any) -> Child:
                return stack.enter_context(closing(Child(*arguments)))

            # The project's own lock is free whenever the writer is down. This one keeps others out.
            locks = stack.enter_context(ExitStack())
            if served_before := layout.service_lock.parent.is_dir():
                locks.enter_context(lock.hold(layout.service_lock))
            writer = child(
                roles.writer, folder, worker_options, memory * 3 // 4, settings, tree_settings
            )
            writer.start()  # it creates the project, or says what is wrong with the folder
            if not served_before:
                layout.service_lock.parent.mkdir()
                locks.enter_context(lock.hold(layout.service_lock))

            all_isoforms = layout.stored_options()["all_isoforms"]
            service = cls(
                layout,
                stack.enter_context(closing(Database(folder / "service" / "jobs.sqlite"))),
                inbox or folder / "inbox",
                limits,
                ReadOptions(max_bytes=limits.max_upload, all_isoforms=all_isoforms, **reading),
                checker := child(roles.checker),
                child(roles.publisher, folder, threads, memory // 4),
                child(roles.searcher, folder, threads, memory // 4),
            )
            checker.start()
            stack.callback(service._stop, writer, checker)
            service._repeat(QueueRunner(layout, service.intake, writer, service._refresh).step, 0)
            service._repeat(service._inbox.look, INBOX_SECONDS)
            yield service

    def __init__(
        self,
        layout: Layout,
        database: Database,
        inbox: Path,
        limits: Limits,
        reading: ReadOptions,
        checker: Child,
        publisher: Child,
        searcher: Child,
    ) -> None:
        self.layout = layout
        self.home = layout.service_lock.parent
        self.limits = limits
        self.token = _token(self.home / "token")
        self.newest = ServedRelease(Release.empty(layout.root))
        self.queue = JobQueue(database)
        self.intake = Intake(
            self.home / "queue",
            self.queue,
            limits.max_queue,
            reading,
            checker,
            lambda: self.newest.release,
        )
        self.searches = RecentSearches(self.home / "searches", searcher)
        inbox.mkdir(parents=True, exist_ok=True)
        self._inbox = Inbox(inbox, self.intake, database, limits.settle)
        self._publisher = publisher
        self._published: Release | None = None
        self._publishing = threading.Lock()
        self._older = lru_cache(2)(lambda number: ServedRelease(Release.open(layout.root, number)))
        self._problems: dict[str, str] = {}
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._refresh()

    # Questions

    def release(self, number: int) -> ServedRelease:
        newest = self.newest
        if number == newest.release.number:
            return newest
        if number > newest.release.number or number not in self.layout.release_numbers():
            raise NotFound(f"The project has no release {number}.")
        return self._older(number)

    def status(self) -> dict[str, Any]:
        release, facts = self.newest.release, status(self.layout.root)
        problems = [*self._problems.values()]
        beat = lock.read_status(self.layout.status)
        if (
            facts["process"]
            and beat
            and not problems
            and time.time() - beat["time"] > SILENT_SECONDS
        ):
            problems.append(
                f"The work seems to hang: {facts['process']} has shown no life for more than "
                f"{SILENT_SECONDS} seconds. If it is killed, the service starts another."
            )
        return facts | {
            "release": describe_release(release.manifest) if release.number else None,
            "fingerprint": release.fingerprint,
            "jobs": self.queue.counts(),
            "problems": problems,
            "unfinished_files": self._inbox.unfinished,
            "skipped_files": self._inbox.skipped,
            "max_upload": self.limits.max_upload,
        }

    @property
    def healthy(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def open_result(self, name: str) -> tuple[int, BinaryIO]:
        """A release's number and its file. The results are written if they are not the newest."""
        with self._publishing:
            release = self.newest.release
            if not release.number:
                raise NotFound("The project has no genomes yet.")
            files = written_files(release)
            # After a small change, a run leaves out large tables that the service does write.
            if not files or (name not in files and self._published is not release):
                self._publisher.call(release.number)
                self._published = release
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
                started = time.thread_time()
                try:
                    step()
                except (AllkinError, OSError, MemoryError, sqlite3.Error) as error:
                    if self._stopping.is_set():
                        return
                    pause = min(max(1, 2 * pause), LONGEST_PAUSE)
                    self._problems[step.__name__] = str(error) or "There is too little memory."
                    log.error(self._problems[step.__name__], retry_seconds=pause)
                else:
                    spent = time.thread_time() - started
                    pause = seconds and min(max(seconds, spent / BACKGROUND_SHARE), LONGEST_PAUSE)
                    self._problems.pop(step.__name__, None)

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def _stop(self, *children: Child) -> None:
        self._stopping.set()
        self.intake.queued.set()
        for child in children:
            child.close()
        for thread in self._threads:
            thread.join()

    def _refresh(self) -> int:
        """Serve the newest release as it now is, and return its number."""
        manifest = history.newest_manifest(self.layout)
        if manifest and manifest != self.newest.release.manifest:
            served = ServedRelease(Release.open(self.layout.root, manifest.number))
            served.prepare()
            self.newest = served
            gc.collect()  # a release has cycles, and holds files open
        return self.newest.release.number


def _token(path: Path) -> str:
    if not path.exists():
        write_secret(path, secrets.token_urlsafe(32) + "\n")
    token = path.read_text().strip()
    if len(token) < SHORTEST_TOKEN or not token.isascii():
        raise AllkinError(
            f"{path} must hold {SHORTEST_TOKEN} or more ASCII characters. Delete it for a new one."
        )
    return token
