"""What a release, or the change that will become one, consists of."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from allkin.store.damage import digest_of_json

FAMILIES = "families"

Stages = dict[str, dict[str, Any]]  # each stage's figures


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class StoredFile:
    """A file in store/data. Its name ends in the digest of its content."""

    name: str
    size: int

    @property
    def digest(self) -> str:
        return self.name.rpartition("-")[2].partition(".")[0]


@dataclass(frozen=True)
class DerivedRecord:
    file: StoredFile
    settings: dict[str, Any]
    facts: dict[str, Any]
    lasting: bool = True  # or else only the newest release keeps it


@dataclass(frozen=True)
class Manifest:
    """The default is the empty project, release 0."""

    number: int = 0
    stamp: str = ""  # no other release has it, in this project or in a copy that went its own way
    identity: str = ""  # the stamp of the last release that added or removed a genome
    rows: dict[str, int] = field(default_factory=dict)  # how much of each table belongs to it
    genomes: list[int] = field(default_factory=list)  # ids of the live genomes
    added: list[str] = field(default_factory=list)  # a replaced genome is added and removed
    removed: list[str] = field(default_factory=list)
    annotated: list[str] = field(default_factory=list)  # genomes that only got new descriptions
    withdrawn: list[str] = field(default_factory=list)  # taken out of the change while it was open
    state: dict[str, Any] = field(default_factory=dict)  # the open change's checkpoint
    created: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    stages: Stages = field(default_factory=dict)
    earlier_stages: Stages = field(default_factory=dict)  # summed over the releases before
    pair_counts: dict[str, int] = field(default_factory=dict)  # between proteins, if known
    pair_histograms: list[list[int]] = field(default_factory=list)  # likewise
    # By the name of a derived result:
    derived: dict[str, DerivedRecord] = field(default_factory=dict)
    choices: dict[str, dict[str, Any]] = field(default_factory=dict)  # settings, handed on
    bases: dict[str, int] = field(default_factory=dict)  # the newest earlier release that has it
    pending: list[str] = field(default_factory=list)  # neither made yet nor skipped

    @property
    def family_settings(self) -> dict[str, Any]:
        return self.choices.get(FAMILIES, {})

    @property
    def family_counts(self) -> dict[str, int]:
        return self.derived[FAMILIES].facts if FAMILIES in self.derived else {}

    @property
    def total_stages(self) -> Stages:
        """Summed over this release and all before it."""
        totals = {name: Counter(figures) for name, figures in self.earlier_stages.items()}
        for name, figures in self.stages.items():
            totals.setdefault(name, Counter()).update(figures)
        return {name: dict(figures) for name, figures in totals.items()}

    @property
    def fingerprint(self) -> str:
        derived = sorted((name, record.file.name) for name, record in self.derived.items())
        return digest_of_json([self.stamp, derived])

    def successor(self, stamp: str, **changes: Any) -> Manifest:
        """The next release, with the same genomes and nothing derived unless `changes` say so."""
        handed_on: dict[str, Any] = {
            "identity": stamp if changes.get("added") or changes.get("removed") else self.identity,
            "rows": self.rows,
            "genomes": self.genomes,
            "earlier_stages": self.total_stages,
            "choices": self.choices,
            "bases": self.bases | dict.fromkeys(self.derived, self.number),
        }
        return Manifest(self.number + 1, stamp, **handed_on | changes)

    def moved(self, old: Manifest, new: Manifest) -> Manifest:
        """This open change, once the release that it builds on is `new` in place of `old`."""
        blank = new.successor(self.stamp)
        chosen = {name: each for name, each in new.choices.items() if each != old.choices.get(name)}
        return replace(
            self,
            number=blank.number,
            earlier_stages=blank.earlier_stages,
            bases=blank.bases,
            choices=self.choices | chosen,
        )
