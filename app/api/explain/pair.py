"""The fate of one pair of proteins."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from allkin.align.pairs import PairRule
from allkin.align.scoring import nearest_grid_point
from allkin.api.explain.protein import ExplainedProtein, describe
from allkin.core.arrays import take
from allkin.core.wording import counted
from allkin.formats.exports.alignment_text import aligned_rows, alignment_blocks
from allkin.query.catalog import Catalog
from allkin.store.release import Release, turn

KEPT = "kept"
UNDER_THRESHOLD = "under a threshold"
NEVER_COMPARED = "never compared"
MISSED = "missed"
LEFT_OUT = "left out as biased"

SAME_FAMILY = "same family"
CUT_APART = "cut apart by MCL"
NOT_LINKED = "not linked"

ORTHOLOGS = "orthologs"
NOT_ORTHOLOGS = "not orthologs"
NOT_KNOWN = "not known"

_VALUES = ("score", "distance", "variance", "start1", "end1", "start2", "end2", "columns")


@dataclass(frozen=True)
class PairExplanation:
    a: ExplainedProtein
    b: ExplainedProtein
    verdict: str
    reason: str
    family_verdict: str
    family_reason: str
    orthology_verdict: str
    orthology_reason: str
    relation: str | None  # of orthologs, as seen from `a`
    shared_clusters: list[int]
    first_pass_score: float
    alignment: dict[str, Any] | None  # None if no two residues match; 1 is `a` and 2 is `b`

    def __str__(self) -> str:
        lines = [
            f"A  {self.a}",
            f"B  {self.b}",
            "",
            f"Orthology: {self.orthology_verdict}. {self.orthology_reason}",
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


def explain_pair(catalog: Catalog, first: int, second: int) -> PairExplanation:
    # Numba takes a second to load, and a single protein's explanation does without it.
    from allkin.align.aligner import Aligner

    release = catalog.release
    a, b = (describe(catalog, protein, clusters=True) for protein in (first, second))
    one, other = release.protein_table["sequence"][[first, second]].tolist()
    rows = release.pairs_of(one)
    stored = next(iter(take(rows, rows["second"] == other)), None)
    kept = stored is not None and bool(stored["kept"])

    # A kept pair is shown as the run aligned it, and any other as the rule itself judges it.
    settings, sequences = release.settings, release.sequences_of([one, other])
    aligner = Aligner(release.scoring, settings.rule, exact=settings.method != "fast" or not kept)
    alignment = aligner.explain(sequences[0], sequences[1])
    oriented = np.array([alignment.pair])
    turn(oriented, oriented["first"] != 0)
    pair, shared = oriented[0], sorted(set(a.clusters) & set(b.clusters))

    if kept:
        verdict, reason = KEPT, "It passes every threshold."
        if pair["biased"]:
            reason += " It is marked as biased: its score comes from composition or a short period."
    elif shortfalls := _shortfalls(
        settings.rule, alignment.first_pass_score, pair, min(a.length, b.length)
    ):
        verdict, reason = UNDER_THRESHOLD, " ".join(shortfalls)
    elif pair["biased"] and not settings.rule.keep_biased and one != other:
        verdict = LEFT_OUT
        reason = (
            "It passes every threshold, but only through composition or a short period. "
            "Only a project made with --keep-biased has such pairs."
        )
    elif stored is not None:
        verdict = MISSED
        reason = "It passes every threshold, but the run's quicker alignment of it did not."
    elif shared:
        verdict = MISSED
        reason = (
            f"It passes every threshold and both are in cluster {shared[0]}, "
            "but they match different parts of its representative, or a filter dropped the pair."
        )
    else:
        verdict = NEVER_COMPARED
        reason = (
            "It passes every threshold, but the two share no cluster, "
            "and the search did not bring them to an alignment."
        )

    family_verdict, family_reason = _family_fate(release, a, b, stored)
    orthology = _orthology_fate(catalog, first, second)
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
        family_verdict,
        family_reason,
        *orthology,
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


def _orthology_fate(catalog: Catalog, first: int, second: int) -> tuple[str, str, str | None]:
    if not catalog.orthology:
        return NOT_KNOWN, "The release has no orthologs. `allkin orthologs` finds them.", None
    found = catalog.orthology.relationship(first, second)
    return ORTHOLOGS if found.orthologs else NOT_ORTHOLOGS, found.reason, found.relation


def _family_fate(
    release: Release, a: ExplainedProtein, b: ExplainedProtein, stored: np.void | None
) -> tuple[str, str]:
    settings = release.manifest.family_settings
    if not a.family:
        return NOT_KNOWN, "The release has no families."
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
