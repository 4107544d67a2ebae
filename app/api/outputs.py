"""Writing where the user says: all or nothing, and never over a project's own files."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from allkin.core.errors import AllkinError
from allkin.core.files import replacing
from allkin.store.layout import REPORT, Layout


@contextmanager
def drafting(path: Path, layout: Layout | None, *, is_folder: bool = False) -> Iterator[Path]:
    """Yield a draft with the same name, which takes the place of `path` if the block succeeds."""
    if not is_folder and (path.is_char_device() or path.is_fifo()):
        yield path
        return
    if not is_folder and (descriptor := _descriptor(path)) is not None:
        # A shell has opened a file for us, perhaps with `>>`. Opening it again would empty it.
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch) / "draft"
            yield draft
            with draft.open("rb") as source, os.fdopen(descriptor, "wb", closefd=False) as sink:
                shutil.copyfileobj(source, sink)
        return
    target = path.resolve()
    if layout:
        _spare_project(path, target, layout)
    _refuse_losses(path, target, is_folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target, path.name) as draft:
        if is_folder:
            draft.mkdir()
        yield draft


def _descriptor(path: Path) -> int | None:
    if path.parent == Path("/dev/fd") and path.name.isdecimal():
        return int(path.name)
    return 1 if path == Path("/dev/stdout") else None


def _spare_project(path: Path, target: Path, layout: Layout) -> None:
    root, results = layout.root.resolve(), layout.results.resolve()
    own = target.exists() and target.parent in (root, results) and target != results / REPORT
    if target.is_relative_to(layout.store.resolve()) or (own and target.is_file()):
        raise AllkinError(f"{path} is in the way of the project's own files. Write elsewhere.")


def _refuse_losses(path: Path, target: Path, is_folder: bool) -> None:
    if is_folder and target.exists() and (target.is_file() or any(target.iterdir())):
        # Another tool may have put days of work into an earlier export.
        raise AllkinError(
            f"{path} exists and is not an empty folder. Remove it, or write elsewhere."
        )
    if not is_folder and target.is_dir():
        raise AllkinError(f"{path} is a folder. Name a file to write.")
