"""The service's jobs, in SQLite. A job is on disk when the call that adds it returns."""

import sqlite3
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from allkin.store.layout import NotFound

Kind = Literal["add", "replace", "remove"]
State = Literal["queued", "running", "done", "failed"]

# One process has the file, so it needs neither WAL nor locks that work across hosts.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA synchronous = EXTRA;
CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, genome TEXT, source TEXT, checksum TEXT,
    state TEXT, received TEXT, finished TEXT, release INTEGER, error TEXT
);
CREATE INDEX IF NOT EXISTS jobs_by_state ON jobs (state);
CREATE TABLE IF NOT EXISTS inbox (
    file BLOB PRIMARY KEY, size INTEGER, modified INTEGER, digest TEXT
);
UPDATE jobs SET state = 'queued' WHERE state = 'running';
"""
_PENDING = "state IN ('queued', 'running')"


@dataclass(frozen=True)
class Job:
    id: int
    kind: Kind
    genome: str
    source: str
    checksum: str | None
    state: State
    received: str
    finished: str | None
    release: int | None
    error: str | None


@dataclass(frozen=True)
class Seen:
    """A file of the inbox as it was when it was dealt with. Only one that got in has a digest."""

    size: int
    modified: int
    digest: str | None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class JobQueue:
    """Any thread may use it."""

    def __init__(self, path: Path) -> None:
        self._guard = threading.Lock()
        self._database = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        with self._guard:
            self._database.close()

    def _run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        with self._guard:
            return self._database.execute(statement, values).fetchall()

    def _jobs(self, clause: str, *values: object) -> list[Job]:
        return [Job(*row) for row in self._run(f"SELECT * FROM jobs {clause}", *values)]

    def add(
        self,
        kind: Kind,
        genome: str,
        source: str = "",
        checksum: str | None = None,
        error: str | None = None,
    ) -> Job:
        """With an `error`, the record of a file that was refused."""
        state, finished = ("failed", _now()) if error else ("queued", None)
        row = (kind, genome, source, checksum, state, _now(), finished, error)
        with self._guard:
            statement = "INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, ?)"
            number = self._database.execute(statement, row).lastrowid
        assert number
        return self.job(number)

    def mark(
        self,
        jobs: Iterable[Job],
        state: State,
        release: int | None = None,
        error: str | None = None,
    ) -> None:
        ids = ", ".join(str(job.id) for job in jobs)
        self._run(
            f"UPDATE jobs SET state = ?, finished = ?, release = ?, error = ? WHERE id IN ({ids})",
            *(state, _now() if state in ("done", "failed") else None, release, error),
        )

    def job(self, number: int) -> Job:
        for job in self._jobs("WHERE id = ?", number):
            return job
        raise NotFound(f"There is no job {number}.")

    def pending(self) -> list[Job]:
        """Oldest first."""
        return self._jobs(f"WHERE {_PENDING} ORDER BY id")

    def in_state(self, state: State | None, offset: int = 0, limit: int = -1) -> list[Job]:
        """Newest first. No state is any."""
        clause = "WHERE state = coalesce(?, state) ORDER BY id DESC LIMIT ? OFFSET ?"
        return self._jobs(clause, state, limit, offset)

    def counts(self) -> dict[str, int]:
        rows = self._run("SELECT state, count(*) FROM jobs GROUP BY state")
        return dict.fromkeys(("queued", "running", "done", "failed"), 0) | dict(rows)

    def seen_files(self) -> dict[bytes, Seen]:
        return {file: Seen(*rest) for file, *rest in self._run("SELECT * FROM inbox")}

    def remember(self, file: bytes, seen: Seen) -> None:
        self._run("REPLACE INTO inbox VALUES (?, ?, ?, ?)", file, *vars(seen).values())
