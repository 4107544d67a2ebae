"""One project folder, the processes that work on it, and the log that they all write to."""

import gzip
import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

TABLES = ("pairs.tsv.gz", "clusters.tsv.gz", "families.tsv", "orthogroups.tsv", "orthologs.tsv.gz")
PATIENCE_SECONDS = 280
_ENVIRONMENT = {
    "PYTHONPATH": str(Path(__file__).parents[1]),
    "PYTHONDONTWRITEBYTECODE": "",
    "OPENBLAS_NUM_THREADS": "1",  # a launcher imports NumPy before allkin can say so
}

Event = dict[str, Any]


class Trial:
    """Leaving its `with` block kills whatever it started that still runs."""

    def __init__(
        self,
        folder: Path,
        data: Path,
        options: Sequence[str] = (),
        launcher: str = "harness.saboteur",
    ) -> None:
        self.launcher = launcher
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data, self.options = folder, data, options
        self.project, self.log = folder / "project", folder / "log.jsonl"
        self.processes: list[subprocess.Popen[bytes]] = []
        self.log.touch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()

    def spawn(self, *command: object, **options: Any) -> subprocess.Popen[bytes]:
        options.setdefault("env", os.environ | _ENVIRONMENT)
        with self.log.open("ab") as log:
            words = [str(word) for word in command]
            self.processes.append(subprocess.Popen(words, stdout=log, stderr=log, **options))
        return self.processes[-1]

    def allkin(
        self, *arguments: object, plan: Event | None = None, prefix: Sequence[object] = ()
    ) -> subprocess.Popen[bytes]:
        """Start a command. With a `plan` it runs under the launcher."""
        program = ["allkin"] if plan is None else [self.launcher, json.dumps(plan)]
        command = [*prefix, sys.executable, "-m", *program, *arguments, "--log-json", "--debug"]
        return self.spawn(*command)

    def run(self, *options: object, **how: Any) -> subprocess.Popen[bytes]:
        return self.allkin("run", self.data, "-o", self.project, *self.options, *options, **how)

    def master(self, listen: str = "127.0.0.1", **how: Any) -> subprocess.Popen[bytes]:
        return self.run("--listen", listen, "--workers", 0, "--threads", 1, **how)

    def worker(self, file: Path | None = None, **how: Any) -> subprocess.Popen[bytes]:
        file = file or self.project / "connect.json"
        return self.allkin("worker", "--connect", file, "--threads", 1, **how)

    def finish(
        self,
        process: subprocess.Popen[bytes],
        *statuses: int,
        patience: float | None = PATIENCE_SECONDS,
    ) -> None:
        status = process.wait(patience)
        if status not in (statuses or [0]):
            raise AssertionError(f"exit status {status}:\n{self.log.read_text()[-3000:]}")

    def events(self, name: str | None = None) -> list[Event]:
        """The log so far. Each event says in which stage the master last was."""
        return [event for event in self._events() if name in (None, event["event"])]

    def _events(self) -> Iterator[Event]:
        stage = None
        for line in self.log.read_text().splitlines():
            if line.startswith("{"):
                with suppress(ValueError):  # still being written
                    event = json.loads(line)
                    stage = event["stage"] if event["event"] == "Stage" else stage
                    yield event | {"stage": stage}

    def wait_for(self, name: str, count: int = 1, *, unless: subprocess.Popen[bytes]) -> None:
        """Wait until the log has so many events of this name. Fail if the process ends first."""
        until(lambda: unless.poll() is not None or len(self.events(name)) >= count)
        if len(self.events(name)) < count:
            raise AssertionError(f"no {name!r} in:\n{self.log.read_text()[-3000:]}")

    def digests(self) -> dict[str, str]:
        return digests(self.project)


def digests(project: Path) -> dict[str, str]:
    results = project / "results"
    return {name: hashlib.sha256((results / name).read_bytes()).hexdigest() for name in TABLES}


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE_SECONDS} s")
        time.sleep(0.1)


def clean_run(folder: Path, data: Path, options: Sequence[str] = ()) -> Trial:
    """A run with one local worker and no fault. Its log counts the tasks of each stage."""
    with Trial(folder, data, options) as trial:
        trial.finish(trial.run("--threads", 1, plan={}))
    return trial


def residues(data: Path) -> int:
    lines = (
        line
        for path in data.glob("*.gz")
        for line in gzip.decompress(path.read_bytes()).split(b"\n")
    )
    return sum(len(line) for line in lines if not line.startswith(b">"))


def in_batches(data: Path, batches: int) -> list[str]:
    """The option that cuts a folder of gzipped proteomes into about so many batches."""
    return ["--batch-residues", str(residues(data) // batches)]
