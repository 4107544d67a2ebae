"""`python -m harness.saboteur PLAN COMMAND...` is `allkin COMMAND...` with a fault built in.

PLAN is a JSON object. The master sets `fault` off at the task numbered `count` of `stage`, or
`delay` seconds into a stage that has no tasks. With a `kind`, only that function's tasks count. For
a worker's fault it writes that task's ticket to the file `mark`, and the worker that starts the
task is the victim. So a fault cannot come too late.
"""

import json
import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog

from allkin.cli.main import program

log = structlog.get_logger()

MASTER_SIGNALS = {
    "kill master": signal.SIGKILL,
    "interrupt master": signal.SIGINT,
    "terminate master": signal.SIGTERM,
}
WORKER_SIGNALS = {
    "kill worker": signal.SIGKILL,
    "terminate worker": signal.SIGTERM,
    "freeze worker": signal.SIGSTOP,
    "poison task": signal.SIGKILL,
}


def before(owner: Any, name: str, action: Callable[..., None]) -> None:
    original = getattr(owner, name)

    def preceded(*arguments: Any, **options: Any) -> Any:
        action(*arguments)
        return original(*arguments, **options)

    setattr(owner, name, preceded)


def strike(fault: str, number: int | None = None) -> None:
    log.warning("fault", fault=fault, pid=os.getpid())
    if number:
        os.kill(os.getpid(), number)


def hold(mark: Path) -> None:
    while mark.exists():
        time.sleep(0.05)


def sabotage_master(
    fault: str = "",
    stage: str = "",
    kind: str = "",
    count: int = 0,
    delay: float = 0,
    mark: str = "",
    silent_beats: int = 0,
) -> None:
    from allkin.master import broker
    from allkin.master import stage as stages
    from allkin.master.assignment import Assignment
    from allkin.master.dispatcher import Dispatcher
    from allkin.master.holdings import Holdings
    from allkin.pipeline.monitor import Monitor
    from allkin.protocol.messages import Referral

    broker.SILENT_BEATS_UNTIL_LOST = silent_beats or broker.SILENT_BEATS_UNTIL_LOST
    stages.CHECKPOINT_SECONDS = 0  # so that a kill finds the stage half done
    current, seen = "", Counter[tuple[str, str]]()

    def is_due(step: str) -> bool:
        log.debug(step)
        seen[step, current] += 1
        return (current, seen[step, current]) == (stage, count)

    def signal_soon() -> None:
        timer = threading.Timer(delay, strike, (fault, MASTER_SIGNALS[fault]))
        timer.start()
        # A stage may be shorter than the delay. It then waits at its end.
        timers.append(timer)

    def on_report(_: object, reported: str, *__: object) -> None:
        nonlocal current
        if reported != current:
            while timers:
                timers.pop().join()
                time.sleep(60)  # until the signal arrives
            current = reported

    def on_stage(*arguments: Any) -> None:
        was = current
        report(*arguments)
        if current == stage != was and not count and fault in MASTER_SIGNALS:
            signal_soon()

    def on_task(_: object, ticket: int, task: Any) -> None:
        if kind not in ("", task.kind) or not is_due("task drawn"):
            return
        if fault in MASTER_SIGNALS:
            signal_soon()
        elif fault not in ("kill at sync", "lose block"):
            Path(mark).write_text(str(ticket))
        if fault == "pause master":
            strike(fault)
            hold(Path(mark))

    def on_sync(_: object) -> None:
        is_the_work = threading.current_thread() is threading.main_thread()
        if is_the_work and is_due("sync") and fault == "kill at sync":
            strike(fault, signal.SIGKILL)

    def misleading_supply(self: Holdings, session: Any, block: str, size: int) -> Any:
        message = supply(self, session, block, size)
        if is_due("block") and fault == "lose block":
            strike(fault)
            return Referral(block, session.endpoint, 0.5)  # it waits for itself
        return message

    timers: list[threading.Timer] = []
    before(Monitor, "report", on_report)
    report, Monitor.report = Monitor.report, on_stage
    supply, Holdings.supply = Holdings.supply, misleading_supply
    before(Dispatcher, "schedule", on_task)
    before(Assignment, "_place", lambda *_: log.debug("batch"))
    before(os, "fsync", on_sync)


def sabotage_worker(fault: str, mark: str, **_: object) -> None:
    from allkin.worker import worker

    answer, send, marked, repeated = worker.answer, worker.Worker._send, Path(mark), set()

    def faulty_answer(host: Any, order: Any) -> Any:
        if marked.exists() and marked.read_text() == str(order.ticket):
            if fault != "poison task":
                marked.write_text("")  # whoever takes the task over is spared
            strike(fault, WORKER_SIGNALS.get(fault))
            if fault in ("late joiner", "terminate worker"):
                hold(marked)
            if fault == "duplicate results":
                repeated.add(order.ticket)
        return answer(host, order)

    def repeating_send(self: Any, message: Any, *value: Any) -> None:
        for _ in range(2 if getattr(message, "ticket", None) in repeated else 1):
            send(self, message, *value)

    worker.answer, worker.Worker._send = faulty_answer, repeating_send


if __name__ == "__main__":
    plan = json.loads(sys.argv.pop(1))
    # A shell's background job inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    (sabotage_worker if sys.argv[1] == "worker" else sabotage_master)(**plan)
    sys.exit(program())
