"""The service's queue through kills and failures."""

import os
import signal

from genome_samples import fasta, proteins, table
from harness.service import serving
from harness.trial import until

import allkin
from allkin.launch.options import WorkerOptions
from allkin.service import core
from allkin.service.intake import Intake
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

    with serving(tmp_path) as service:
        assert service.token == token
        service.settle()
        assert service.genome_names() == ["a", "b", "c"]

        os.kill(service.writer(), signal.SIGKILL)
        service.upload("d", fasta(proteins(4)))
        service.settle()
        assert [job["state"] for job in service.ask("jobs")["items"]] == ["done"] * 4
        service.get("/api/downloads/summary.json").raise_for_status()
    assert service.process.returncode == 0
    assert len(set(table(tmp_path))) == len(table(tmp_path)) == 12 * 6
    assert allkin.status(tmp_path)["state"] == "finished"


def test_a_job_that_keeps_failing_holds_up_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(core, "ATTEMPTS", 1)
    monkeypatch.setattr(core, "LONGEST_PAUSE", 0.01)
    file_of = Intake.file_of
    lost = tmp_path / "lost"
    monkeypatch.setattr(
        Intake, "file_of", lambda d, job: lost if job.genome == "b" else file_of(d, job)
    )
    with core.Service.start(tmp_path, None, Limits(), WorkerOptions(), 1 << 30, {}) as service:
        for seed, name in enumerate("abc"):
            with service.intake.arrival() as path:
                path.write_text(fasta(proteins(seed)))
                service.intake.accept(path, name, f"{name}.faa", replace=False)
        until(lambda: not service.job_queue.pending())
        assert [genome.name for genome in service.newest.genomes] == ["a", "c"]
        [failed] = service.job_queue.in_state("failed")
        assert failed.error.startswith("b.faa: cannot be opened")
        assert service.healthy
