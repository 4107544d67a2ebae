"""Files and folders, on disk or in an archive, and what a file holds."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from allkin.formats.fasta import is_nucleotides, read_contigs
from allkin.formats.faults import Fault, InputError
from allkin.formats.names import UNPRINTABLE
from allkin.formats.text import (
    Allowance,
    decoded,
    open_nameless,
    read_blocks,
    reporting_damage,
    unpacked,
)

_HEAD_BYTES = 1 << 14
_FLAT_FILE = re.compile(r"\s*(?:LOCUS  |ID   )|[^>]*?\nLOCUS   ")
_GFF = re.compile(r"\s*##gff-version|(?:#.*\n|\n)*+(?:[^\t\n>]+\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t")


class Content(Enum):
    """In the order in which the files of one assembly are preferred."""

    PROTEINS = auto()
    FLAT_FILE = auto()
    GFF = auto()
    NUCLEOTIDES = auto()
    ARCHIVE = auto()
    UNKNOWN = auto()


def content_of(text: str) -> Content:
    """What the start of a text looks like."""
    head = text[:_HEAD_BYTES]
    if head.lstrip().startswith(">"):
        letters = b"".join(bases for _, bases in read_contigs([head]))
        gap = letters and not letters.strip(b"N")  # as at the start of many a chromosome
        return Content.NUCLEOTIDES if gap or is_nucleotides(letters) else Content.PROTEINS
    if _FLAT_FILE.match(head):
        return Content.FLAT_FILE
    return Content.GFF if _GFF.match(text) else Content.UNKNOWN


@dataclass(frozen=True, eq=False)
class File:
    name: str
    label: str  # what messages call it
    path: Path  # the file itself, or its archive
    open: Callable[[], IO[bytes]]
    allowance: Allowance | None = None  # that of its archive

    @classmethod
    def on_disk(cls, path: Path, label: str | None = None) -> File:
        label = UNPRINTABLE.sub("?", label or str(path))
        return cls(path.name, label, path, partial(open_nameless, path))

    @cached_property
    def identity(self) -> object:
        """Equal for two ways to name one file."""
        return self if self.allowance else os.path.realpath(self.path)

    def new_allowance(self, max_bytes: int | None) -> Allowance:
        return Allowance(self.label, self.path.stat().st_size, max_bytes)

    def blocks(self, max_bytes: int | None = None) -> Iterator[str]:
        """Its text, in blocks of whole lines."""
        with reporting_damage(self.label), self.open() as raw:
            yield from read_blocks(raw, self.allowance or self.new_allowance(max_bytes))

    @cached_property
    def head(self) -> bytes:
        """Its first bytes, unpacked. None are taken from a pipe, which can be read only once."""
        with suppress(InputError), reporting_damage(self.label):
            if self.path.is_file():
                with self.open() as raw, unpacked(raw) as stream:
                    return stream.read(_HEAD_BYTES)
        return b""

    @cached_property
    def content(self) -> Content:
        if self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")) or self.head[257:262] == b"ustar":
            return Content.ARCHIVE
        return content_of(decoded(io.BytesIO(self.head)).read())


@dataclass(frozen=True, eq=False)
class Folder:
    """Dot-files are not listed."""

    trail: tuple[str, ...]  # the names that lead to it, its own last, as far as they may be used
    label: str
    list_entries: Callable[[], list[File | Folder]]

    @classmethod
    def on_disk(cls, path: Path, *, as_root: bool = False) -> Folder:
        """If it is taken `as_root`, labels and names give away nothing of what is above it."""
        # Not resolve(): a folder of links should give the names that the user sees.
        trail = Path(os.path.abspath(path)).parts[1:]  # noqa: PTH100
        return _on_disk(path, Path() if as_root else path, () if as_root else trail)

    @property
    def name(self) -> str:
        return self.trail[-1] if self.trail else ""

    @cached_property
    def entries(self) -> list[File | Folder]:
        return sorted(self.list_entries(), key=lambda entry: entry.name)

    @cached_property
    def files(self) -> list[File]:
        return [entry for entry in self.entries if isinstance(entry, File)]

    @cached_property
    def folders(self) -> list[Folder]:
        return [entry for entry in self.entries if isinstance(entry, Folder)]


def _on_disk(path: Path, label: Path, trail: tuple[str, ...]) -> Folder:
    def list_entries() -> list[File | Folder]:
        try:
            with os.scandir(path) as listing:
                entries = [entry for entry in listing if not entry.name.startswith(".")]
        except OSError as error:
            problem = f"cannot be listed ({error.strerror})"
            raise InputError([Fault(str(label), problem, "Check its permissions")]) from error
        return [
            _on_disk(path / entry.name, label / entry.name, (*trail, entry.name))
            if os.path.isdir(entry)  # noqa: PTH112 (the entry's own method raises on a loop of links)
            else File.on_disk(path / entry.name, str(label / entry.name))
            for entry in entries
        ]

    return Folder(trail, UNPRINTABLE.sub("?", str(label)), list_entries)
