"""The service's queue through kills and failures."""

import os
import signal

from genome_samples import proteins, table, wait_for
from service_samples import serving

import allkin


def test_queue_survives_kills(tmp_path):
    # With no worker, jobs stay in the queue.
    idle = ("--listen", "127.0.0.1", "--workers", "0", "--max-queue", "3")
    with serving(tmp_path, *idle) as service:
        jobs = [service.upload(name, proteins(k)).json()["job"] for k, name in enumerate("abc")]
        full = service.upload("d", proteins(4))
        assert (full.status_code, full.headers["Retry-After"]) == (429, "5")
        assert "The queue is full (the limit is 3)" in full.json()["detail"]
        assert service.upload("b", proteins(1)).json()["job"]["id"] == jobs[1]["id"]
        wait_for(lambda: service.ask("status")["change"])
        service.process.kill()
        token = service.token
    wait_for(lambda: allkin.status(tmp_path)["state"] == "interrupted", seconds=10)

    with serving(tmp_path) as service:
        assert service.token == token
        service.settle()
        assert service.genome_names() == ["a", "b", "c"]

        os.kill(int(service.ask("status")["process"].split()[1]), signal.SIGKILL)
        service.upload("d", proteins(4))
        service.settle()
        assert [job["state"] for job in service.ask("jobs")["items"]] == ["done"] * 4
        service.get("/api/downloads/summary.json").raise_for_status()
    assert service.process.returncode == 0
    assert len(set(table(tmp_path))) == len(table(tmp_path)) == 12 * 6
    assert allkin.status(tmp_path)["state"] == "finished"
