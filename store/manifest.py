"""What a release, or the change that will become one, consists of."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from allkin.core.files import read_json, write_json


@dataclass(frozen=True)
class Manifest:
    """The default is the empty project, release 0."""

    number: int = 0
    rows: dict[str, int] = field(default_factory=dict)  # how much of each table belongs to it
    genomes: list[int] = field(default_factory=list)  # ids of the live genomes
    added: list[str] = field(default_factory=list)  # a replaced genome is added and removed
    removed: list[str] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)  # the open change's checkpoint
    created: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    stages: dict[str, dict[str, float]] = field(default_factory=dict)
    family_settings: dict[str, Any] = field(default_factory=dict)
    family_counts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Manifest:
        return cls(**read_json(path))

    def write(self, path: Path) -> None:
        write_json(path, vars(self))
