"""A real Dask cluster on loopback, with a toy aligner."""

import os
import signal

import dask.config
import pytest
from distributed import Client, LocalCluster
from toy import check_run, eventually, lone_task, toy_workers

from allkin.core.errors import AllkinError
from allkin.launch import dask_workers


def test_a_running_cluster_does_the_work_and_is_left_clean(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_workers, "FROZEN_SECONDS", 1.5)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):

        def run():
            options = {"dask": cluster.scheduler_address, "listen": "127.0.0.1"}
            with toy_workers(tmp_path, **options) as runner:
                check_run(runner)
                futures = cluster.scheduler.task_prefixes["allkin_negated"]
                assert futures.state_counts["memory"] == 10
                cluster.scale(2)
                eventually(lambda: runner.slots == 4)
                check_run(runner)

                frozen = min(client.run(os.getpid).values())
                os.kill(frozen, signal.SIGSTOP)
                try:
                    check_run(runner)
                    assert len(cluster.scheduler.workers) == 2
                finally:
                    os.kill(frozen, signal.SIGCONT)
                runner.call(lone_task(700))

        with pytest.raises(AllkinError, match=r"killed every Dask worker.*It was to run negated"):
            run()
        assert not [name for name in cluster.scheduler.worker_plugins if "allkin" in name]
        assert client.submit(abs, -1).result() == 1


def test_an_unknown_scheduler_is_named(tmp_path):
    with (
        pytest.raises(AllkinError, match="Cannot reach the Dask scheduler at nonsense://"),
        toy_workers(tmp_path, listen="127.0.0.1", dask="nonsense://127.0.0.1:1"),
    ):
        pass
