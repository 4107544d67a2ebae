"""A real Dask cluster on loopback, with a toy aligner."""

import dask.config
import pytest
from distributed import Client, LocalCluster
from toy import Fatal, check_run, eventually, pair_task, toy_workers

from allkin.core.errors import AllkinError


def test_a_running_cluster_does_the_work_and_is_left_clean(tmp_path):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):

        def run():
            options = {"dask": cluster.scheduler_address, "listen": "127.0.0.1"}
            with toy_workers(tmp_path, Fatal, **options) as executor:
                check_run(executor)
                assert cluster.scheduler.task_prefixes["allkin_pairs"].state_counts["memory"] == 10
                cluster.scale(2)
                eventually(lambda: executor.slots == 4)
                check_run(executor)
                list(executor.run([pair_task(700)]))

        with pytest.raises(AllkinError, match=r"killed every Dask worker.*protein711 of genome"):
            run()
        assert not [name for name in cluster.scheduler.worker_plugins if "allkin" in name]
        assert client.submit(abs, -1).result() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dask": "nonsense://127.0.0.1:1"}, "Cannot reach the Dask scheduler at nonsense://"),
        ({"cluster": "lsf", "jobs": 1}, "--cluster lsf needs `bsub`, which is not on the PATH"),
        ({"cluster": "pbs", "jobs": 1, "job_options": {"nodes": "2"}}, "nodes is unknown.*queue"),
        ({"cluster": "pbs", "jobs": 1, "job_options": {"memory": "lots"}}, "Cannot set up the pbs"),
        ({"cluster": "sge", "jobs": 1}, "The batch system refused a job: no such queue"),
    ],
)
def test_errors(tmp_path, monkeypatch, options, message):
    (tmp_path / "qsub").write_text("#!/bin/sh\necho no such queue >&2; exit 1\n")
    (tmp_path / "qsub").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with (
        pytest.raises(AllkinError, match=message),
        toy_workers(tmp_path, listen="127.0.0.1", **options),
    ):
        pass
