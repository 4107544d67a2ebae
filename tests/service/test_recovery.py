"""The service's queue through kills and failures."""

import os
import signal
import sqlite3
from gzip import compress

from genome_samples import command, fasta, proteins, table
from harness.service import serving
from harness.trial import until

import allkin
from allkin.formats.fasta import parse_genome
from allkin.launch.options import WorkerOptions
from allkin.service import core, queue_runner
from allkin.service.limits import Limits


def test_queue_survives_kills(tmp_path):
    # With no worker, jobs stay in the queue.
    idle = ("--listen", "127.0.0.1", "--workers", "0", "--max-queue", "3")
    with serving(tmp_path, *idle) as service:
        jobs = [
            service.upload(name, fasta(proteins(k))).json()["job"] for k, name in enumerate("abc")
        ]
        full = service.upload("d", fasta(proteins(4)))
        assert (full.status_code, full.headers["Retry-After"]) == (429, "5")
        assert "The queue is full (the limit is 3)" in full.json()["detail"]
        assert service.upload("b", fasta(proteins(1))).json()["job"]["id"] == jobs[1]["id"]
        until(lambda: service.ask("status")["change"])
        service.process.kill()
        token = service.token
    until(lambda: allkin.status(tmp_path)["state"] == "interrupted")

    with serving(tmp_path, "--threads", "1") as service:
        assert service.token == token
        service.settle()
        assert service.genome_names() == ["a", "b", "c"]

        # Frozen, the service cannot replace its writer, just as while the disk is full.
        writer = service.writer()
        service.process.send_signal(signal.SIGSTOP)
        os.kill(writer, signal.SIGKILL)
        removal = command("remove", tmp_path, "a")
        service.process.send_signal(signal.SIGCONT)
        assert removal.returncode == 1
        assert "is in use by its service" in removal.stderr
        service.upload("d", fasta(proteins(4)))
        service.settle()
        assert [job["state"] for job in service.ask("jobs")["items"]] == ["done"] * 4
        service.get("/api/downloads/summary.json").raise_for_status()
    assert service.process.returncode == 0
    assert len(set(table(tmp_path))) == len(table(tmp_path)) == 12 * 6
    assert allkin.status(tmp_path)["state"] == "finished"


# As allkin 0.1.0 wrote it.
FIRST_LAYOUT = """
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, genome TEXT, source TEXT, checksum TEXT,
    state TEXT, received TEXT, finished TEXT, release INTEGER, error TEXT
);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE TABLE inbox (file BLOB PRIMARY KEY, size INTEGER, modified INTEGER, digest TEXT);
"""


def write_first_layout(folder):
    """`gone` came by the inbox and was removed. a, b and c are pending."""
    for part in ("service/queue", "inbox"):
        (folder / part).mkdir(parents=True)
    database = sqlite3.connect(folder / "service" / "jobs.sqlite", isolation_level=None)
    database.executescript(FIRST_LAYOUT)
    states = {"gone": "done", "a": "running", "b": "queued", "c": "queued"}
    insert = "INSERT INTO jobs VALUES (NULL, 'add', ?, ?, ?, ?, '2020', NULL, NULL, NULL)"
    for seed, (name, state) in enumerate(states.items()):
        text = fasta(proteins(seed))
        checksum = parse_genome(text, name, name).checksum
        database.execute(insert, (name, f"{name}.faa", checksum, state))
        (folder / "service" / "queue" / f"genome-{checksum}").write_bytes(compress(text.encode()))
    (folder / "inbox" / "gone.faa").write_text(fasta(proteins(0)))
    database.execute("INSERT INTO inbox VALUES (?, 1, 1, 'digest')", [b"gone.faa"])
    database.close()


def test_an_old_queue_is_worked_off_past_a_job_that_keeps_failing(tmp_path, monkeypatch):
    monkeypatch.setattr(queue_runner, "ATTEMPTS", 1)
    monkeypatch.setattr(core, "LONGEST_PAUSE", 0.01)
    write_first_layout(folder := tmp_path / "project")
    checksum = parse_genome(fasta(proteins(2)), "b", "b").checksum
    file = folder / "service" / "queue" / f"genome-{checksum}"
    content = file.read_bytes()
    file.write_text(fasta(proteins(9)))
    with core.Service.start(
        folder,
        inbox=None,
        limits=Limits(settle=0.01),
        reading={},
        worker_options=WorkerOptions(threads=1),
        memory=1 << 30,
        settings={},
        tree_settings={},
    ) as service:
        until(lambda: not service.queue.pending())
        assert [*service.newest.release.genomes_by_name] == ["a", "c"]
        failed = service.queue.job(3)
        assert failed.error.startswith("b.faa: its copy in the queue is damaged")
        file.write_bytes(content)
        service.intake.retry(failed.id)
        until(lambda: not service.queue.pending())
        assert [*service.newest.release.genomes_by_name] == ["a", "b", "c"]
        assert service.healthy

        assert not service.status()["problems"]
        monkeypatch.setattr(core, "SILENT_SECONDS", 0)
        assert service.status()["problems"][0].startswith("The work seems to hang: process")
