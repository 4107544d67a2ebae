"""A real service in a process of its own, on a free loopback port."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from harness.trial import PATIENCE_SECONDS, until


class Client(httpx.Client):
    def __init__(self, folder: Path, process: subprocess.Popen[bytes]) -> None:
        self.folder, self.process = folder, process
        self.token = (folder / "service" / "token").read_text().strip()
        super().__init__(
            base_url=(folder / "service" / "url").read_text().strip(),
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        )

    def ask(self, path: str, **query: Any) -> Any:
        return self.get(f"/api/{path}", params=query).raise_for_status().json()

    def upload(self, name: str, content: str | bytes, **query: Any) -> httpx.Response:
        return self.put(f"/api/genomes/{name}", content=content, params=query)

    def pending(self) -> int:
        jobs = self.ask("status")["jobs"]
        return jobs["queued"] + jobs["running"]

    def settle(self) -> None:
        until(lambda: not self.pending())

    def genome_names(self) -> list[str]:
        return [genome["name"] for genome in self.ask("genomes", limit=1000)["items"]]

    def writer(self) -> int:
        """The id of the process that changes the project."""
        return int(self.ask("status")["process"].split()[1])


@contextmanager
def serving(folder: Path, *options: str, **how: Any) -> Iterator[Client]:
    """`how` goes to Popen."""
    url = folder / "service" / "url"
    url.unlink(missing_ok=True)
    command = [sys.executable, "-m", "allkin", "serve", str(folder), "--port", "0", *options]
    with subprocess.Popen(command, **how) as process:
        try:
            until(lambda: url.exists() or process.poll() is not None)
            with Client(folder, process) as client:
                yield client
        finally:
            process.terminate()
            process.wait(30)
