import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from toy import Toy, check_run, expected, pair_task, sequences, toy_workers, whole

from allkin.core.errors import AllkinError
from allkin.protocol.limits import LIMIT_TO_MASTER
from allkin.protocol.tasks import Block, SearchTask


@pytest.mark.parametrize(("threads", "workers", "slots"), [(1, 1, 1), (5, 2, 5), (2, 3, 3)])
def test_every_task_is_answered_once(tmp_path, threads, workers, slots):
    with toy_workers(tmp_path, threads=threads, workers=workers) as executor:
        for _ in range(3):
            check_run(executor)
        assert executor.slots == slots
        assert len(executor.roster()["workers"]) == workers
    assert not list(tmp_path.iterdir())


def test_a_result_larger_than_a_message_arrives_whole(tmp_path):
    task = SearchTask(whole(Block(sequences(500, letters=b"A"))), None, cells=1)
    with toy_workers(tmp_path, threads=1) as executor:
        [(_, found)] = executor.run([task])
    assert found.pairs.nbytes > 2 * LIMIT_TO_MASTER
    assert found.pairs.tobytes() == expected(task).pairs.tobytes()


def test_tasks_are_drawn_lazily_and_a_run_can_be_abandoned(tmp_path):
    numbers = count()
    with toy_workers(tmp_path, threads=1) as executor:
        results = executor.run(pair_task(number) for number in numbers)
        next(results)
        results.close()
        assert next(numbers) <= 20
        check_run(executor)


def test_workers_go_on_while_the_caller_is_busy(tmp_path):
    started = threading.Semaphore(0)

    class Counting(Toy):
        def align(self, *task):
            started.release()
            return super().align(*task)

    with toy_workers(tmp_path, Counting, threads=1) as executor:
        results = executor.run(map(pair_task, range(10)))
        next(results)
        assert all(started.acquire(timeout=30) for _ in range(10))


def test_threads_share_an_executor(tmp_path):
    with toy_workers(tmp_path, threads=2) as executor, ThreadPoolExecutor() as pool:
        list(pool.map(check_run, [executor] * 3))


def test_a_task_that_always_fails_is_named_and_the_next_run_works(tmp_path):
    class Picky(Toy):
        def align(self, sequences, first, second):
            if sequences.ids[0] == 700:
                raise MemoryError
            return super().align(sequences, first, second)

    def run():
        with toy_workers(tmp_path, Picky, threads=1) as executor:
            with pytest.raises(AllkinError):
                list(executor.run([pair_task(700)]))
            check_run(executor)
            list(executor.run(map(pair_task, (0, 700, 20))))

    with pytest.raises(AllkinError, match=r"3 attempts.*MemoryError.*are protein711 of genome"):
        run()
    assert len((tmp_path / "failed-task.tsv").read_text().splitlines()) == 13


def test_no_thread_outlives_the_workers(tmp_path):
    before = set(threading.enumerate())
    with toy_workers(tmp_path, threads=4, workers=2) as executor:
        check_run(executor)
    deadline = time.monotonic() + 30
    for thread in set(threading.enumerate()) - before:
        thread.join(deadline - time.monotonic())
        assert not thread.is_alive()
