"""Text files, whatever their compression and line ends."""

import io
import os
from pathlib import Path
from typing import BinaryIO

from isal import igzip
from xopen import xopen

from allkin.formats.faults import Fault, InputError, TooLarge

UNDECODABLE = "\N{REPLACEMENT CHARACTER}"


def read_text(path: Path, *, label: str | None = None, max_bytes: int | None = None) -> str:
    """Lines end in a bare newline, and bytes that are not UTF-8 become UNDECODABLE."""
    label = label or str(path)
    try:
        # Given a name, xopen would trust its suffix. Given a descriptor, it goes by the content.
        descriptor = os.open(path, os.O_RDONLY)
        with os.fdopen(descriptor, "rb") as raw, xopen(raw, "rb", threads=0) as stream:
            data = stream.read(-1 if max_bytes is None else max_bytes + 1)
    except (FileNotFoundError, NotADirectoryError, PermissionError, IsADirectoryError) as error:
        problem = f"cannot be opened ({error.strerror})"
        raise InputError([Fault(label, problem, "Check the path and its permissions")]) from error
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has error classes of its own.
        problem = f"the file is truncated or damaged ({error})"
        raise InputError([Fault(label, problem, "Copy or download it again")]) from error
    if max_bytes is not None and len(data) > max_bytes:
        problem = f"more than {max_bytes:,} bytes after decompression"
        raise TooLarge([Fault(label, problem, "Send one genome a file, or raise the limit")])
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()


def open_output(path: Path) -> BinaryIO:
    """The suffix chooses the compression."""
    return xopen(path, "wb", compresslevel=1, threads=0)


def append_gzip(path: Path, text: bytes | memoryview) -> None:
    """Add a gzip member. No file stays open, so thousands can grow side by side."""
    with path.open("ab") as file:
        file.write(igzip.compress(text, 1, mtime=0))
