import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from toy import Toy, add_up, check_run, doubled, eventually, lone_task, toy_workers

from allkin.core.errors import AllkinError
from allkin.protocol.calls import HOST, Call, Shared
from allkin.protocol.errors import ProtocolError


@pytest.mark.parametrize(("threads", "workers", "slots"), [(1, 1, 1), (5, 2, 5), (2, 3, 3)])
def test_every_task_is_answered_once(tmp_path, threads, workers, slots):
    with toy_workers(tmp_path, threads=threads, workers=workers) as runner:
        for _ in range(3):
            check_run(runner)
        assert runner.slots == slots
        assert len(runner.roster()["workers"]) == workers
    assert not list(tmp_path.iterdir())


def test_local_workers_use_the_masters_arrays_and_free_what_they_made_of_them(tmp_path):
    numbers, seen = np.arange(10**6), []

    class Watching(Toy):
        def add(self, some, more):
            seen.append((np.shares_memory(some, numbers), weakref.ref(some)))

    with toy_workers(tmp_path, Watching, threads=1) as runner:
        made = Shared(Call(doubled, numbers))
        for shared in (Shared(numbers), made, made):
            runner.call(Call(add_up, HOST, shared, 0))
        assert [same for same, _ in seen] == [True, False, False]
        assert seen[1][1]() is seen[2][1]() is not None
        del made, shared
        eventually(lambda: seen[1][1]() is None, 10)


def test_tasks_are_drawn_lazily_and_a_run_can_be_abandoned(tmp_path):
    numbers = count()
    with toy_workers(tmp_path, threads=1) as runner:
        results = runner.run(lone_task(number) for number in numbers)
        next(results)
        results.close()
        assert next(numbers) <= 20
        check_run(runner)


def test_workers_go_on_while_the_caller_is_busy(tmp_path):
    started = threading.Semaphore(0)

    class Counting(Toy):
        def add(self, *_):
            started.release()

    with toy_workers(tmp_path, Counting, threads=1) as runner:
        results = runner.run((Call(add_up, HOST, 0, 0) for _ in range(8)), ahead=8)
        next(results)
        assert all(started.acquire(timeout=30) for _ in range(8))


def test_threads_share_a_runner(tmp_path):
    with toy_workers(tmp_path, threads=2) as runner, ThreadPoolExecutor() as pool:
        list(pool.map(check_run, [runner] * 3))


def test_a_task_that_always_fails_is_named_and_the_next_run_works(tmp_path):
    def run():
        with toy_workers(tmp_path, threads=1) as runner:
            with pytest.raises(AllkinError):
                runner.call(lone_task(701))
            check_run(runner)
            list(runner.run(map(lone_task, (0, 701, 20))))

    with pytest.raises(AllkinError, match=r"3 attempts.*MemoryError.*It was to run negated"):
        run()


def test_a_result_that_fails_its_check_is_computed_again(tmp_path):
    complaints = ["impossible"]

    class Checked(Call):
        def check(self, result):
            if complaints:
                raise ProtocolError(complaints.pop())

    with toy_workers(tmp_path, threads=1) as runner:
        assert runner.call(Checked(doubled, 4)) == 8
    assert not complaints


def test_no_thread_outlives_the_workers(tmp_path):
    before = set(threading.enumerate())
    with toy_workers(tmp_path, threads=4, workers=2) as runner:
        check_run(runner)
    deadline = time.monotonic() + 30
    for thread in set(threading.enumerate()) - before:
        thread.join(deadline - time.monotonic())
        assert not thread.is_alive()
