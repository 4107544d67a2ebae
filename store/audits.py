"""The outcome of an audit, and where a project keeps it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

from allkin.core.files import read_json, write_json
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
    """Recall is the share of the exhaustive method's pairs that the release has."""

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
        _path(release).parent.mkdir(exist_ok=True)
        write_json(_path(release), asdict(self), indent=2)

    @classmethod
    def load(cls, release: Release) -> Audit | None:
        """The latest audit of this release."""
        if not _path(release).exists():
            return None
        fields = read_json(_path(release))
        return cls(**fields | {"missed": [MissedPair(**pair) for pair in fields["missed"]]})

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


def _path(release: Release) -> Path:
    return release.folder / "audits" / f"{release.number:06}.json"
