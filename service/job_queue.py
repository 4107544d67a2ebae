"""The service's jobs."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Literal

from allkin.service.database import Database
from allkin.store.layout import NotFound

Kind = Literal["add", "replace", "remove"]
State = Literal["queued", "running", "done", "failed"]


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
    file: str | None  # in DIR/service/queue, until the job is done


COLUMNS = [field.name for field in fields(Job)]
_PENDING = "state IN ('queued', 'running')"
_WORDS = " || ' ' || ".join(
    f"coalesce({column}, '')" for column in ("id", "kind", "genome", "source", "state", "error")
)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class JobQueue:
    def __init__(self, database: Database) -> None:
        self.transaction = database.transaction
        self._run = database.run
        self._run("UPDATE jobs SET state = 'queued' WHERE state = 'running'")

    def _jobs(self, clause: str, *values: object) -> list[Job]:
        return [Job(*row) for row in self._run(f"SELECT * FROM jobs {clause}", *values)]

    def add(
        self,
        kind: Kind,
        genome: str,
        source: str = "",
        checksum: str | None = None,
        *,
        file: str | None = None,
        error: str | None = None,
    ) -> Job:
        """With an `error`, the record of a file that was refused."""
        state, finished = ("failed", _now()) if error else ("queued", None)
        with self.transaction():
            self._run(
                "INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?)",
                *(kind, genome, source, checksum, state, _now(), finished, error, file),
            )
            return self._jobs("WHERE id = last_insert_rowid()")[0]

    def mark(
        self,
        jobs: Iterable[Job],
        state: State,
        release: int | None = None,
        error: str | None = None,
    ) -> None:
        ids = ", ".join(str(job.id) for job in jobs)
        file = "NULL" if state == "done" else "file"
        self._run(
            f"UPDATE jobs SET state = ?, finished = ?, release = ?, error = ?, file = {file} "
            f"WHERE id IN ({ids})",
            *(state, _now() if state in ("done", "failed") else None, release, error),
        )

    def forget_file(self, job: Job) -> None:
        self._run("UPDATE jobs SET file = NULL WHERE id = ?", job.id)

    def job(self, number: int) -> Job:
        for job in self._jobs("WHERE id = ?", number):
            return job
        raise NotFound(f"There is no job {number}.")

    def pending(self) -> list[Job]:
        """Oldest first."""
        return self._jobs(f"WHERE {_PENDING} ORDER BY id")

    def last_pending(self, genome: str) -> Job | None:
        jobs = self._jobs(f"WHERE {_PENDING} AND genome = ? ORDER BY id DESC LIMIT 1", genome)
        return jobs[0] if jobs else None

    def files(self) -> set[str]:
        return {file for (file,) in self._run("SELECT file FROM jobs WHERE file IS NOT NULL")}

    def page(
        self,
        state: State | None,
        words: list[str],
        column: str,
        descending: bool,
        offset: int,
        limit: int,
    ) -> tuple[int, list[Job]]:
        """How many jobs have this state and all these words, and some of them. No state is any."""
        assert column in COLUMNS
        chosen = "WHERE state = coalesce(?, state)"
        chosen += f" AND instr(lower({_WORDS}), lower(?))" * len(words)
        order = f"ORDER BY {column} COLLATE NOCASE {'DESC' if descending else ''}, id DESC"
        [(total,)] = self._run(f"SELECT count(*) FROM jobs {chosen}", state, *words)
        return total, self._jobs(f"{chosen} {order} LIMIT ? OFFSET ?", state, *words, limit, offset)

    def counts(self) -> dict[str, int]:
        rows = self._run("SELECT state, count(*) FROM jobs GROUP BY state")
        return dict.fromkeys(("queued", "running", "done", "failed"), 0) | dict(rows)
