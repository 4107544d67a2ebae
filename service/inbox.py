"""Takes the proteomes that appear in a folder. The folder is only read."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import structlog

from allkin.formats.faults import InputError
from allkin.formats.inputs.genomes import ncbi_proteomes
from allkin.formats.names import UNPRINTABLE, genome_name, is_proteome
from allkin.service.intake import Busy, Conflict, Intake
from allkin.service.job_queue import Seen

log = structlog.get_logger()

Stamp = tuple[int, int]  # a file's size, and when it was modified


class Inbox:
    """A file is taken once it has stopped changing and no process has it open for writing.

    A copy from another host can stall for longer than that. If the file then grows, it replaces
    the part that was taken.
    """

    def __init__(self, folder: Path, intake: Intake) -> None:
        self._folder = folder
        self._intake = intake
        self._seen = intake.job_queue.seen_files()
        self._watched: dict[Path, tuple[Stamp, float]] = {}

    def look(self) -> None:
        now, before, self._watched = time.monotonic(), self._watched, {}
        proteomes = sorted(filter(is_proteome, self._folder.iterdir()))
        for path in proteomes + ncbi_proteomes(self._folder):
            stamp, seen = _stamp(path), self._seen.get(self._key(path))
            if stamp and not (seen and stamp == (seen.size, seen.modified)):
                unchanged = path in before and before[path][0] == stamp
                self._watched[path] = before[path] if unchanged else (stamp, now)
        settled = {
            path: stamp
            for path, (stamp, since) in self._watched.items()
            if now - since >= self._intake.limits.settle
        }
        with suppress(Busy):  # they wait where they are
            if settled:
                self._intake.check_room()
                writing = _open_for_writing()
                for path, stamp in settled.items():
                    if os.path.realpath(path) not in writing:
                        self._take(path, stamp)

    def _key(self, path: Path) -> bytes:
        return os.fsencode(path.relative_to(self._folder))

    def _take(self, path: Path, stamp: Stamp) -> None:
        key = self._key(path)
        source = UNPRINTABLE.sub("?", os.fsdecode(key))
        earlier = self._seen.get(key)
        try:
            with path.open("rb") as file:
                content = file.read(self._intake.limits.max_upload + 1)
        except OSError as error:
            # Not remembered, since mending its permissions does not change its stamp.
            log.warning("Cannot read a file in the inbox", file=source, reason=error.strerror)
            del self._watched[path]
            return
        if _stamp(path) != stamp:
            return
        grown = bool(
            earlier
            and len(content) > earlier.size
            and earlier.digest == _digest(content[: earlier.size])
        )
        try:
            with self._intake.arrival() as copy:
                copy.write_bytes(content)
                self._intake.accept(copy, genome_name(path), source, replace=grown)
            seen = Seen(*stamp, _digest(content))
        except (InputError, Conflict) as error:
            name = UNPRINTABLE.sub("?", genome_name(path))
            self._intake.job_queue.add("add", name, source, error=str(error))
            log.warning("Refused a file in the inbox", file=source, reason=str(error))
            seen = Seen(*stamp, _digest(content) if grown else None)
        self._intake.job_queue.remember(key, seen)
        self._seen[key] = seen


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _stamp(path: Path) -> Stamp | None:
    with suppress(OSError):
        if path.is_file():
            facts = path.stat()
            return facts.st_size, facts.st_mtime_ns
    return None


def _open_for_writing() -> set[str]:
    """As far as Linux shows them: the files of this user's processes on this host."""
    files = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & 0o200:
                        files.add(str(link.readlink()))
    return files
