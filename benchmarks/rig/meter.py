"""`python -m rig.meter PLAN COMMAND...` is `allkin COMMAND...` with meters built in.

PLAN is a JSON object. A master logs the CPU time of itself and of `workers` (process ids) whenever
its stage changes. It may be told how many `slots` to plan for, how many workers to `await_workers`,
the size of a shard, and a file in which to `record` its answers. A worker with a file to `replay`
becomes `copies` workers that align nothing and answer from the file.
"""

import hashlib
import json
import pickle
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import psutil
import structlog
from harness.saboteur import before
from harness.trial import until

from allkin.cli.main import program

log = structlog.get_logger()


def task_key(sequences: Any, others: Any, last: Any = None) -> bytes:
    """Of the arguments of a search or of a list of pairs, whose order varies from run to run."""
    if isinstance(last, np.ndarray):
        first, second = (sequences.ids[side].astype(np.int64) for side in (others, last))
        return hashlib.sha256(np.sort(first << 32 | second)).digest()
    blocks = [part.ids.tobytes() for part in (sequences, others) if part is not None]
    return hashlib.sha256(b"|".join(blocks)).digest()


def meter_master(
    workers: Sequence[int] = (), slots: int = 0, await_workers: int = 0, shard_residues: int = 0
) -> None:
    from allkin.master import tiles
    from allkin.master.dispatcher import Dispatcher
    from allkin.pipeline.monitor import Monitor

    tiles.SHARD_RESIDUES = shard_residues or tiles.SHARD_RESIDUES
    if slots:
        Dispatcher.slots = slots
        Dispatcher.one_process = property(lambda _: False, lambda *_: None)
    last, threads = None, {}

    def on_report(monitor: Monitor, stage: str | None, *_: object) -> None:
        nonlocal last
        if stage == last:
            return
        if stage == "assign" and await_workers:
            until(lambda: sum(w["threads"] for w in monitor.roster()["workers"]) >= await_workers)
        ours = {thread.native_id for thread in threading.enumerate()}
        threads.update({t.id: sum(t[1:]) for t in psutil.Process().threads() if t.id in ours})
        log.info(
            "meter",
            entering=stage,
            wall=time.monotonic(),
            master=time.process_time(),
            python=sum(threads.values()),  # without ZeroMQ's own threads, which encrypt and send
            workers=sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in workers),
        )
        last = stage

    before(Monitor, "report", on_report)


def record_answers(answers: dict[bytes, Any]) -> None:
    from allkin.align.aligner import Aligner

    def recording(method: Callable[..., Any]) -> Callable[..., Any]:
        def recorded(aligner: Aligner, *task: Any) -> Any:
            found = answers[task_key(*task)] = method(aligner, *task)
            return found

        return recorded

    Aligner.search, Aligner.align = recording(Aligner.search), recording(Aligner.align)


def replay_answers(replay: str, copies: int) -> None:
    from allkin.worker import remote, worker

    answers, work = pickle.loads(Path(replay).read_bytes()), remote.work

    def look_up(*task: Any) -> Any:
        return answers[task_key(*task)]

    def many(path: Path, **options: Any) -> None:
        replayer = SimpleNamespace(warm_up=lambda: None, search=look_up, align=look_up)
        options["factory"] = lambda *_, **__: replayer
        with ThreadPoolExecutor(copies) as pool:
            list(pool.map(lambda _: work(path, **options), range(copies)))

    # The copies share what they are all sent, or they would need many gigabytes.
    decode_once = lru_cache(maxsize=16)(worker.decode)
    worker.decode = lambda data: decode_once(bytes(data))
    remote.work = many


if __name__ == "__main__":
    plan = json.loads(sys.argv.pop(1))
    answers: dict[bytes, Any] = {}
    if record := plan.pop("record", None):
        record_answers(answers)
    (replay_answers if sys.argv[1] == "worker" else meter_master)(**plan)
    status = program()
    if record:
        Path(record).write_bytes(pickle.dumps(answers))
    sys.exit(status)
