"""The fate of one pair of proteins."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from allkin.align.pairs import PairRule
from allkin.align.scoring import nearest_grid_point
from allkin.api.explain.protein import Protein, describe
from allkin.core.arrays import take
from allkin.core.wording import counted
from allkin.formats.exports.alignment_text import aligned_rows, alignment_blocks
from allkin.store.release import Release, turn

KEPT = "kept"
UNDER_THRESHOLD = "under a threshold"
NEVER_COMPARED = "never compared"
MISSED = "missed"

SAME_FAMILY = "same family"
CUT_APART = "cut apart by MCL"
NOT_LINKED = "not linked"

_VALUES = ("score", "distance", "variance", "start1", "end1", "start2", "end2", "columns")


@dataclass(frozen=True)
class PairExplanation:
    a: Protein
    b: Protein
    verdict: str
    reason: str
    family_verdict: str
    family_reason: str
    shared_clusters: list[int]
    first_pass_score: float
    alignment: dict[str, Any] | None  # None if no two residues match; 1 is `a` and 2 is `b`

    def __str__(self) -> str:
        lines = [
            f"A  {self.a}",
            f"B  {self.b}",
            "",
            f"Pair: {self.verdict}. {self.reason}",
            f"Family: {self.family_verdict}. {self.family_reason}",
        ]
        if shown := self.alignment:
            lines += [
                "",
                f"Score {shown['score']:.2f} at {shown['distance']:.4g} PAM (first pass "
                f"{self.first_pass_score:.2f}). Identity {shown['identity']:.1%} of "
                f"{counted(shown['columns'], 'column')}, {counted(shown['gap_openings'], 'gap')}.",
                "",
                alignment_blocks(shown["rows"], (shown["start1"], shown["start2"])),
            ]
        return "\n".join(lines)


def explain_pair(release: Release, first: int, second: int) -> PairExplanation:
    # Numba takes a second to load, and a single protein's explanation does without it.
    from allkin.align.aligner import Aligner

    a, b = describe(release, first), describe(release, second)
    one, other = release.protein_table["sequence"][[first, second]].tolist()
    rows = release.pairs_of(one)
    stored = next(iter(take(rows, rows["second"] == other)), None)
    kept = stored is not None and bool(stored["kept"])

    # A kept pair is shown as the run aligned it, and any other as the rule itself judges it.
    settings, sequences = release.settings, release.sequences()
    aligner = Aligner(release.scoring, settings.rule, exact=settings.method != "fast" or not kept)
    alignment = aligner.explain(sequences[one], sequences[other])
    oriented = np.array([alignment.pair])
    turn(oriented, oriented["first"] != 0)
    pair, shared = oriented[0], sorted(set(a.clusters) & set(b.clusters))

    if kept:
        verdict, reason = KEPT, "It passes every threshold."
        if pair["biased"]:
            reason += " It is marked as biased: the score comes from the ranges' composition."
    elif shortfalls := _shortfalls(
        settings.rule, alignment.first_pass_score, pair, min(a.length, b.length)
    ):
        verdict, reason = UNDER_THRESHOLD, " ".join(shortfalls)
    elif stored is not None:
        verdict = MISSED
        reason = "It passes every threshold, but the run's quicker alignment of it did not."
    elif shared:
        verdict = MISSED
        reason = (
            f"It passes every threshold and both are in cluster {shared[0]}, "
            "but a filter before the alignment dropped it."
        )
    else:
        verdict = NEVER_COMPARED
        reason = (
            "It passes every threshold, but the two share no cluster, "
            "and the search did not bring them to an alignment."
        )

    shown = None
    if alignment.positions.size:
        letters = release.protein_letters(first), release.protein_letters(second)
        matrix = release.scoring.matrices[nearest_grid_point(pair["distance"])]
        shown = {name: pair[name].item() for name in (*_VALUES, "gap_openings", "biased")} | {
            "identity": float(pair["identities"] / pair["columns"]),
            "rows": aligned_rows(letters, alignment.positions, matrix),
        }
    return PairExplanation(
        a,
        b,
        verdict,
        reason,
        *_family_fate(release, a, b, stored),
        shared,
        float(alignment.first_pass_score),
        shown,
    )


def _shortfalls(rule: PairRule, first_pass_score: float, pair: np.void, shorter: int) -> list[str]:
    span = min(pair["end1"] - pair["start1"], pair["end2"] - pair["start2"]) + 1
    least_span = max(rule.min_span, rule.min_span_fraction * shorter)
    tests = (
        ("first-pass score", first_pass_score, rule.first_pass_score),
        ("score", pair["score"], rule.min_score),
        ("shorter range's length", span if pair["columns"] else 0, least_span),
    )
    return [
        f"Its {name}, {value:.6g}, is under {least:.6g}."
        for name, value, least in tests
        if value < least
    ]


def _family_fate(
    release: Release, a: Protein, b: Protein, stored: np.void | None
) -> tuple[str, str]:
    settings = release.manifest.family_settings
    if a.family == b.family:
        return SAME_FAMILY, f"Both are in {a.family}."
    apart = f"A is in {a.family} and B in {b.family}."
    if stored is None:
        return NOT_LINKED, f"{apart} The graph has no edge between them."
    if stored["biased"] and not settings["biased"]:
        return NOT_LINKED, f"{apart} A biased pair makes no edge."
    return CUT_APART, (
        f"{apart} The graph has an edge between them, which did not hold at inflation "
        f"{settings['inflation']:g}. `allkin families` with a lower inflation cuts less."
    )
