"""The bookkeeping of one stage of a change: its progress, its figures and its checkpoints."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.align.pairs import DECLINED, AlignedPairs
from allkin.master import tiles
from allkin.master.executor import Executor
from allkin.master.progress import Progress
from allkin.protocol.tasks import SearchTask, Task
from allkin.store.project import Project

CHECKPOINT_SECONDS = 5.0

log = structlog.get_logger()


class Stage:
    """Picks up where the project's last checkpoint left this stage.

    `notes` is the stage's own JSON state, and is saved with each checkpoint. `memory` is in bytes.
    """

    def __init__(
        self,
        name: str,
        project: Project,
        executor: Executor,
        memory: int,
        report: Callable[[Progress], None],
    ) -> None:
        self.name, self.project, self.executor, self._report = name, project, executor, report
        self.memory = memory
        self._state = deepcopy(project.state)
        self.figures: Any = Counter(self._state.setdefault("stages", {}).get(name, {}))
        self.notes: dict[str, Any] = self._state.setdefault("notes", {}).setdefault(name, {})
        self._total = 0.0
        self._clock = time.monotonic(), time.thread_time()

    def expect(self, cells: float) -> None:
        self._total = cells
        self.advance(0)

    def advance(self, cells: float) -> None:
        self.notes["cells"] = self.notes.get("cells", 0) + cells
        self._report(Progress(self.name, min(self.notes["cells"], self._total), self._total))

    def run(self, tasks: Iterable[Task]) -> Iterator[NDArray[np.void]]:
        """Yield the tasks' pairs, in parts."""
        for task, found in self.executor.run(tasks):
            yield from self._pairs_of(task, found)

    def _pairs_of(self, task: Task, found: AlignedPairs) -> Iterator[NDArray[np.void]]:
        """A search that was declined for its many candidates is done in smaller ones."""
        self.figures.update(found.work, tasks=1, pairs=len(found.pairs))
        self.figures["cells"] += sum(n for key, n in found.work.items() if "_cells" in key)
        if isinstance(task, SearchTask) and DECLINED in found.work:
            excess = found.work[DECLINED] / task.seed_options.most_candidates
            yield from self.run(tiles.split(task, math.ceil(math.sqrt(2 * excess))))
        else:
            self.advance(task.cells)
            yield found.pairs

    def run_resumably(self, plan: Iterable[Callable[[], Task]]) -> Iterator[NDArray[np.void]]:
        """Run the tasks of a plan that no checkpoint lists as done, and yield their pairs.

        The plan must be the same after a restart. The caller stores each result before it asks
        for the next.
        """
        numbers: dict[Task, int] = {}
        # Tasks finish nearly in order, so "all below this one, and these" stays short.
        below, done = self.notes.get("below", 0), set(self.notes.get("done", ()))

        def pending() -> Iterator[Task]:
            for number, make in enumerate(plan):
                if number >= below and number not in done:
                    task = make()
                    numbers[task] = number
                    yield task

        for task, found in self.executor.run(pending()):
            yield from self._pairs_of(task, found)
            done.add(numbers.pop(task))
            while below in done:
                done.remove(below)
                below += 1
            if time.monotonic() - self._clock[0] > CHECKPOINT_SECONDS:
                self.notes.update(below=below, done=sorted(done))
                self.checkpoint()

    def checkpoint(self) -> None:
        before, self._clock = self._clock, (time.monotonic(), time.thread_time())
        self.figures["seconds"] += self._clock[0] - before[0]
        self.figures["master_cpu_seconds"] += self._clock[1] - before[1]
        self._state["stages"][self.name] = dict(self.figures)
        self.project.checkpoint(self._state)

    @property
    def finished(self) -> bool:
        return self.notes.get("finished", False)

    def finish(self) -> None:
        self.notes["finished"] = True
        self.advance(self._total)
        self.checkpoint()
        log.debug("Finished a stage", stage=self.name, **self.figures)
