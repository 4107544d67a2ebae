"""A project's manifests, in either format. This module loads no NumPy, so `status` is quick."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from allkin.store.contents import StoredRelease
from allkin.store.damage import (
    WRONG_CHECKSUM,
    Damaged,
    digest_of,
    digest_of_json,
    read_object,
    read_stored,
)
from allkin.store.layout import Layout, NotFound
from allkin.store.manifest import FAMILIES, DerivedRecord, Manifest, StoredFile


def read_manifest(layout: Layout, release: StoredRelease) -> Manifest:
    path = layout.data / release.manifest.name
    text = read_stored(path)
    if digest_of(text) != release.manifest.digest:
        raise Damaged(path, WRONG_CHECKSUM)
    return msgspec.convert(json.loads(text), Manifest)


def manifest_text(manifest: Manifest) -> bytes:
    return json.dumps(msgspec.to_builtins(manifest)).encode() + b"\n"


def no_such_release(folder: Path, number: int, numbers: list[int]) -> NotFound:
    if 0 < number < numbers[-1]:
        return NotFound(f"{folder} no longer has release {number}.")
    return NotFound(f"{folder} has releases {numbers[0]} to {numbers[-1]}, not {number}.")


def manifests(layout: Layout, last: int | None = None) -> Iterator[Manifest]:
    """Those up to release `last` that can be read, the oldest first."""
    if layout.has_format_1():
        yield from _format_1_manifests(layout, last)
        return
    for release in layout.read_contents().releases:
        if last is None or release.number <= last:
            with suppress(Damaged):
                yield read_manifest(layout, release)


def newest_manifest(layout: Layout) -> Manifest | None:
    if layout.has_format_1():
        number = layout.newest_release()
        return format_1_manifest(layout, number) if number else None
    while releases := layout.read_contents().releases:
        try:
            return read_manifest(layout, releases[-1])
        except Damaged:
            if layout.read_contents().releases == releases:  # or else a writer replaced it
                raise
    return None


def open_change(layout: Layout) -> Manifest | None:
    if not layout.has_format_1():
        change = layout.read_contents().change
        return change.manifest if change else None
    path, before = layout.store / "change.json", newest_manifest(layout) or Manifest()
    if not path.exists() or (fields := read_object(path))["number"] <= before.number:
        return None
    return _converted(fields, before)


def format_1_path(layout: Layout, number: int) -> Path:
    return layout.format_1_releases / f"{number:06}.json"


def format_1_manifest(layout: Layout, number: int) -> Manifest:
    read_object(format_1_path(layout, number))
    *_, manifest = _format_1_manifests(layout, number)
    return manifest


def _format_1_manifests(layout: Layout, last: int | None) -> Iterator[Manifest]:
    manifest = Manifest()
    for number in layout.release_numbers():
        if last is None or number <= last:
            with suppress(Damaged):
                yield (manifest := _converted(read_object(format_1_path(layout, number)), manifest))


def _converted(fields: dict[str, Any], before: Manifest) -> Manifest:
    same = ("rows", "genomes", "added", "removed", "created", "versions", "stages")
    changes = {name: fields[name] for name in same}
    if settings := fields["family_settings"]:
        record = DerivedRecord(StoredFile("", 0), settings, fields["family_counts"])
        changes |= {"choices": {FAMILIES: settings}, "derived": {FAMILIES: record}}
    manifest = before.successor(digest_of_json(fields), **changes)
    return replace(manifest, number=fields["number"])
