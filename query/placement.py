"""The family and orthogroup of a new sequence, from its homologs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import UNKNOWN, Sequences
from allkin.core.arrays import take
from allkin.core.wording import counted
from allkin.query.catalog import Catalog
from allkin.query.groups import ProteinGroups
from allkin.store.columns import qualified_name, records
from allkin.store.protein_pairs import Pairs
from allkin.store.release import Release

SHARE_EXPONENT = 0.4  # fitted to where runs put the proteins of bacteria and yeasts


@dataclass(frozen=True)
class Placement:
    """What is not known is empty or 0. The `note` then says why."""

    query: str
    length: int
    homologs: int = 0
    family: str = ""
    orthogroup: str = ""
    gene: str = ""  # the consensus of the orthogroup, or else of the family
    description: str = ""
    best_genome: str = ""  # the best match in those groups, and its alignment
    best_protein: str = ""
    score: float = 0
    identity: float = 0
    coverage: float = 0  # the share of the query that is aligned
    family_homologs: int = 0  # how many of the family's proteins are homologs of the query
    family_proteins: int = 0
    orthogroup_homologs: int = 0
    orthogroup_proteins: int = 0
    next_orthogroup: str = ""  # the other one with the best match
    next_score: float = 0
    note: str = ""


def place(
    catalog: Catalog,
    names: Sequence[str],
    queries: Sequences,
    pairs: Pairs,
    only_biased: NDArray[np.int32],
) -> list[Placement]:
    """`pairs` are sorted by query, the best first. `only_biased` lists queries by id."""
    release, biased = catalog.release, set(only_biased.tolist())
    borders = pairs["first"].searchsorted(np.append(queries.ids, queries.ids[-1] + 1))
    rows: list[dict[str, Any]] = []
    placed, best_proteins = [], []
    for k, name in enumerate(names):
        own, length = pairs[borders[k] : borders[k + 1]], len(queries[k])
        homologs = int(release.copy_counts[own["second"][own["kept"]]].sum())
        rows.append(row := {"query": name, "length": length, "homologs": homologs})
        notes = []
        if queries.ids[k] in biased:
            notes.append("It matches only in composition, and the project leaves such pairs out.")
        elif not homologs:
            least = f"No protein reaches the least score, {release.settings.rule.min_score:g}."
            notes.append(why_no_homolog(release, queries[k], own) or least)
        if len(hits := _telling_hits(release, own)):
            protein, evidence = _evidence(catalog, hits, length)
            row |= evidence
            placed.append(row)
            best_proteins.append(protein)
            if not homologs and catalog.groups:
                notes.append("It is placed by matches that pass only the first pass.")
            if not catalog.orthogroups:
                notes.append("The release has no orthogroups. `allkin orthologs` finds them.")
        elif homologs:
            notes.append("Its homologs are all biased: they match only in composition.")
        row["note"] = " ".join(notes)

    proteins = records(catalog.protein_columns(best_proteins))
    named = proteins
    if groups := catalog.pan_genome:
        numbers, places = np.unique(groups.number_of[best_proteins], return_inverse=True)
        consensus = records(groups.columns(numbers))
        named = [consensus[k] for k in places.tolist()]
    for row, best, group in zip(placed, proteins, named, strict=True):
        row |= {"best_genome": best["genome"], "best_protein": best["protein"]}
        row |= {"gene": group["gene"], "description": group["description"]}
    return [Placement(**row) for row in rows]


def _evidence(catalog: Catalog, hits: Pairs, length: int) -> tuple[int, dict[str, Any]]:
    """The protein that places a query, and the fields that follow from it."""
    proteins, best = hits["second"], hits[_best_hit(catalog.families, hits)]
    evidence: dict[str, Any] = {
        "score": float(best["score"]),
        "identity": float(best["identities"] / best["columns"]),
        "coverage": float((best["end1"] - best["start1"] + 1) / length),
    }
    for groups in catalog.groups:
        number = int(groups.number_of[best["second"]])
        inside = groups.number_of[proteins] == number
        evidence |= {
            groups.kind: groups.name(number),
            f"{groups.kind}_homologs": int((inside & hits["kept"]).sum()),
            f"{groups.kind}_proteins": int(groups.sizes[number]),
        }
        if groups is catalog.orthogroups and not inside.all():
            rival = hits[inside.argmin()]
            evidence["next_orthogroup"] = groups.name(int(groups.number_of[rival["second"]]))
            evidence["next_score"] = float(rival["score"])
    return int(best["second"]), evidence


def _telling_hits(release: Release, pairs: Pairs) -> Pairs:
    """Those that make a run's families: unbiased, but kept or not. `second` is a protein."""
    pairs = take(pairs, ~pairs["biased"])
    positions, proteins = release.proteins_by_sequence.join(pairs["second"])
    hits = pairs.take(positions)
    hits["second"] = proteins
    return hits.take(np.lexsort((release.protein_ranks[proteins], -hits["score"])))


def _best_hit(families: ProteinGroups | None, hits: Pairs) -> int:
    """A hit counts for less if the query matches little of its family, as MCL would have it."""
    if families is None:
        return 0
    numbers, places, matched = np.unique(
        families.number_of[hits["second"]], return_inverse=True, return_counts=True
    )
    shares = matched / families.sizes[numbers]
    return int((hits["score"] * shares[places] ** SHARE_EXPONENT).argmax())


def why_no_homolog(release: Release, residues: NDArray, pairs: Pairs) -> str:
    """Empty if nothing came near. `pairs` passed only the first pass, the best first."""
    rule, length = release.settings.rule, len(residues)
    if length < rule.min_span:
        return (
            f"It has {counted(length, 'residue')}, and a homolog must align over "
            f"{rule.min_span} or more."
        )
    if 2 * np.count_nonzero(residues == UNKNOWN) > length:
        return "Most of its letters are X or no amino acids, and those score nothing."
    if not len(pairs):
        return ""
    best = pairs[0]
    name = qualified_name(release, int(release.copies(best["second"])[0]))
    if best["score"] < rule.min_score:
        return f"Its best match, {name}, scores {best['score']:.1f}, under {rule.min_score:g}."
    span = min(best["end1"] - best["start1"], best["end2"] - best["start2"]) + 1
    return f"Its best match, {name}, spans {span} residues, which is too few for the pair rule."
