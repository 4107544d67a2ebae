"""What a writer does first: lock the folder, bring it to this format, and settle the settings."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allkin.align.pairs import PairRule
from allkin.core.errors import AllkinError
from allkin.core.files import NO_ROOM, DiskFull, sync
from allkin.store import lock
from allkin.store.contents import Contents
from allkin.store.damage import WRONG_SIZE, Damaged, reading
from allkin.store.layout import Layout
from allkin.store.manifest import Manifest, StoredFile
from allkin.store.migration import migrate, remove_old_files
from allkin.store.settings import FIRST_PASS_SHARE, Settings
from allkin.store.writer import Writer


@contextmanager
def locked(layout: Layout, *, served: bool = False) -> Iterator[None]:
    """`served` is for the service's own writer, which is not always running."""
    try:
        layout.root.mkdir(parents=True, exist_ok=True)
        with lock.hold(layout.lock):
            if not served and lock.is_held(layout.service_lock):
                raise AllkinError(
                    f"{layout.root} is in use by its service. Make the change there, or stop it."
                )
            lock.refuse_distant_writer(layout.status)
            try:
                yield
            finally:
                shutil.rmtree(layout.scratch, ignore_errors=True)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise DiskFull(
            f"Cannot write to {layout.root}: {error.strerror}. Finished work is safe. "
            "Make room and run the same command again."
        ) from error


def refuse_unfit(layout: Layout, options: dict[str, Any]) -> None:
    """Before anything is created, so that a refusal leaves no trace."""
    Settings.from_options(_stored(layout) | options)
    for path in () if layout.exists() else (layout.store, layout.results, layout.status):
        if path.exists():
            raise AllkinError(
                f"{layout.root} is not an allkin project, and its {path.name} would be "
                "overwritten. Choose another folder."
            )


def prepare(layout: Layout, options: dict[str, Any]) -> tuple[Settings, Writer, Contents]:
    if layout.exists() and layout.has_format_1():
        clear_scratch(layout)
        with lock.announcing(layout.status, "migrate"):
            migrate(layout)
    contents = layout.read_contents()
    is_empty = not contents.releases and not contents.change
    settings = _settle(layout, options, is_empty)
    writer = Writer(layout, settings.options())
    if is_empty:
        writer.describe()
    clear_scratch(layout)
    layout.data.mkdir(exist_ok=True)
    if not layout.contents.exists():
        writer.save(contents, Manifest())
        sync(layout.root)
    for file in contents.data_files():
        check_size(layout, file)
    return settings, writer, contents


def check_size(layout: Layout, file: StoredFile) -> None:
    path = layout.data / file.name
    with reading(path):
        if path.stat().st_size != file.size:
            raise Damaged(path, WRONG_SIZE)


def tidy(writer: Writer, contents: Contents, newest: Manifest) -> None:
    """Finish what a killed writer left undone after its last commit."""
    if not writer.has_spare_of(contents):
        writer.save(contents, newest)
    writer.sweep(contents)
    remove_old_files(writer.layout)
    for draft in writer.layout.store.glob(".allkin-draft-*"):  # also those of other hosts
        shutil.rmtree(draft, ignore_errors=True)


def clear_scratch(layout: Layout) -> None:
    shutil.rmtree(layout.scratch, ignore_errors=True)
    layout.scratch.mkdir(parents=True, exist_ok=True)


def _stored(layout: Layout) -> dict[str, Any]:
    return layout.stored_options() if layout.exists() else {}


def _settle(layout: Layout, options: dict[str, Any], is_empty: bool) -> Settings:
    """The project's settings, which are open to change only while it holds nothing."""
    stored = _stored(layout)
    if is_empty and "min_score" in options:
        # Raising it too would lose close pairs, which score far less at PAM 224 than refined.
        lowered = FIRST_PASS_SHARE * options["min_score"]
        stored["first_pass_score"] = min(lowered, PairRule.first_pass_score)
    settings = Settings.from_options(stored | options)
    if not is_empty and (differences := Settings.from_options(stored).differences(settings)):
        raise AllkinError(
            f"{layout.root} was created with other parameters: {'; '.join(differences)}. "
            "Leave those options out, or choose another folder."
        )
    return settings
