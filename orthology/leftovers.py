"""A second look for the proteins that are alone in their family.

They are searched at a lower threshold against the families that lack a genome. A weak match means
more here than in the main search, since it must cover both proteins and fill a gap in the family.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule, SeedOptions
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences
from allkin.core.arrays import concatenate, runs_up_to, take
from allkin.families.membership import Membership
from allkin.orthology.links import LEAST_COVERAGE, LINK, best_links, links_of
from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner
from allkin.store.release import Release

FIRST_PASS_SCORE, LEAST_SCORE, LENIENCY = 90.0, 110.0, 5
MEMBERS = 4  # of each family are searched, at most
# The search is this share of all against all, in matrix cells, or at least so many.
SHARE, LEAST_CELLS = 0.03, 10**12
TASK_RESIDUES = 1 << 22

_QUERY, _TARGET = 1, 2


class SecondLook(NamedTuple):
    roles: NDArray[np.uint8]  # by sequence: whether it was a query, and whether a target
    matches: NDArray[np.void]  # LINK rows from a query to a target, in order


def second_look(
    release: Release,
    families: Membership,
    family_of: NDArray[np.int32],
    linked: NDArray[np.integer],
    earlier: SecondLook | None,
    runner: Runner,
) -> SecondLook:
    """The `linked` families need none. What the `earlier` one compared is not compared again."""
    roles = _roles(release, families, family_of, linked)
    done, known = np.zeros_like(roles), np.empty(0, LINK)
    if earlier:
        done[: len(earlier.roles)], known = earlier.roles, earlier.matches
    old_queries, old_targets = (roles & done & role > 0 for role in (_QUERY, _TARGET))
    queries, targets = roles & _QUERY > 0, roles & _TARGET > 0
    aligner = Shared(Call(lenient_aligner, Shared(release.scoring)))

    def calls(queries: NDArray[np.bool_], targets: NDArray[np.bool_]) -> Iterator[Call]:
        for some in _batches(release, queries):
            for others in _batches(release, targets):
                cost = len(some.residues) * len(others.residues)
                yield Call(search_leftovers, aligner, some, others, cost=cost)

    found = [take(known, old_queries[known["sequence"]] & old_targets[known["partner"]])]
    found += runner.map(calls(queries & ~old_queries, targets))
    found += runner.map(calls(old_queries, targets & ~old_targets))
    matches = concatenate(found, LINK)
    keys = matches["sequence"].astype(np.int64) << 32 | matches["partner"]
    return SecondLook(roles, matches.take(np.unique(keys, return_index=True)[1]))


def _roles(
    release: Release,
    families: Membership,
    family_of: NDArray[np.int32],
    linked: NDArray[np.integer],
) -> NDArray[np.uint8]:
    """Targets are taken first from the families that are in the most genomes."""
    genome_counts, lengths = families.genome_counts[family_of], release.lengths
    wanting = (family_of > 0) & (genome_counts < len(release.genomes))
    queries = wanting & (np.bincount(family_of)[family_of] == 1) & ~np.isin(family_of, linked)
    roles = queries.astype(np.uint8) * _QUERY

    targets = np.flatnonzero(wanting)
    targets = targets[np.lexsort((-release.copy_counts[targets], family_of[targets]))]
    turns = np.arange(len(targets)) - family_of[targets].searchsorted(family_of[targets])
    worth = (genome_counts[targets] / (turns + 1))[turns < MEMBERS]
    targets = targets[turns < MEMBERS][(-worth).argsort(kind="stable")]
    cells = max(SHARE * float(lengths[family_of > 0].sum()) ** 2 / 2, LEAST_CELLS)
    if queries.any():
        roles[targets[lengths[targets].cumsum() <= cells / lengths[queries].sum()]] |= _TARGET
    return roles


def _batches(release: Release, wanted: NDArray[np.bool_]) -> Iterator[Sequences]:
    ids = np.flatnonzero(wanted)
    return (
        release.sequences_of(ids[run]) for run in runs_up_to(release.lengths[ids], TASK_RESIDUES)
    )


@task_function
def lenient_aligner(scoring: Scoring) -> Aligner:
    return Aligner(scoring, PairRule(first_pass_score=FIRST_PASS_SCORE), exact=False)


@task_function
def search_leftovers(aligner: Aligner, queries: Sequences, targets: Sequences) -> NDArray[np.void]:
    """The LINK rows from a query to a target."""
    pairs = aligner.search(queries, targets, SeedOptions(LENIENCY)).pairs
    pairs = take(pairs, (pairs["score"] >= LEAST_SCORE) & ~pairs["biased"])
    lengths = np.zeros(max(queries.ids.max(), targets.ids.max()) + 1, np.int64)
    lengths[queries.ids], lengths[targets.ids] = queries.lengths, targets.lengths
    links = links_of(take(pairs, pairs["first"] != pairs["second"]), lengths)
    wanted = np.isin(links["sequence"], queries.ids) & np.isin(links["partner"], targets.ids)
    return take(links, wanted & (links["coverage"] >= LEAST_COVERAGE))


def weak_links(
    matches: NDArray[np.void], families: Membership, family_of: NDArray[np.int32]
) -> NDArray[np.void]:
    """Each query's best match, if the two families share no genome and no other query of its
    genome matches that family better.
    """
    links = best_links(matches, family_of)
    links = links.take((-links["score"]).argsort(kind="stable"))
    wanted = np.zeros(len(links), bool)
    taken: dict[int, set[int]] = {}  # the genomes of each family, and of those linked to it
    ends = family_of[links["sequence"]].tolist(), family_of[links["partner"]].tolist()
    for place, pair in enumerate(zip(*ends, strict=True)):
        own, other = (
            taken.setdefault(family, set(families.genome_of[families.members(family)].tolist()))
            for family in pair
        )
        if own.isdisjoint(other):
            wanted[place] = True
            other |= own
            taken[pair[0]] = other
    return take(links, wanted)
