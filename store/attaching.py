"""How derived results join a release. Each step replaces its manifest, at one rename."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from secrets import token_hex
from typing import Any

from allkin.store.damage import Damaged
from allkin.store.derived import Derived
from allkin.store.history import read_manifest
from allkin.store.manifest import DerivedRecord, Manifest, now
from allkin.store.project import Project
from allkin.store.release import Release


def successor(project: Project, without: Sequence[str], **facts: Any) -> Release:
    """The newest release again, but for these derived results. `attach` publishes it."""
    before = project.release.manifest
    manifest = before.successor(
        token_hex(16),
        created=now(),
        pair_counts=before.pair_counts,
        pair_histograms=before.pair_histograms,
        derived={name: each for name, each in before.derived.items() if name not in without},
        pending=[*before.pending, *(name for name in without if name in before.derived)],
        **facts,
    )
    return project.view(manifest).sharing(project.release)


def attach(
    project: Project,
    release: Release,
    name: str,
    result: Derived,
    *,
    lasting: bool = True,
    **facts: Any,
) -> Release:
    """Store a result of a release. One that is not `lasting` goes once a later one has it."""
    file = project.writer.write_arrays(name, result.arrays)
    record = DerivedRecord(file, result.settings, json.loads(json.dumps(result.facts)), lasting)
    before = release.manifest
    manifest = replace(
        before,
        derived=before.derived | {name: record},
        choices=before.choices | {name: result.settings},
        pending=[each for each in before.pending if each != name],
        **facts,
    )
    amend(project, manifest)
    is_newest = manifest.number == project.release.number
    return project.release if is_newest else project.view(manifest)


def amend(project: Project, manifest: Manifest) -> None:
    """Put a manifest in place of that of its number, or after the newest."""
    releases = {release.number: release for release in project.contents.releases}
    releases[manifest.number] = project.writer.write_manifest(manifest)
    passing = {name for name, record in manifest.derived.items() if not record.lasting}
    for number in {manifest.bases.get(name, 0) for name in passing} & releases.keys():
        with suppress(Damaged):  # then its files stay
            earlier = read_manifest(project.layout, releases[number])
            if passing & earlier.derived.keys():
                derived = {n: r for n, r in earlier.derived.items() if n not in passing}
                releases[number] = project.writer.write_manifest(replace(earlier, derived=derived))
    newest = manifest if manifest.number >= project.release.number else project.release.manifest
    change = project.contents.change
    if change:
        change = replace(change, manifest=change.manifest.moved(project.release.manifest, newest))
    project.save(replace(project.contents, releases=[*releases.values()], change=change), newest)
    project.rewind()
