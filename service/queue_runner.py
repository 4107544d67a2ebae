"""Works off the queue, one change at a time, and gives up on jobs that keep failing."""

from collections.abc import Callable

import structlog

from allkin.service.child import Child, ChildError
from allkin.service.intake import Intake
from allkin.service.job_queue import Job
from allkin.store.history import open_change
from allkin.store.layout import Layout

log = structlog.get_logger()

ATTEMPTS = 4
BATCH_BYTES = 64 << 20  # of the files that make one change
IDLE_SECONDS = 2  # between looks at whether the writer lives


class QueueRunner:
    def __init__(
        self, layout: Layout, intake: Intake, writer: Child, refresh: Callable[[], int]
    ) -> None:
        """`refresh` begins to serve the newest release, and returns its number."""
        self._layout = layout
        self._intake = intake
        self._queue = intake.queue
        self._writer = writer
        self._refresh = refresh
        self._batch: list[Job] = []
        self._failures: list[str] = []  # of that batch, since it last made progress
        self._reached: dict[str, int] = {}
        self._alone_until = 0  # jobs up to this one failed together, so each is now tried alone

    def step(self) -> None:
        self._intake.queued.clear()
        self._writer.start()
        if len(self._failures) >= ATTEMPTS:
            self._give_up()
        self._batch = self._batch or self._next_batch()
        if not self._batch:
            self._writer.call("catch_up")
            self._refresh()
            self._intake.queued.wait(IDLE_SECONDS)
            return
        self._queue.mark(self._batch, "running")
        try:
            self._writer.call("apply", self._batch, self._intake.folder)
        except ChildError as error:  # a full disk is not the jobs' fault, and is not counted
            change = open_change(self._layout)
            reached = change.rows if change else {}
            if reached != self._reached:
                self._reached, self._failures = reached, []
            self._failures.append(str(error))
            raise
        self._queue.mark(self._batch, "done", release=self._refresh())
        self._batch, self._failures = [], []
        self._intake.tidy()

    def _next_batch(self) -> list[Job]:
        """The jobs at the head of the queue that can be one change."""
        batch: dict[str, Job] = {}
        size = 0
        for job in self._queue.pending():
            if job.genome in batch or size > BATCH_BYTES:
                break
            batch[job.genome] = job
            if job.id <= self._alone_until:
                break
            if job.file and (file := self._intake.folder / job.file).exists():
                size += file.stat().st_size
        return [*batch.values()]

    def _give_up(self) -> None:
        self._writer.call("give_up", self._batch)
        if len(self._batch) > 1:
            self._alone_until = self._batch[-1].id
            self._queue.mark(self._batch, "queued")
        else:
            self._queue.mark(self._batch, "failed", error=self._failures[-1])
            log.error("Gave up", job=self._batch[0].id, genome=self._batch[0].genome)
        self._batch, self._failures = [], []
