"""Runs that are stopped, in real processes."""

import json
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from unittest.mock import patch

import pytest
from genome_samples import (
    command,
    proteins,
    result_bytes,
    table,
    write_genomes,
)
from harness.stops import states_during
from harness.trial import until

import allkin
from allkin.cli.main import main
from allkin.store.project import Project

BATCH = 900

# The command line, which waits for a signal after its third checkpoint.
PAUSING = """
import itertools, sys, time
from allkin.cli.main import main
from allkin.store.project import Project
checkpoint, calls = Project.checkpoint, itertools.count(1)
def pausing(project, state):
    checkpoint(project, state)
    if next(calls) == 3:
        print("paused", flush=True)
        time.sleep(300)
Project.checkpoint = pausing
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_genomes(tmp_path_factory.mktemp("in"), a=proteins(1), b=proteins(2), c=proteins(3))


@pytest.fixture(scope="module")
def clean(tmp_path_factory, files):
    out = tmp_path_factory.mktemp("clean")
    allkin.run(files, out, batch_residues=BATCH)
    return out


@contextmanager
def paused_run(files, out):
    arguments = ["run", *files, "-o", out, "--batch-residues", str(BATCH)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PAUSING, *arguments], **pipes) as run:
        try:
            assert run.stdout.readline() == "paused\n"
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_cleanly(tmp_path, files, clean, stop):
    with paused_run(files, tmp_path) as run:
        run.send_signal(stop)
        _, log = run.communicate(timeout=20)
    assert run.returncode == 130
    assert log.endswith("Interrupted.\n")
    assert "Traceback" not in log
    allkin.run(files, tmp_path)
    assert result_bytes(tmp_path) == result_bytes(clean)


def test_live_run_holds_the_project_and_a_killed_one_does_not(tmp_path, files, clean, capsys):
    with paused_run(files, tmp_path) as run:
        until(lambda: (now := allkin.status(tmp_path))["workers"] and now["total"])
        assert main(["status", str(tmp_path), "--json"]) == 0
        status = json.loads(capsys.readouterr().out)
        assert (status["state"], status["stage"]) == ("running", "assign")
        assert status["change"] == {"added": ["a", "b", "c"], "removed": []}
        assert main(["status", str(tmp_path)]) == 0
        assert "Worker       local" in capsys.readouterr().out
        with pytest.raises(allkin.AllkinError, match=f"is in use by process {run.pid} on "):
            allkin.run(files, tmp_path)
    status = allkin.status(tmp_path)
    assert (status["state"], status["workers"]) == ("interrupted", [])
    with pytest.raises(allkin.AllkinError, match="batch_residues is 900, not 5"):
        allkin.run(files, tmp_path, batch_residues=5)
    allkin.run([], tmp_path)
    assert result_bytes(tmp_path) == result_bytes(clean)
    assert allkin.status(tmp_path)["state"] == "finished"


def test_removing_a_genome_of_an_unfinished_change(tmp_path, files, clean):
    with paused_run(files, tmp_path):
        pass
    assert allkin.remove(tmp_path, "b").summary["added"] == ["a", "c"]
    assert table(tmp_path) == [row for row in table(clean) if "b" not in (row[0], row[2])]


def is_commit_or_pairs(path):
    return path.name in ("project.json", "contents.json", "summary.json") or "pairs-" in path.name


def all_results(project):
    files = (project / "results").iterdir()
    return {p.name: p.read_bytes() for p in files if p.name not in ("summary.json", "report.html")}


@pytest.mark.parametrize("job", ["create", "extend", "remove", "withdraw"])
def test_a_kill_at_any_step_changes_nothing(tmp_path, files, job):
    """Extending merges the new segments with the old one, which it then deletes."""
    out = tmp_path / "out"
    if job != "create":
        allkin.run(files if job == "remove" else files[0], out, threads=1)
    if job == "withdraw":
        with (
            patch.object(Project, "commit", side_effect=KeyboardInterrupt),
            suppress(KeyboardInterrupt),
        ):
            allkin.run(files, out, threads=1)

    def work(project):
        if job in ("remove", "withdraw"):
            return allkin.remove(project, "c", threads=1)
        return allkin.run(files, project, threads=1)

    states = states_during(lambda: work(out), out, tmp_path, is_commit_or_pairs)
    assert len(states) > 4
    expected = allkin.Results(out).release
    assert [genome.name for genome in expected.genomes][:2] == ["a", "b"]
    for state in states[:-1]:  # the last is the finished job
        assert work(state).release.number == expected.number
        assert all_results(state) == all_results(out)


def test_full_disk_is_named_and_the_project_resumes(tmp_path, files):
    for out in (tmp_path / "full", tmp_path / "roomy"):
        allkin.run(files[0], out)
    most = 1000  # bytes in a file
    full = command(
        *("run", *files, "-o", tmp_path / "full"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
    )
    assert full.returncode == 1
    assert full.stderr.endswith("Make room and run the same command again.\n")
    assert "Traceback" not in full.stderr
    for out in (tmp_path / "full", tmp_path / "roomy"):
        allkin.run(files, out)
    assert result_bytes(tmp_path / "full") == result_bytes(tmp_path / "roomy")


def test_an_interrupt_inside_a_callback_from_c_is_not_lost(tmp_path):
    script = """if True:
        import ctypes, signal, sys, time
        from allkin.cli import main as cli

        def command(*_, **__):
            ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGTERM))()
            time.sleep(20)

        cli.allkin.get_command(None, "status").callback = command
        sys.exit(cli.program())
    """
    arguments = [sys.executable, "-c", script, "status", tmp_path]
    ended = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr.strip()) == (130, "Interrupted.")
