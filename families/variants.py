"""Groups of nearly identical sequences, for each of which one exemplar stands in the graph.

Among strains most pairs are between variants of the same two genes. Where those among exemplars
are few, they are stored with the groups, and the next change reads no other old pair.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.core.arrays import concatenate, take
from allkin.families.graph import Integers, point_to_roots, unite_ends
from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner, ThreadRunner
from allkin.store.derived import AnyDerived, Derived
from allkin.store.pages import ArrayFile
from allkin.store.pair_tasks import tasks_of
from allkin.store.pairs import StoredPairs
from allkin.store.release import Release
from allkin.store.segments import Pairs, Segment, build_segment, dtype_of, read_segment

NAME = "variants"
# Two sequences of one length are variants if they score this share of the higher self score.
LEAST_SCORE_SHARE = 0.9
LEAST_GROUP = 4  # sequences; in a smaller group each stands for itself
MOST_SEGMENTS, MOST_SEGMENT_PAIRS = 16, 1 << 22
_BYTES_PER_PAIR = 250  # while a segment is built

Bytes = NDArray[np.uint8]

_COLUMNS = ("first", "second", "score", "biased")
_ENDS = dtype_of(_COLUMNS[:2])


@dataclass(frozen=True, eq=False)
class Variants:
    exemplars: NDArray[np.int32]  # by sequence
    pairs: StoredPairs  # all among live exemplars, and perhaps others
    pair_count: int

    @classmethod
    def of(cls, release: Release) -> Variants:
        if release.has(NAME):
            stored = release.derived(NAME)
        else:
            with ThreadRunner(1) as runner:
                stored = Derived({"exemplars": _exemplars(release, _groups(release, None, runner))})
        exemplars, segments = stored.read("exemplars"), _segments(stored)
        if not segments:
            return cls(exemplars, release.pairs, release.pair_count)
        pairs = _as_pairs(segments)
        return cls(exemplars, pairs, sum(ArrayFile(each.data).facts["rows"] for each in segments))


def derive(
    release: Release, settings: dict[str, Any], *, runner: Runner, memory: int, scratch: Path
) -> Derived:
    earlier = release.earlier(NAME)
    groups = _groups(release, earlier, runner)
    exemplars = _exemplars(release, groups)
    wanted = _are_live_exemplars(release, exemplars)
    few = 2 * np.count_nonzero(wanted) < np.count_nonzero(release.copy_counts)
    room = min(MOST_SEGMENT_PAIRS, memory // _BYTES_PER_PAIR)
    segments = _segments_among(wanted, release, earlier, room) if few else []
    named = {f"segment{number}": segment for number, segment in enumerate(segments)}
    return Derived({"groups": groups, "exemplars": exemplars, **named})


def _segments(stored: AnyDerived) -> list[Bytes]:
    names = (f"segment{number}" for number in range(MOST_SEGMENTS))
    return [stored.read(name) for name in names if name in stored]


def _as_pairs(segments: list[Bytes]) -> StoredPairs:
    return StoredPairs([Segment(ArrayFile(each.data)) for each in segments])


def _groups(release: Release, earlier: Release | None, runner: Runner) -> NDArray[np.int32]:
    """For each sequence, the lowest one that a chain of live variants joins it to."""
    alive, groups = release.copy_counts > 0, np.arange(release.sequence_count)
    bars = np.where(alive, LEAST_SCORE_SHARE * release.self_scores, np.inf)
    if earlier:
        before = earlier.derived(NAME).read("groups")
        groups[: len(before)] = before
        bereft = np.flatnonzero(np.isin(groups, groups[~alive]))
        groups[bereft] = bereft
        bereft = bereft[alive[bereft]]
        for pairs in earlier.select_pairs(bereft, bereft, _COLUMNS):
            unite_ends(groups, _of_variants(pairs, release.lengths, bars))
    shared = Shared(release.lengths), Shared(bars)
    tasks = tasks_of(release.pairs_since(earlier), _COLUMNS, runner)
    for ends in runner.map(Call(join_variants, x, *shared, cost=size) for x, size in tasks):
        unite_ends(groups, ends)
    point_to_roots(groups)
    return groups.astype(np.int32)


def _of_variants(pairs: Pairs, lengths: Integers, bars: NDArray[np.float64]) -> NDArray[np.void]:
    pairs = take(pairs, lengths.take(pairs["first"]) == lengths.take(pairs["second"]))
    close = pairs["score"] >= np.maximum(bars[pairs["first"]], bars[pairs["second"]])
    return take(pairs, close & ~pairs["biased"])[["first", "second"]].astype(_ENDS)


@task_function
def join_variants(
    pieces: list[bytes], lengths: Integers, bars: NDArray[np.float64]
) -> NDArray[np.void]:
    """As few pairs of ends as make the same groups."""
    parents = np.arange(len(lengths))
    for piece in pieces:
        unite_ends(parents, _of_variants(read_segment(piece, _COLUMNS), lengths, bars))
    joined = np.flatnonzero(parents != np.arange(len(lengths)))
    ends = np.empty(len(joined), _ENDS)
    ends["first"], ends["second"] = joined, parents[joined]
    return ends


def _exemplars(release: Release, groups: NDArray[np.int32]) -> NDArray[np.int32]:
    """A group's has the lowest digest. So it does not depend on the order of the genomes, and when
    groups grow or join, it is a new sequence or was an exemplar before.
    """
    exemplars = np.arange(len(groups), dtype=np.int32)
    members = np.flatnonzero(np.bincount(groups)[groups] >= LEAST_GROUP)
    digests = release.tables.read("sequences")["digest"][members].view(">u8")[::2]
    members = members[np.lexsort((digests, groups[members]))]
    exemplars[members] = members[groups[members].searchsorted(groups[members])]
    return exemplars


def _are_live_exemplars(release: Release, exemplars: NDArray[np.int32]) -> NDArray[np.bool_]:
    return (exemplars == np.arange(len(exemplars))) & (release.copy_counts > 0)


def _segments_among(
    wanted: NDArray[np.bool_], release: Release, earlier: Release | None, room: int
) -> list[Bytes]:
    """The earlier ones stay as they are, unless a genome has left. Then an old sequence can become
    an exemplar, and the pairs of the dead must go, which compaction would not erase here.
    """
    ids = np.flatnonzero(wanted)
    if not (earlier and (segments := _segments(stored := earlier.derived(NAME)))):
        return _built(release.select_pairs(ids, ids), wanted, room)
    new = release.scan_new_pairs(earlier)
    only_grew = set(earlier.manifest.genomes) <= set(release.manifest.genomes)
    if len(segments) < MOST_SEGMENTS and only_grew:
        added = _built(new, wanted, room)
        return added and segments + added
    known = _are_live_exemplars(earlier, stored.read("exemplars"))
    promoted = np.flatnonzero(wanted[: len(known)] & ~known)
    old = (_among(pairs, known) for pairs in _as_pairs(segments).scan())
    return _built(chain(old, earlier.select_pairs(promoted, ids), new), wanted, room)


def _among(pairs: Pairs, wanted: NDArray[np.bool_]) -> Pairs:
    return take(pairs, wanted.take(pairs["first"]) & wanted.take(pairs["second"]))


def _built(chunks: Iterable[Pairs], wanted: NDArray[np.bool_], room: int) -> list[Bytes]:
    """One segment, or none if it would have more than `room` pairs."""
    held, count = [], 0
    for pairs in chunks:
        held.append(_among(pairs, wanted))
        if (count := count + len(held[-1])) > room:
            return []
    return [np.frombuffer(build_segment(concatenate(held, PAIR)), np.uint8)]
