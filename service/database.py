"""DIR/service/jobs.sqlite, which holds the queue and what the inbox has given."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allkin.core.files import replacing

# One process has the file, so it needs neither WAL nor locks that work across hosts.
_OPENING = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA synchronous = EXTRA;
"""
# From user_version 0, which is an empty file or the first layout, to 1.
_MIGRATION = """
BEGIN;
CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, genome TEXT, source TEXT, checksum TEXT,
    state TEXT, received TEXT, finished TEXT, release INTEGER, error TEXT
);
CREATE INDEX IF NOT EXISTS jobs_by_state ON jobs (state);
CREATE TABLE IF NOT EXISTS inbox (file BLOB, size INTEGER, modified INTEGER, digest TEXT);

ALTER TABLE jobs ADD COLUMN file TEXT;
UPDATE jobs SET file = 'genome-' || checksum WHERE state != 'done';
CREATE TABLE inbox_stamps (label BLOB PRIMARY KEY, stamp TEXT);
INSERT INTO inbox_stamps SELECT file, size || ':' || modified FROM inbox;
CREATE TABLE inbox_genomes (
    genome TEXT PRIMARY KEY, label BLOB, checksum TEXT, annotation_checksum TEXT, absent INTEGER
);
REPLACE INTO inbox_genomes
    SELECT genome, inbox.file, checksum, NULL, 0 FROM jobs
    JOIN inbox ON CAST(inbox.file AS TEXT) = source WHERE state != 'failed' ORDER BY id;
DROP TABLE inbox;
PRAGMA user_version = 1;
COMMIT;
"""


class Database:
    """Any thread may use it. A change is on disk when its call, or its transaction, ends."""

    def __init__(self, path: Path) -> None:
        if path.exists() and path.stat().st_nlink > 1:  # `cp -al` shared it with another project
            with replacing(path) as draft:
                shutil.copyfile(path, draft)
        self._guard = threading.RLock()
        self._connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._connection.executescript(_OPENING)
        if self.run("PRAGMA user_version") == [(0,)]:
            self._connection.executescript(_MIGRATION)

    def close(self) -> None:
        with self._guard:
            self._connection.close()

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        with self._guard:
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One that is begun inside another is part of it."""
        with self._guard:
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN")
                yield
