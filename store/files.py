"""Files that are either whole or absent, whenever the process or the machine stops."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allkin.align.errors import AllkinError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFull(AllkinError):
    """A write failed for lack of space or quota."""


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(draft: Path, path: Path) -> None:
    sync(draft)
    draft.replace(path)
    sync(path.parent)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which then takes the place of `path`. One writer at a time."""
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=indent) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise AllkinError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def read_if_present(path: Path) -> dict[str, Any]:
    try:
        return read_json(path)
    except FileNotFoundError:
        return {}
