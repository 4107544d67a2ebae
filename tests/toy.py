"""An aligner that needs no kernels, with tasks for it: sequences pair if they start alike."""

import os
import time

import numpy as np

from allkin.align.pairs import PAIR, AlignedPairs, PairRule
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences
from allkin.launch.options import WorkerOptions
from allkin.launch.workers import launch_workers
from allkin.protocol.tasks import Block, PairTask, SearchTask, Span

SCORING = Scoring.gonnet()


class Toy:
    def __init__(self, scoring=None, rule=None, *, exact=False, engine="", threads=1, seconds=0.0):
        self.seconds = seconds

    def warm_up(self):
        pass

    def search(self, queries, targets, seed_options=None):
        targets = queries if targets is None else targets
        first, second = np.indices((len(queries), len(targets))).reshape(2, -1)
        return self._pairs(queries, first, targets, second)

    def align(self, sequences, first, second):
        return self._pairs(sequences, first, sequences, second)

    def _pairs(self, left, first, right, second):
        assert left.residues.flags.writeable
        time.sleep(self.seconds)
        alike = left.residues[left.offsets[first]] == right.residues[right.offsets[second]]
        pairs = np.zeros(alike.sum(), PAIR)
        pairs["first"], pairs["second"] = left.ids[first[alike]], right.ids[second[alike]]
        pairs["start1"] = pairs["start2"] = 1
        pairs["end1"], pairs["end2"] = left.lengths[first[alike]], right.lengths[second[alike]]
        return AlignedPairs(pairs, {"tested": len(first)})


def sequences(count, first_id=0, letters=b"ACDE"):
    random = np.random.default_rng(first_id)
    texts = [bytes(random.choice(list(letters), 5 + k % 30).tolist()) for k in range(count)]
    return Sequences.encode(texts, np.arange(first_id, first_id + count))


def whole(block):
    return Span(block, 0, len(block.sequences))


def pair_task(first_id=0):
    first, second = np.triu_indices(12)
    return PairTask(sequences(12, first_id), first.astype("i4"), second.astype("i4"), cells=1000)


def mixed_tasks(batch, rounds=10):
    shards = [Block(sequences(40, 1000 * k)) for k in (1, 2, 3)]
    for start in range(rounds):
        queries = Span(batch, start, start + 5)
        yield from (SearchTask(queries, whole(shard), cells=1000) for shard in shards)
        yield SearchTask(queries, None, cells=1000)
        yield pair_task(start)


def expected(task):
    if isinstance(task, PairTask):
        return Toy().align(task.sequences, task.first, task.second)
    return Toy().search(task.queries.sequences, task.targets and task.targets.sequences)


def check_run(executor, rounds=10, between=lambda done: None):
    """Run tasks of every kind, and compare each result with the one computed in place."""
    batch = Block(sequences(rounds + 5))
    executor.publish(batch)
    tasks = list(mixed_tasks(batch, rounds))
    for done, (task, found) in enumerate(executor.run(list(tasks))):
        tasks.remove(task)
        assert found.pairs.tobytes() == expected(task).pairs.tobytes()
        assert found.work == expected(task).work
        between(done)
    assert not tasks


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


class Fatal(Toy):
    """Its process dies of the pair task that starts at sequence 700."""

    def align(self, sequences, first, second):
        if sequences.ids[0] == 700:
            os._exit(9)
        return super().align(sequences, first, second)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
