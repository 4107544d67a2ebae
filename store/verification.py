"""Checking every stored byte, and restoring the files that have a spare copy."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import msgspec

from allkin.store import history, opening
from allkin.store.contents import Contents
from allkin.store.damage import (
    WRONG_CHECKSUM,
    Damaged,
    digest_of,
    read_checked,
    read_object,
    read_stored,
    write_checked,
)
from allkin.store.format_1 import FORMAT_1_TABLES, Format1Tables
from allkin.store.layout import Layout
from allkin.store.manifest import Manifest, StoredFile
from allkin.store.pages import ArrayFile
from allkin.store.writer import Writer


@dataclass(frozen=True)
class Survey:
    files: int
    size: int
    damage: list[Damaged]


def check_file(layout: Layout, file: StoredFile) -> None:
    opening.check_size(layout, file)
    path = layout.data / file.name
    if path.suffix != ".json":
        ArrayFile(path, file.size, file.digest).check()
    elif digest_of(read_stored(path)) != file.digest:
        raise Damaged(path, WRONG_CHECKSUM)


def _damage_in(*checks: Callable[[], object]) -> Iterator[Damaged]:
    for check in checks:
        try:
            check()
        except Damaged as damage:
            yield damage


def _listed(layout: Layout) -> set[StoredFile]:
    """From the spare, if need be."""
    with suppress(Damaged):
        return set(layout.read_contents().files())
    with suppress(Damaged):
        return set(msgspec.convert(read_checked(layout.spare)["contents"], Contents).files())
    return set()


def survey(layout: Layout) -> Survey:
    """It needs no lock: files that a writer has meanwhile replaced are passed over."""
    damage = [*_damage_in(layout.stored_options)]
    if not damage and layout.has_format_1():
        return _survey_format_1(layout)
    files = sorted(_listed(layout), key=lambda file: file.name)
    found = {file: [*_damage_in(partial(check_file, layout, file))] for file in files}
    damage += _damage_in(layout.read_contents)
    if files:
        damage += _damage_in(partial(read_checked, layout.spare))
    listed = _listed(layout)
    damage += [each for file in files if file in listed for each in found[file]]
    return Survey(len(files) + 3, sum(file.size for file in files), damage)


def _survey_format_1(layout: Layout) -> Survey:
    """It has no checksums, so only missing, short and unreadable files show."""
    numbers = range(1, layout.newest_release() + 1)
    readable = {manifest.number: manifest for manifest in history.manifests(layout)}
    lost = [history.format_1_path(layout, n) for n in numbers if n not in readable]
    damage = [*_damage_in(*(partial(read_object, path) for path in lost))]
    tables = Format1Tables(layout, readable[max(readable)].rows if readable else {})
    last_rows = (
        partial(tables.read, name, max(tables.rows[name] - 1, 0)) for name in FORMAT_1_TABLES
    )
    damage += _damage_in(*last_rows)
    sizes = [path.stat().st_size for path in layout.store.rglob("*") if path.is_file()]
    return Survey(len(sizes), sum(sizes), damage)


def restore_from_spare(layout: Layout) -> None:
    """Write project.json, contents.json and the newest manifest again, where they are damaged."""
    with opening.locked(layout), suppress(Damaged):
        spare = read_checked(layout.spare)
        writer = Writer(layout, spare["description"]["settings"])
        if any(_damage_in(layout.stored_options)):
            writer.describe()
        if any(_damage_in(layout.read_contents)):
            write_checked(layout.contents, spare["contents"])
        newest = msgspec.convert(spare["newest"], Manifest)
        for release in layout.read_contents().releases[-1:]:
            is_its_copy = digest_of(history.manifest_text(newest)) == release.manifest.digest
            if is_its_copy and any(_damage_in(partial(check_file, layout, release.manifest))):
                opening.clear_scratch(layout)
                writer.write_manifest(newest)
