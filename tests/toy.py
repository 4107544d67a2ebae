"""An aligner that needs no kernels, and tasks for it."""

import os
import time

import numpy as np

from allkin.align.pairs import PairRule
from allkin.align.scoring import Scoring
from allkin.launch.options import WorkerOptions
from allkin.launch.workers import launch_workers
from allkin.protocol.calls import HOST, Call, Shared, task_function

SCORING = Scoring.gonnet()


class Toy:
    def __init__(self, scoring=None, rule=None, *, exact=False, engine="", threads=1):
        pass

    def warm_up(self):
        pass

    def add(self, numbers, more):
        assert numbers.flags.writeable
        return numbers + more


@task_function
def add_up(host, numbers, more):
    return host.aligner.add(numbers, more)


@task_function
def doubled(numbers):
    return 2 * numbers


@task_function
def negated(number):
    """Its process dies of 700, and it fails for 701."""
    if number == 700:
        os._exit(9)
    if number == 701:
        raise MemoryError
    return -number


def lone_task(number=0):
    return Call(negated, number)


def mixed_tasks(rounds):
    """Each with its right result. The blocks are large enough to be relayed."""
    numbers = [np.arange(k, k + 20_000) for k in range(3)]
    shards = [Shared(Call(doubled, Shared(each))) for each in numbers]
    for number in range(rounds):
        for shard, each in zip(shards, numbers, strict=True):
            yield Call(add_up, HOST, shard, number, shard=shard), 2 * each + number
        yield lone_task(number), -number


def check_run(runner, rounds=10, between=lambda done: None):
    """Run tasks of every kind, and compare each result with the one computed in place."""
    expected = dict(mixed_tasks(rounds))
    for done, (call, result) in enumerate(runner.run(list(expected), 8)):
        assert np.array_equal(result, expected.pop(call))
        between(done)
    assert not expected


def toy_workers(folder, factory=Toy, **worker_options):
    return launch_workers(
        SCORING,
        PairRule(),
        exact=False,
        worker_options=WorkerOptions(**worker_options),
        folder=folder,
        name_sequences=lambda ids: [("genome", f"protein{k}") for k in ids],
        factory=factory,
    )


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
