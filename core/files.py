"""Files that are either whole or absent, whenever the process or the machine stops."""

import errno
import glob
import json
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from allkin.core.errors import AllkinError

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
    """The draft is a file, or a folder with all that is in it."""
    for part in (*draft.rglob("*"), draft):
        sync(part)
    draft.replace(path)
    sync(path.parent)


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A private, temporary folder. Those that killed processes of this host left are removed."""
    prefix = f".allkin-draft-{socket.gethostname()}@"
    for left in parent.glob(glob.escape(prefix) + "*-*"):
        process = left.name.removeprefix(prefix).partition("-")[0]
        if process.isdecimal() and not _is_running(int(process)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{prefix}{os.getpid()}-", dir=parent) as folder:
        yield Path(folder)


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return error.errno != errno.ESRCH
    return True


@contextmanager
def replacing(path: Path, name: str = "") -> Iterator[Path]:
    """Yield a draft to create, which then takes the place of `path`. `name` is for the draft."""
    with draft_folder(path.parent) as folder:
        draft = folder / (name or path.name)
        yield draft
        put_in_place(draft, path)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, whose files move to `folder` once all of them are written."""
    folder.mkdir(parents=True, exist_ok=True)
    with draft_folder(folder) as drafts:
        yield drafts
        for draft in sorted(drafts.iterdir()):
            put_in_place(draft, folder / draft.name)


def write_secret(path: Path, text: str) -> None:
    """Only its owner can read the file."""
    with replacing(path) as draft:
        draft.touch(0o600)
        draft.write_text(text)


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=indent) + "\n")
