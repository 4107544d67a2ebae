"""Where things lie in a project folder. docs/project-folder.md describes each file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from allkin.core.errors import AllkinError
from allkin.store.contents import Contents
from allkin.store.damage import checked, read_checked, read_object

FORMAT = 2
EXPORTS = "exports"
REPORT = "report.html"
_BEFORE_THEY_WERE_SETTINGS = {"keep_biased": True, "all_isoforms": True}


class NotFound(AllkinError):
    """The project has no genome, protein, family or release of that name."""


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def description(self) -> Path:
        return self.root / "project.json"

    @property
    def lock(self) -> Path:
        return self.root / "project.lock"

    @property
    def service_lock(self) -> Path:
        return self.root / "service" / "lock"

    @property
    def status(self) -> Path:
        return self.root / "status.json"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def contents(self) -> Path:
        return self.store / "contents.json"

    @property
    def spare(self) -> Path:
        return self.store / "spare.json"

    @property
    def data(self) -> Path:
        return self.store / "data"

    @property
    def scratch(self) -> Path:
        return self.store / "scratch"

    @property
    def format_1_releases(self) -> Path:
        return self.store / "releases"

    def room_to_spill(self) -> Path | None:
        """For a reader's nameless files. The system's folder, None, is often small or in memory."""
        return self.root if os.access(self.root, os.W_OK) else None

    def exists(self) -> bool:
        """Whether the folder holds a project, whole or not."""
        return self.description.exists() or self.contents.exists()

    def _described(self) -> dict[str, Any]:
        if not self.exists():
            raise AllkinError(
                f"{self.root} is not an allkin project. `allkin run PATH... -o DIR` creates one."
            )
        description = read_object(self.description)
        if "checksum" in description or description.get("format") in (FORMAT, None):
            description = checked(self.description, description)
        if description["format"] not in (1, FORMAT):
            raise AllkinError(
                f"{self.root} has project format {description['format']}, and this version "
                f"of allkin reads formats up to {FORMAT}. Upgrade allkin."
            )
        return description

    def stored_options(self) -> dict[str, Any]:
        """The project's settings. Refuses a folder that this version cannot read."""
        return _BEFORE_THEY_WERE_SETTINGS | self._described()["settings"]

    def has_format_1(self) -> bool:
        """Also if only store/ has, because it came back from a backup."""
        if self._described()["format"] == FORMAT and self.contents.exists():
            return False
        return self.format_1_releases.exists() or (self.store / "genomes.bin").exists()

    def read_contents(self) -> Contents:
        """It is written before any file that it could list, so only a new project lacks it."""
        is_new = not self.spare.exists() and not any(self.data.glob("*"))
        if is_new and not self.contents.exists():
            return Contents()
        return msgspec.convert(read_checked(self.contents), Contents)

    def release_numbers(self) -> list[int]:
        """Ascending. Compaction leaves gaps."""
        if not self.exists():
            return []
        if self.has_format_1():
            return sorted(int(path.stem) for path in self.format_1_releases.glob("[0-9]*.json"))
        return [release.number for release in self.read_contents().releases]

    def newest_release(self) -> int:
        """Its number, or 0 before the first."""
        return max(self.release_numbers(), default=0)
