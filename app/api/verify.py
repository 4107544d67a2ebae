"""Checking a project's files, and rebuilding those that follow from the others."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from allkin.core.arguments import AnyPath
from allkin.core.errors import AllkinError
from allkin.core.wording import counted
from allkin.launch.options import WorkerOptions
from allkin.pipeline.changes import Pipeline
from allkin.pipeline.derivations import DERIVATIONS, with_dependents
from allkin.pipeline.results_folder import checksum
from allkin.reporting.summary import SUMMARY
from allkin.store import attaching, history
from allkin.store.damage import MISSING, WRONG_CHECKSUM, Damaged
from allkin.store.layout import Layout
from allkin.store.release import Release
from allkin.store.verification import check_file, restore_from_spare, survey

log = structlog.get_logger()


@dataclass(frozen=True)
class DamagedFile:
    file: str
    problem: str
    rebuilt: bool


@dataclass(frozen=True)
class Verification:
    files: int
    bytes: int
    has_checksums: bool  # format 1 has none
    damaged: list[DamagedFile]
    changed: list[str]  # rebuilt results that are not the very ones that were lost

    @property
    def whole(self) -> bool:
        return all(each.rebuilt for each in self.damaged)

    def __str__(self) -> str:
        lines = [
            f"{each.file} {each.problem}." + (" It was rebuilt." if each.rebuilt else "")
            for each in self.damaged
        ]
        lines += [f"{each} differ from the lost ones, perhaps in ids." for each in self.changed]
        size = f"{counted(self.files, 'file')} of {self.bytes / 1e6:,.1f} MB"
        lines.append(f"Checked {size}." + (" The project is whole." if self.whole else ""))
        if not self.has_checksums:
            lines.append("It has format 1, so only sizes count. `allkin run` adds checksums.")
        return "\n".join(lines)


def verify(
    folder: AnyPath, *, rebuild: bool = True, threads: int | None = None, memory: int | None = None
) -> Verification:
    """Check every stored byte and the results. Rebuild the damaged files that can be derived.

    The outcome's `whole` is false while damage remains. Nothing is written to a whole project.
    """
    layout = Layout(Path(folder))
    found = survey(layout)
    tables = _damaged_results(layout)
    damage = remaining = found.damage + tables
    changed: list[str] = []
    if damage and rebuild and not _has_format_1(layout):
        try:
            restore_from_spare(layout)
            with Pipeline.open(folder, WorkerOptions(threads=threads), memory) as pipeline:
                changed = _rebuild_derived(pipeline)
                if tables:
                    (layout.results / SUMMARY).unlink()
                if pipeline.project.release.number and layout.results.exists():
                    pipeline.update_results()
                tables = []
        except Damaged:
            pass  # the second survey names it
        except (AllkinError, OSError) as error:
            log.warning(f"The rebuilding stopped: {error}")
        remaining = survey(layout).damage + tables
    left = {each.path for each in remaining}
    damaged = [DamagedFile(str(each.path), each.problem, each.path not in left) for each in damage]
    return Verification(found.files, found.size, not _has_format_1(layout), damaged, changed)


def _has_format_1(layout: Layout) -> bool:
    with suppress(Damaged):
        return layout.has_format_1()
    return False


def _damaged_results(layout: Layout) -> list[Damaged]:
    """Results without a summary are unfinished, and the next run writes them again."""
    summary = layout.results / SUMMARY
    try:
        checksums = dict(json.loads(summary.read_bytes()).get("checksums", {}))
    except FileNotFoundError:
        return []
    except (ValueError, AttributeError):
        return [Damaged(summary, "is not a JSON object")]
    paths = {layout.results / name: crc for name, crc in checksums.items()}
    return [
        Damaged(path, WRONG_CHECKSUM if path.exists() else MISSING)
        for path, crc in paths.items()
        if not path.exists() or checksum(path) != crc
    ]


def _rebuild_derived(pipeline: Pipeline) -> list[str]:
    """The oldest first, since each builds on the one before."""
    project, changed = pipeline.project, []
    for manifest in list(history.manifests(project.layout)):
        stale: list[str] = []
        for name in (name for name in DERIVATIONS if name in manifest.derived):
            record = manifest.derived[name]
            with suppress(Damaged):
                if name not in stale:
                    check_file(project.layout, record.file)
                    continue
            with suppress(Damaged):  # what it needs is damaged too
                release = Release.open(project.layout.root, manifest.number)
                result = pipeline.make(release, name, record.settings)
                release = attaching.attach(project, release, name, result, lasting=record.lasting)
                if release.manifest.derived[name].file != record.file and record.lasting:
                    stale += with_dependents([name])
                    changed.append(f"The {DERIVATIONS[name].stage} of release {manifest.number}")
    return changed
