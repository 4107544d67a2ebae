"""The outcome of an audit, and where a project keeps it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from allkin.core.errors import AllkinError
from allkin.core.files import write_json
from allkin.core.wording import counted
from allkin.store.release import Release

CONFIDENCE = 0.95
_SHOWN = 10


@dataclass(frozen=True)
class MissedPair:
    """A pair between sequences, each named by its first protein."""

    genome1: str
    protein1: str
    genome2: str
    protein2: str
    score: float
    distance: float
    biased: bool
    protein_pairs: int  # with the copies of both sequences


@dataclass(frozen=True)
class Audit:
    """Recall is the share that the release has of the pairs that its rule keeps."""

    release: int
    seed: int
    sampled_sequences: int
    sequences: int
    cells: int
    checked_pairs: int  # between sequences: what the exhaustive search of the sample found
    recall: float
    recall_low: float
    recall_high: float
    missed: list[MissedPair]  # the best score first

    def save(self, release: Release) -> None:
        """Keep this audit, unless a larger one of the same pairs is kept already."""
        kept, path = self.load(release), _paths(release)[0]
        if kept is None or kept.sampled_sequences <= self.sampled_sequences:
            path.parent.mkdir(exist_ok=True)
            write_json(path, asdict(self), indent=2)

    @classmethod
    def load(cls, release: Release) -> Audit | None:
        """The audit of this release, or of another one with the same pairs."""
        for path in filter(Path.exists, _paths(release)):
            try:
                fields = json.loads(path.read_bytes())
            except ValueError as error:
                raise AllkinError(
                    f"{path} is damaged ({error}). Delete it; `allkin audit` makes a new one."
                ) from error
            return cls(**fields | {"missed": [MissedPair(**pair) for pair in fields["missed"]]})
        return None

    @property
    def finding(self) -> str:
        sample = (
            f"{self.sampled_sequences:,} of {counted(self.sequences, 'distinct sequence')}, "
            f"aligned against all, gave {counted(self.checked_pairs, 'pair')}, "
            f"of which the project lacks {len(self.missed):,}."
        )
        if self.sampled_sequences == self.sequences:
            return f"Recall is exactly {self.recall:.3%}. {sample}"
        interval = f"{CONFIDENCE:.0%} interval {self.recall_low:.3%} to {self.recall_high:.3%}"
        return f"Recall is {self.recall:.3%} ({interval}). {sample}"

    def __str__(self) -> str:
        lines = [self.finding]
        if self.missed:
            lines += ["", "  Score    PAM  Missed pair"]
        for pair in self.missed[:_SHOWN]:
            lines.append(
                f"{pair.score:7.1f} {pair.distance:6.1f}  {pair.genome1}|{pair.protein1}  "
                f"{pair.genome2}|{pair.protein2}{'  (biased)' if pair.biased else ''}"
            )
        if rest := self.missed[_SHOWN:]:
            scores = f"{rest[0].score:.1f} down to {rest[-1].score:.1f}"
            lines.append(f"and {len(rest):,} more, with scores from {scores}; --json lists all.")
        return "\n".join(lines)


def _paths(release: Release) -> list[Path]:
    """Where its audit goes, and then where format 1 had it: under the number of a release."""
    identity, names = release.manifest.identity, []
    for manifest in reversed(release.history()):
        if manifest.identity == identity:
            names.append(f"{manifest.number:06}")
        if manifest.added or manifest.removed:
            break
    names = [identity or names[-1], *names]
    return [release.folder / "audits" / f"{name}.json" for name in names]
