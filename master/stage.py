"""The bookkeeping of one stage of a change: its tasks, its figures and its checkpoints."""

from __future__ import annotations

import hashlib
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.align.pairs import DECLINED
from allkin.master.failures import TaskFailedError
from allkin.master.forecast import Progress, seconds_after
from allkin.master.merging import Merging
from allkin.master.tasks import AlignmentTask
from allkin.master.tiles import SearchTask
from allkin.protocol.alignment import TaskOutcome
from allkin.protocol.calls import Shared
from allkin.protocol.runner import Runner
from allkin.store.project import Project

CHECKPOINT_SECONDS = 5.0
# Tasks drawn ahead of their results. They feed the workers while the master is busy.
TASKS_PER_SLOT = 8

log = structlog.get_logger()

Hits = NDArray[np.void]


class PlanChanged(Exception):
    """The checkpoint's tasks are not those that this version would make."""


class Stage:
    """Picks up where the project's last checkpoint left this stage.

    `notes` is the stage's own JSON state, and is saved with each checkpoint. `memory` is the
    master's, in bytes. `sequences` holds all of the project's.
    """

    def __init__(
        self,
        name: str,
        project: Project,
        runner: Runner,
        sequences: Shared,
        merging: Merging,
        memory: int,
        report: Callable[[Progress], None],
    ) -> None:
        self.name, self.project, self.runner, self.sequences = name, project, runner, sequences
        self.memory, self._merging, self._report = memory, merging, report
        self._state = deepcopy(project.state)
        self.figures: Any = Counter(self._state.setdefault("stages", {}).get(name, {}))
        self.notes: dict[str, Any] = self._state.setdefault("notes", {}).setdefault(name, {})
        self._total = 0.0
        self._clock = time.monotonic(), time.thread_time()

    @property
    def mark(self) -> Any:
        """Names the pairs and members from before the stage."""
        return self.notes["mark"]

    def notes_of(self, stage: str) -> dict[str, Any]:
        return self._state["notes"][stage]

    def perform(self, work: Callable[[Stage], None]) -> None:
        if self.notes.get("finished"):
            return
        if "mark" not in self.notes:
            self.notes["mark"] = self.project.mark()
        self.advance(0)
        try:
            work(self)
        except PlanChanged:
            log.warning("The checkpoint is from another plan. Its stage starts again")
            self._start_again()
            work(self)
        self.notes["finished"] = True
        self.advance(self._total)
        self.checkpoint()
        log.debug("Finished a stage", stage=self.name, **self.figures)

    def follow(self, plan: Iterable[bytes]) -> None:
        """Call before any task, with all that the meaning of the notes depends on."""
        digest = hashlib.sha256()
        for part in plan:
            digest.update(part + b"\n")
        if self.notes.setdefault("plan", digest.hexdigest()) != digest.hexdigest():
            raise PlanChanged

    def _start_again(self) -> None:
        mark = self.mark
        self.notes["plan"] = ""  # none matches it, if a kill comes between the two steps
        self.checkpoint()
        self.project.roll_back(mark)
        self.figures.clear()
        self.notes.clear()
        self.notes["mark"] = mark
        self.checkpoint()

    def expect(self, cells: float) -> None:
        self._total = cells
        self.advance(0)

    def advance(self, cells: float) -> None:
        self.notes["cells"] = self.notes.get("cells", 0) + cells
        done = min(self.notes["cells"], self._total)
        seconds = self.figures["seconds"] + time.monotonic() - self._clock[0]
        stages = self._state["stages"] | {self.name: {**self.figures, "seconds": seconds}}
        later = seconds_after(self.name, done / (self._total or 1), stages, self._state["notes"])
        self._report(Progress(self.name, done, self._total, later))

    def run(
        self,
        tasks: Iterable[AlignmentTask],
        take_hits: Callable[[Hits], None] = lambda hits: None,
        finished: Callable[[Any], None] = lambda task: None,
    ) -> None:
        """Store the tasks' pairs. A task's hits may come in parts, before it is `finished`."""
        try:
            for task, outcome in self.runner.run(tasks, TASKS_PER_SLOT):
                self._take(task, outcome, take_hits)
                finished(task)
        except TaskFailedError as error:
            if isinstance(error.call, AlignmentTask):
                ids = error.call.sequences
                error.sequences = ids[np.argsort(-self.sequences.value.lengths[ids], kind="stable")]
            raise

    def _take(self, task: Any, outcome: TaskOutcome, take_hits: Callable[[Hits], None]) -> None:
        work = outcome.work
        self.figures.update(work, tasks=1)
        self.figures["cells"] += sum(n for key, n in work.items() if "_cells" in key)
        if isinstance(task, SearchTask) and DECLINED in work:
            # It had too many candidates, and is done in smaller searches.
            excess = work[DECLINED] / task.options.most_candidates
            self.run(task.split(math.ceil(math.sqrt(2 * excess))), take_hits)
            return
        if outcome.segment:
            self.project.add_segment(outcome.segment)
            self._merging.keep_up()
        take_hits(outcome.hits)
        self.advance(task.cost)

    def run_resumably(
        self,
        plan: Callable[[], Iterable[AlignmentTask]],
        take_hits: Callable[[Hits], None] = lambda hits: None,
    ) -> None:
        """Run the tasks of the plan that no checkpoint lists as done."""
        costs: list[float] = []
        self.follow(costs.append(task.cost) or task.digest for task in plan())  # type: ignore[func-returns-value]
        self.expect(float(sum(costs)))
        numbers: dict[AlignmentTask, int] = {}
        # Tasks finish nearly in order, so "all below this one, and these" stays short.
        below, done = self.notes.get("below", 0), set(self.notes.get("done", ()))

        def pending() -> Iterator[AlignmentTask]:
            for number, task in enumerate(plan()):
                if number >= below and number not in done:
                    numbers[task] = number
                    yield task

        def finished(task: AlignmentTask) -> None:
            nonlocal below
            done.add(numbers.pop(task))
            while below in done:
                done.remove(below)
                below += 1
            if time.monotonic() - self._clock[0] > CHECKPOINT_SECONDS:
                self.notes.update(below=below, done=sorted(done))
                self.checkpoint()

        self.run(pending(), take_hits, finished)

    def checkpoint(self) -> None:
        before, self._clock = self._clock, (time.monotonic(), time.thread_time())
        self.figures["seconds"] += self._clock[0] - before[0]
        self.figures["master_cpu_seconds"] += self._clock[1] - before[1]
        self._state["stages"][self.name] = dict(self.figures)
        self.project.checkpoint(self._state)
