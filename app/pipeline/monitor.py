"""Shows a writer's progress: in status.json, and as a bar on a terminal or as lines in a log."""

import json
import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import structlog

from allkin.core import logs
from allkin.core.files import replacing
from allkin.pipeline.progress import IDLE, describe_progress
from allkin.store.lock import HEARTBEAT_SECONDS, heartbeat

log = structlog.get_logger()

TICK_SECONDS = 0.5
LOG_SECONDS = 30
RATE_SECONDS = 120  # the rate is that of the recent past, since workers come and go
SETTLING_SHARE = 0.1  # until so much of a stage is done, its rate says little


class Monitor:
    def __init__(self, path: Path | None) -> None:
        """A reader has no `path`: status.json is the writer's."""
        self.roster: Callable[[], dict[str, Any]] = dict
        self._path = path
        self._stage: tuple[str | None, float | None, float | None] = (None, None, None)
        self._rate: float | None = None
        self._is_first = True  # no earlier stage has foretold this one
        self._end: float | None = None  # of the whole run, as last expected
        self._history: deque[tuple[float, float]] = deque()
        self._logged = time.monotonic()
        self._bar: _Bar | None = None
        self._guard = threading.Lock()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._tick, name="monitor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.report(None)
        self._ended.set()
        self._thread.join()
        self._hide_bar()
        self.roster = dict
        self._write(self._facts())

    def report(
        self,
        stage: str | None,
        done: float | None = None,
        total: float | None = None,
        later: float | None = None,
    ) -> None:
        """A stage of None is no work. Cheap enough to call after every task.

        `later` is the seconds that the run will take after this stage. A stage that does not tell
        its own progress runs on what the one before said.
        """
        now = time.monotonic()
        with self._guard:
            if stage in (None, "start"):
                self._end = None
            if stage != self._stage[0]:
                self._history.clear()
                self._rate, self._is_first = None, self._end is None
                self._logged = now
                if stage and not _wants_bar():
                    log.info("Stage", stage=stage)
            self._stage = stage, done, total
            if done is not None and (not self._history or now - self._history[-1][0] > 1):
                self._history.append((now, done))
                while len(self._history) > 2 and now - self._history[1][0] > RATE_SECONDS:
                    self._history.popleft()
            if total and done and done > self._history[0][1]:
                since, before = self._history[0]
                self._rate = (done - before) / max(now - since, 1e-3)
                if self._end is None or self._is_first or done > total * SETTLING_SHARE:
                    self._end = now + max(total - done, 0) / self._rate + (later or 0)

    def _facts(self) -> dict[str, Any]:
        with self._guard:
            (stage, done, total), rate, end = self._stage, self._rate, self._end
        left = end - time.monotonic() if end else 0
        facts = {"stage": stage, "done": done, "total": total, "rate": rate}
        return IDLE | facts | {"seconds_left": left if left > 0 else None} | self.roster()

    def _tick(self) -> None:
        written, written_at = None, 0.0
        while True:
            facts, now = self._facts(), time.monotonic()
            if facts != written or now - written_at > HEARTBEAT_SECONDS:
                self._write(facts)
                written, written_at = facts, now
            if not facts["stage"]:
                self._hide_bar()
            elif _wants_bar():
                self._bar = self._bar or _Bar()
                self._bar.show(facts)
            elif now - self._logged > LOG_SECONDS:
                self._logged = now
                figures = {key: facts[key] for key in ("done", "total", "rate", "seconds_left")}
                text = f"Progress {describe_progress(facts)}".rstrip()
                log.info(text, stage=facts["stage"], **(figures if logs.style.json else {}))
            if self._ended.wait(TICK_SECONDS):
                return

    def _write(self, facts: dict[str, Any]) -> None:
        if self._path is None:
            return
        # A full disk is for the work itself to report.
        with suppress(OSError), replacing(self._path) as draft:
            draft.write_text(json.dumps(facts | heartbeat(ended=self._ended.is_set())))

    def _hide_bar(self) -> None:
        if self._bar:
            self._bar.close()
            self._bar = None


def _wants_bar() -> bool:
    return sys.stderr.isatty() and not logs.style.json and logs.style.level <= logging.INFO


class _Bar:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        self._progress = Progress(
            "{task.description:<10}",
            BarColumn(30),
            "{task.fields[figures]}",
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._progress.start()

    def show(self, facts: dict[str, Any]) -> None:
        # Rich cannot take a task's total away again, so each frame is a new task.
        for task in self._progress.task_ids:
            self._progress.remove_task(task)
        self._progress.add_task(
            facts["stage"].replace("_", " "),
            total=facts["total"],
            completed=facts["done"] or 0,
            figures=describe_progress(facts),
        )
        self._progress.refresh()

    def close(self) -> None:
        self._progress.stop()
