"""Where things lie in a project folder. docs/project-folder.md describes each file."""

from dataclasses import dataclass
from pathlib import Path

from allkin.core.errors import AllkinError
from allkin.core.files import read_json

FORMAT = 1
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
    def status(self) -> Path:
        return self.root / "status.json"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def scoring(self) -> Path:
        return self.store / "scoring.bin"

    @property
    def curation(self) -> Path:
        return self.store / "curation.json"

    @property
    def change(self) -> Path:
        return self.store / "change.json"

    @property
    def scratch(self) -> Path:
        return self.store / "scratch"

    @property
    def releases(self) -> Path:
        return self.store / "releases"

    def table(self, name: str) -> Path:
        return self.store / f"{name}.bin"

    def manifest(self, release: int) -> Path:
        return self.releases / f"{release:06}.json"

    def family_cache(self, release: int) -> Path:
        return self.store / f"components-{release:06}.bin"

    def newest_release(self) -> int:
        """Its number, or 0 before the first."""
        return max((int(path.stem) for path in self.releases.glob("[0-9]*.json")), default=0)

    def stored_options(self) -> dict:
        """The project's settings. Refuses a folder that this version cannot read."""
        if not self.description.is_file():
            raise AllkinError(
                f"{self.root} is not an allkin project. `allkin run PATH... -o DIR` creates one."
            )
        description = read_json(self.description)
        if description.get("format") != FORMAT:
            raise AllkinError(
                f"{self.root} has project format {description.get('format')}, and this version "
                f"of allkin reads format {FORMAT}. Upgrade allkin."
            )
        return _BEFORE_THEY_WERE_SETTINGS | description["settings"]
