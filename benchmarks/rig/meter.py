"""`python -m rig.meter PLAN COMMAND...` is `allkin COMMAND...` with meters built in.

PLAN is a JSON object. A master logs the CPU time of itself and of `workers` (process ids) whenever
its stage changes, and its time left every second. It may be told how many `slots` to plan for, how
many workers to `await_workers`, the size of a shard, and a folder in which to `record` its answers.
A worker with a folder to `replay` becomes `copies` workers that align nothing and answer from it.
"""

import hashlib
import json
import pickle
import resource
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import psutil
import structlog
from harness.saboteur import before
from harness.trial import until

from allkin.cli.main import program
from allkin.protocol import alignment
from allkin.protocol.calls import Call
from allkin.protocol.host import Host

log = structlog.get_logger()


def answer_name(call: Call) -> str | None:
    """None for the calls that depend on the order of earlier answers, such as merges."""
    shared = [each.value for each in call.shared() if isinstance(each.value, Call)]
    if call.function == alignment.SEARCH:
        parts = [index.arguments[-1].tobytes() for index in shared]
    elif call.function in (alignment.COUNT_CELLS, alignment.PAIR_ROWS):
        parts = [shared[-1].function, *(each for each in call.arguments if isinstance(each, int))]
    else:
        return None
    return hashlib.sha256(repr([call.function, *parts]).encode()).hexdigest()


def meter_master(
    workers: Sequence[int] = (),
    slots: int = 0,
    await_workers: int = 0,
    shard_residues: int = 0,
    record: str = "",
) -> None:
    from allkin.master import tiles
    from allkin.master.dispatcher import Dispatcher
    from allkin.pipeline.monitor import Monitor

    tiles.SHARD_RESIDUES = shard_residues or tiles.SHARD_RESIDUES
    if slots:
        Dispatcher.slots, Dispatcher.slot_memory = slots, 1 << 30
        Dispatcher.remote = property(lambda _: True, lambda *_: None)
    if record:
        record_answers(Path(record))
    last, threads, theirs, logged = None, {}, {}, 0.0

    def on_report(monitor: Monitor, stage: str | None, *_: object) -> None:
        nonlocal last
        if stage == last:
            return
        if stage == "assign" and await_workers:
            until(lambda: sum(w["threads"] for w in monitor.roster()["workers"]) >= await_workers)
        ours = {thread.native_id for thread in threading.enumerate()}
        threads.update({t.id: sum(t[1:]) for t in psutil.Process().threads() if t.id in ours})
        for pid in workers:
            with suppress(psutil.Error):
                theirs[pid] = sum(psutil.Process(pid).cpu_times()[:2])
        log.info(
            "meter",
            entering=stage,
            wall=time.monotonic(),
            master=time.process_time(),
            python=sum(threads.values()),  # without ZeroMQ's own threads, which encrypt and send
            workers=sum(theirs.values()),
        )
        last = stage

    def on_status(_: Monitor, facts: dict[str, Any]) -> None:
        nonlocal logged
        if time.monotonic() > logged + 1:
            logged = time.monotonic()
            log.info("time left", wall=logged, seconds=facts["seconds_left"])

    before(Monitor, "report", on_report)
    before(Monitor, "_write", on_status)


def record_answers(folder: Path) -> None:
    run = Host.run

    def recorded(host: Host, call: Call) -> Any:
        started = time.thread_time()
        result = run(host, call)
        log.info("answered", kind=call.kind, seconds=time.thread_time() - started)
        if name := answer_name(call):
            (folder / name).write_bytes(pickle.dumps(result))
        return result

    folder.mkdir()
    Host.run = recorded


def replay_answers(replay: str, copies: int) -> None:
    from allkin.worker import orders, relay, remote

    run, work, blocks, guard = Host.run, remote.work, WeakValueDictionary(), threading.Lock()

    def replayed(host: Host, call: Call) -> Any:
        name = answer_name(call)
        return pickle.loads(Path(replay, name).read_bytes()) if name else run(host, call)

    def common_block(self: orders.Orders, name: str) -> orders.Block:
        with guard:
            return self.blocks.setdefault(name, blocks.setdefault(name, orders.Block(name)))

    def many(path: Path, **options: Any) -> None:
        with ThreadPoolExecutor(copies) as pool:
            list(pool.map(lambda _: work(path, **options), range(copies)))

    # The copies share their blocks instead of passing them on, or they would need many gigabytes.
    # The master cannot tell.
    orders.Orders.block, relay.Relay.download = common_block, lambda *_: True
    Host.run, remote.work = replayed, many
    remote.prepare = lambda factory, capacity, settings: Host(*capacity)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


if __name__ == "__main__":
    plan = json.loads(sys.argv.pop(1))
    (replay_answers if sys.argv[1] == "worker" else meter_master)(**plan)
    sys.exit(program())
