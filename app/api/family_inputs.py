"""What the jobs on families read: a project or other tools' hits."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import structlog

from allkin.core.allocation import default_threads, working_memory
from allkin.core.arguments import AnyPath, listed
from allkin.core.errors import AllkinError
from allkin.families.evidence import Evidence
from allkin.families.listing import Listing
from allkin.families.resources import Resources
from allkin.families.settings import MAX_E_VALUE, FamilySettings
from allkin.families.variants import Variants
from allkin.formats.inputs.genomes import read_genomes
from allkin.store.genome import Genome
from allkin.store.release import Release

log = structlog.get_logger()

AnyPaths = AnyPath | Iterable[AnyPath]


@dataclass(frozen=True)
class PairSource:
    """The pairs of the project in `folder`, or else hit tables with their proteomes, if known."""

    folder: Path | None
    hits: Sequence[Path]
    proteomes: Sequence[Path]
    max_e_value: float | None
    threads: int | None
    memory: int | None

    @classmethod
    def of(
        cls,
        project: AnyPath | None,
        hits: AnyPaths,
        proteomes: AnyPaths,
        max_e_value: float | None,
        threads: int | None,
        memory: int | None,
    ) -> PairSource:
        tables, files = ([Path(path) for path in listed(paths)] for paths in (hits, proteomes))
        if bool(project) == bool(tables):
            raise AllkinError("Name either a project or hit tables.")
        if project and (files or max_e_value is not None):
            raise AllkinError("Proteomes and a limit on E-values go with hit tables only.")
        return cls(Path(project) if project else None, tables, files, max_e_value, threads, memory)

    @cached_property
    def release(self) -> Release | None:
        return Release.open(self.folder) if self.folder else None

    @cached_property
    def genomes(self) -> list[Genome]:
        if self.release:
            return [self.release.read_genome(genome.name) for genome in self.release.genomes]
        return read_genomes(self.proteomes, all_isoforms=True) if self.proteomes else []

    def settings(self, **choices: Any) -> FamilySettings:
        """What is left out, or None, comes from the project."""
        stored = self.release.manifest.family_settings if self.release else {}
        return FamilySettings(**stored | {k: v for k, v in choices.items() if v is not None})

    def resources(self, output: Path | None) -> Resources:
        # The system's temporary folder is often small, or held in memory.
        near = [output, output.parent] if output else [self.folder]
        scratch = next((folder for folder in near if folder and os.access(folder, os.W_OK)), None)
        return Resources(self.threads or default_threads(), working_memory(self.memory), scratch)

    @contextmanager
    def open(
        self, choices: Sequence[FamilySettings], resources: Resources
    ) -> Iterator[tuple[Listing, Evidence]]:
        """With all that these settings need. They may differ in weight only."""
        if release := self.release:
            if choices[0].biased and not release.settings.rule.keep_biased:
                log.warning("The project has no biased pairs, as it was made without --keep-biased")
            listing = Listing.of_release(release)
            variants = Variants.of(release)
            pairs = listing.proteins, release.lengths, variants.pairs.scan, release.self_scores
            yield listing, Evidence.from_pairs(*pairs, variants.exemplars, biased=choices[0].biased)
            return
        from allkin.families.hits import open_hits  # imports DuckDB

        weights = {settings.weight for settings in choices}
        with open_hits(
            self.hits,
            self.genomes,
            resources,
            max_e_value=MAX_E_VALUE if self.max_e_value is None else self.max_e_value,
            with_genomes="relative" in weights or choices[0].normalise,
            with_anchors="anchored" in weights,
        ) as opened:
            yield opened


def listed_inflations(one_or_more: float | Iterable[float]) -> list[float]:
    """Checked, ascending and distinct."""
    values = one_or_more if isinstance(one_or_more, Iterable) else [one_or_more]
    return sorted({FamilySettings(inflation=float(value)).inflation for value in values})
