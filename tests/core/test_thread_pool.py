"""Threads without a task share the work of those with one."""

import threading

import numpy as np
import pytest
from oracles import SCORING, aligner, mutate, pack, random_protein

from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule
from allkin.core.thread_pool import ThreadPool


def test_free_threads_help_and_outcomes_keep_their_order():
    pool, all_three = ThreadPool(3), threading.Barrier(3, timeout=30)

    def square(number):
        all_three.wait()
        return number**2

    for _ in range(2):
        with pool.working():
            assert pool.map(square, range(6)) == [0, 1, 4, 9, 16, 25]


def test_a_busy_pool_starts_no_helper():
    pool = ThreadPool(2)
    with pool.working(), pool.working():
        assert set(pool.map(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}


def test_a_helpers_error_reaches_the_caller():
    pool, both, caller = ThreadPool(2), threading.Barrier(2, timeout=30), threading.get_ident()

    def fail_in_helper(_):
        both.wait()
        if threading.get_ident() != caller:
            raise MemoryError

    with pool.working(), pytest.raises(MemoryError):
        pool.map(fail_in_helper, range(2))


def test_helpers_change_neither_pairs_nor_counts(monkeypatch):
    random = np.random.default_rng(1)
    ancestor = random_protein(random, 150)
    family = pack(mutate(random, ancestor, 0.3) for _ in range(60))
    alone = aligner(False).search(family, None)
    monkeypatch.setattr("allkin.align.seeds.CELLS_PER_PART", 10**6)
    helped = Aligner(SCORING, PairRule(), exact=False, threads=4).search(family, None)
    assert len(alone.pairs) > 1000
    assert (helped.pairs.tobytes(), helped.work) == (alone.pairs.tobytes(), alone.work)
