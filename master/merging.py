"""Having the workers merge the open change's segments as they accumulate."""

from concurrent.futures import Future, wait
from typing import Self

from allkin.protocol.calls import Call, task_function
from allkin.protocol.runner import Runner
from allkin.store.new_pairs import Merge
from allkin.store.project import Project
from allkin.store.segments import merge_segments

MOST_AT_ONCE = 8  # the master holds each one's bytes


@task_function
def merge(parts: list[bytes]) -> bytes:
    return merge_segments(parts)


class Merging:
    """Leaving its `with` block without an error does the last merges."""

    def __init__(self, project: Project, runner: Runner) -> None:
        self._project, self._runner = project, runner
        self._running: dict[Future[bytes], Merge] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            while error_type is None and self.keep_up(final=not self._running):
                wait(self._running)
        finally:
            for future in self._running:
                future.cancel()

    def keep_up(self, final: bool = False) -> bool:
        """File the merges that are done, and start those that are due. False if there are none."""
        done = [future for future in self._running if future.done()]
        for future in done:
            self._project.finish_merge(self._running.pop(future), future.result())
        room = min(self._runner.slots, MOST_AT_ONCE)
        while len(self._running) < room and (due := self._project.next_merge(final)):
            call = Call(merge, due.parts, cost=sum(map(len, due.parts)))
            self._running[self._runner.submit(call)] = due
        return bool(done or self._running)
