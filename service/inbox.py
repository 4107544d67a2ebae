"""Takes the genomes that appear in a folder, and follows their files. The folder is only read."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from itertools import islice
from pathlib import Path

import structlog

from allkin.formats.faults import Fault, InputError
from allkin.formats.inputs.assemblies import Source
from allkin.formats.inputs.sources import Sources
from allkin.formats.names import UNPRINTABLE
from allkin.service.checking import CheckedGenome, FolderState, read_checked
from allkin.service.database import Database
from allkin.service.intake import Busy, Intake, NameTaken
from allkin.service.truncation import Ending, ending, is_start_of

log = structlog.get_logger()

DOUBTFUL_SETTLES = 60  # a file that may be cut short must stay unchanged so many times longer
_DEEPEST = 8  # folders
_FAULTS_SHOWN = 3
_SKIPPED_SHOWN = 100
_REPORTED = "reported"  # the stamp of a fault


@dataclass(frozen=True)
class _Delivery:
    """The genome of one name that the inbox gave last."""

    label: bytes
    checksum: str
    annotation_checksum: str | None  # unknown in the first layout
    absent: bool  # its file has been taken away since

    def repeats(self, genome: CheckedGenome) -> bool:
        described = self.annotation_checksum in (None, genome.annotation_checksum)
        return not self.absent and self.checksum == genome.checksum and described


class Inbox:
    """A source is read when its files have a new stamp (sizes and times), and have kept it.

    A stamp only spares reading. What happens then depends on the genomes: copying the folder gives
    every file a new time, and must not bring back a genome that was removed.
    """

    def __init__(self, folder: Path, intake: Intake, database: Database, settle: float) -> None:
        self.unfinished: list[str] = []  # the labels that wait because they may be cut short
        self._folder = folder
        self._intake = intake
        self._database = database
        self._settle = settle
        self._stamps: dict[bytes, str] = dict(database.run("SELECT * FROM inbox_stamps"))
        self._deliveries = {
            name: _Delivery(*rest) for name, *rest in database.run("SELECT * FROM inbox_genomes")
        }
        self._state = FolderState(folder, intake.reading)
        self._files: dict[str, tuple[int, ...]] = {}
        self._found = Sources()
        self._since: dict[tuple[bytes, str], float] = {}  # when each new stamp was first seen

    @property
    def skipped(self) -> dict[str, str]:
        """Some of the files that give no genome, and why."""
        reasons = islice(self._found.skipped.items(), _SKIPPED_SHOWN)
        return {_printable(file): reason for file, reason in reasons}

    def look(self) -> None:
        # Finding the sources opens every file, so it waits for a change.
        if (files := dict(_describe_files(self._folder, _DEEPEST))) != self._files:
            self._state = replace(self._state, version=self._state.version + 1)
            self._files, self._found = files, self._state.sources()
        found = self._found
        sources = {os.fsencode(source.label): source for source in found.sources}
        faults = {os.fsencode(str(fault)): fault for fault in found.faults}
        stamps = {label: _stamp(source) for label, source in sources.items()}
        self._note_absences(stamps)

        # A fault must last too: a GFF3 file lacks its genome while that is on its way.
        now = time.monotonic()
        self._since = {
            (key, stamp): self._since.get((key, stamp), now)
            for key, stamp in (stamps | dict.fromkeys(faults, _REPORTED)).items()
            if stamp and stamp != self._stamps.get(key)
        }
        ages = {key: (now - since) / self._settle for key, since in self._since.items()}
        settled = [key for key, age in ages.items() if age >= 1]
        writing = _open_for_writing() if settled else set()
        unfinished = []
        with suppress(Busy):  # they wait where they are
            for key, stamp in settled:
                if key in faults:
                    self._report(faults[key])
                elif writing.isdisjoint(map(os.path.realpath, sources[key].paths)):
                    self._intake.check_room()
                    if not self._deal_with(sources[key], stamp, ages[key, stamp]):
                        unfinished.append(_printable(sources[key].label))
        self.unfinished = unfinished

    def _note_absences(self, stamps: dict[bytes, str]) -> None:
        """A file that returns with its old stamp was only out of sight, as under a lost mount."""
        for name, delivery in [*self._deliveries.items()]:
            label = delivery.label
            if label in stamps:
                absent = delivery.absent and stamps[label] != self._stamps.get(label)
            else:
                absent = not (self._folder / os.fsdecode(label)).exists()
            if absent != delivery.absent:
                self._record(name, replace(delivery, absent=absent))

    def _deal_with(self, source: Source, stamp: str, settles: float) -> bool:
        """Take or refuse it. False if it waits for its end."""
        try:
            end = max(map(ending, source.paths))
        except OSError as error:
            # Its stamp is not kept, since mending its permissions does not change that.
            problem = f"cannot be opened ({error.strerror})"
            self._report(Fault(source.label, problem, "Check its permissions"))
            return True
        if end == Ending.DOUBTFUL and settles < DOUBTFUL_SETTLES:
            return False
        try:
            if end == Ending.CUT:
                remedy = "Finish copying it. If it is whole, end it with a newline"
                raise InputError([Fault(source.label, "it ends in the middle of a line", remedy)])
            if source.unnamed:
                remedy = "Rename it, or put it in a folder that has the genome's name"
                raise InputError([Fault(source.label, "this name is not a genome's", remedy)])
            self._take(source, stamp)
        except InputError as error:
            if _stamp(source) == stamp:
                self._refuse(source.name, source.label, error.faults)
        self._keep_stamp(os.fsencode(source.label), stamp)
        return True

    def _take(self, source: Source, stamp: str) -> None:
        with self._intake.checked(self._state, source.label) as checked:
            if _stamp(source) != stamp:
                return
            genomes = [
                genome
                for genome in checked.genomes
                if not ((last := self._deliveries.get(genome.name)) and last.repeats(genome))
            ]
            replacing = {genome.name for genome in genomes if self._follows(source, genome)}
            try:
                self._intake.accept(genomes, _printable(source.label), replacing)
            except NameTaken as error:
                problem = f"the project has a genome {error.genomes[0]} with other content"
                remedy = "Give the file another name, or upload it and ask to replace that genome"
                raise InputError([Fault(source.label, problem, remedy)]) from error
        for warning in checked.warnings:
            log.warning(warning)
        for file, reason in checked.skipped.items():
            log.info("Skipped in the inbox", file=file, reason=reason)
        label = os.fsencode(source.label)
        for genome in genomes:
            self._record(
                genome.name, _Delivery(label, genome.checksum, genome.annotation_checksum, False)
            )

    def _follows(self, source: Source, genome: CheckedGenome) -> bool:
        """Whether the genome is a later state of one that the inbox gave, and so replaces it."""
        last = self._deliveries.get(genome.name)
        old = self._intake.expected_genome(genome.name) if last else None
        if not (last and old and old.checksum == last.checksum):
            return False
        new = read_checked(genome.file)
        if is_start_of(new, old):
            problem = f"it holds only the start of {genome.name}, which the project has"
            remedy = "Finish copying it. If it is whole, upload it and ask to replace that genome"
            raise InputError([Fault(source.label, problem, remedy)])
        # Once a file has been cleared away, another of its name may be anybody's.
        same_file = not last.absent and self._folder / os.fsdecode(last.label) in source.paths
        return same_file or new.checksum == old.checksum or is_start_of(old, new)

    def _report(self, fault: Fault) -> None:
        """Once for each fault that belongs to no stamp."""
        key = os.fsencode(str(fault))
        if key not in self._stamps:
            self._refuse(Path(fault.file).name, fault.file, [fault])
            self._keep_stamp(key, _REPORTED)

    def _refuse(self, name: str, label: str, faults: list[Fault]) -> None:
        lines = [_printable(str(fault)) for fault in faults[:_FAULTS_SHOWN]]
        if len(faults) > _FAULTS_SHOWN:
            lines.append("There are more faults, which `allkin check` lists.")
        self._intake.queue.add("add", _printable(name), _printable(label), error="\n".join(lines))
        log.warning("Refused a file in the inbox", reason=lines[0])

    def _keep_stamp(self, label: bytes, stamp: str) -> None:
        self._database.run("REPLACE INTO inbox_stamps VALUES (?, ?)", label, stamp)
        self._stamps[label] = stamp

    def _record(self, name: str, delivery: _Delivery) -> None:
        statement = "REPLACE INTO inbox_genomes VALUES (?, ?, ?, ?, ?)"
        self._database.run(statement, name, *astuple(delivery))
        self._deliveries[name] = delivery


def _printable(text: str) -> str:
    return UNPRINTABLE.sub("?", text)


def _describe_files(folder: str | Path, depth: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if not entry.name.startswith("."):
                    facts = entry.stat()
                    yield entry.path, (facts.st_size, facts.st_mtime_ns, facts.st_mode)
                    if depth and entry.is_dir():
                        yield from _describe_files(entry.path, depth - 1)


def _stamp(source: Source) -> str:
    """Empty if one of its files has gone, or is a pipe, whose reading might never end."""
    with suppress(OSError):
        if all(path.is_file() for path in source.paths):
            return " ".join(f"{s.st_size}:{s.st_mtime_ns}" for s in map(Path.stat, source.paths))
    return ""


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
