"""Real processes. benchmarks/faults.py runs every fault in every stage."""

import json
import subprocess
import sys

import pytest
from harness import namespaces
from harness.faults import fault_run, make_plan
from harness.trial import Trial, until


@pytest.mark.parametrize(
    ("fault", "stage"),
    [("kill worker", "assign"), ("freeze worker", "pair"), ("kill master", "pair")],
)
def test_a_fault_changes_no_byte(clean, tmp_path, fault, stage):
    assert fault_run(clean, fault, stage, 1, tmp_path).digests() == clean.digests()


@pytest.mark.skipif(not namespaces.available(), reason="needs root and iproute2")
def test_separate_hosts_through_a_partition(clean, tmp_path):
    trial = namespaces.partitioned_run(clean, tmp_path, silent_beats=3)
    assert {event["reason"] for event in trial.events("worker lost")} == {"it fell silent"}


def test_a_task_that_kills_every_worker_is_named(clean, tmp_path):
    plan = make_plan(clean, "kill worker", "assign/search", 0, tmp_path) | {"fault": "poison task"}
    with Trial(tmp_path, clean.data, clean.options) as trial:
        master = trial.master(plan=plan)
        for _ in range(3):
            trial.worker(plan=plan)
        trial.finish(master, 1)
    message = trial.events()[-1]["event"]
    assert "A task failed on 3 attempts" in message
    rows = (trial.project / "failed-task.tsv").read_text().splitlines()[1:]
    assert any("{1} of {0}".format(*row.split("\t")) in message for row in rows)


def test_status_and_a_second_master_while_a_run_goes_on(clean, tmp_path):
    plan = make_plan(clean, "late joiner", "assign", 0, tmp_path)
    with Trial(tmp_path, clean.data, clean.options) as trial:
        master, worker = trial.master(plan=plan), trial.worker(plan=plan)
        trial.wait_for("fault", unless=master)
        connection = (trial.project / "connect.json").read_bytes()
        trial.finish(trial.master(), 1)
        assert f"in use by process {master.pid}" in trial.log.read_text()
        assert (trial.project / "connect.json").read_bytes() == connection

        command = [sys.executable, "-m", "allkin", "status", trial.project, "--json"]
        until(lambda: json.loads(subprocess.check_output(command))["oldest_task"])
        status = json.loads(subprocess.check_output(command))
        assert (status["state"], status["stage"]) == ("running", "assign")
        assert f":{worker.pid}:" in status["oldest_task"]["worker"] == status["workers"][0]["name"]
