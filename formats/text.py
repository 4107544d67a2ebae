"""Text files, whatever their compression and line ends."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from isal import igzip
from xopen import xopen

from allkin.formats.faults import CutShort, Fault, InputError, TooLarge
from allkin.formats.limits import ALWAYS_UNPACKED, MAX_EXPANSION

UNDECODABLE = "\N{REPLACEMENT CHARACTER}"

_BLOCK_CHARACTERS = 1 << 18


class Allowance:
    """What a file, or all the files of an archive, may still unpack to."""

    def __init__(self, label: str, packed_bytes: int, max_bytes: int | None = None) -> None:
        self._label = label
        self._remedy = "Unpack it yourself if it is sound"
        # A pipe has no size.
        self._limit = max(ALWAYS_UNPACKED, MAX_EXPANSION * packed_bytes or float("inf"))
        if max_bytes is not None and max_bytes <= self._limit:
            self._limit, self._remedy = max_bytes, "Send fewer genomes a file, or raise the limit"
        self._used = 0

    def check(self, size: int) -> None:
        if size > self._limit:
            problem = f"more than {self._limit:,} bytes after decompression"
            raise TooLarge([Fault(self._label, problem, self._remedy)])

    def spend(self, size: int) -> None:
        self._used += size
        self.check(self._used)


@contextmanager
def reporting_damage(label: str) -> Iterator[None]:
    """Turn what goes wrong in opening and unpacking a file into its fault."""
    try:
        yield
    except (FileNotFoundError, NotADirectoryError, PermissionError, IsADirectoryError) as error:
        problem = f"cannot be opened ({error.strerror})"
        raise InputError([Fault(label, problem, "Check the path and its permissions")]) from error
    except (MemoryError, InputError):
        raise
    except Exception as error:  # Each decompressor has error classes of its own.
        problem = f"the file is truncated or damaged ({error})"
        raise CutShort([Fault(label, problem, "Copy or download it again")]) from error


def open_nameless(path: Path) -> BinaryIO:
    """Given a name, xopen would trust its suffix. Given a descriptor, it goes by the content."""
    return os.fdopen(os.open(path, os.O_RDONLY), "rb")


def unpacked(raw: IO[bytes]) -> BinaryIO:
    return xopen(raw, "rb", threads=0)


def decoded(stream: BinaryIO) -> io.TextIOWrapper:
    """Lines end in a bare newline, and bytes that are not UTF-8 become UNDECODABLE."""
    return io.TextIOWrapper(stream, "utf-8-sig", "replace")


def read_blocks(raw: IO[bytes], allowance: Allowance) -> Iterator[str]:
    """The text of a file in blocks of whole lines."""
    with decoded(unpacked(raw)) as text:
        unfinished: list[str] = []
        while block := text.read(_BLOCK_CHARACTERS):
            allowance.spend(len(block))
            if end := block.rfind("\n") + 1:
                yield "".join([*unfinished, block[:end]])
                unfinished.clear()
            unfinished.append(block[end:])
        if any(unfinished):
            yield "".join(unfinished)


def read_text(path: Path) -> str:
    with reporting_damage(str(path)), open_nameless(path) as raw:
        return "".join(read_blocks(raw, Allowance(str(path), path.stat().st_size)))


def split_blocks(blocks: Iterable[str], mark: str) -> Iterator[list[str]]:
    """`("\\n" + text).split("\\n" + mark)` in batches, for a text in blocks of whole lines."""
    unfinished: list[str] = []
    ending = "\n"  # held back, since the next block may start with the mark
    for block in blocks:
        first, *others = (ending + block.removesuffix("\n")).split("\n" + mark)
        ending = "\n" * block.endswith("\n")
        unfinished.append(first)
        if others:
            yield ["".join(unfinished), *others[:-1]]
            unfinished = others[-1:]
    yield ["".join([*unfinished, ending])]


def open_output(path: Path) -> BinaryIO:
    """The suffix chooses the compression."""
    return xopen(path, "wb", compresslevel=1, threads=0)


def append_gzip(path: Path, text: bytes | memoryview) -> None:
    """Add a gzip member. No file stays open, so thousands can grow side by side."""
    with path.open("ab") as file:
        file.write(igzip.compress(text, 1, mtime=0))
