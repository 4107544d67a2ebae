"""Which files are merged. Each row is rewritten a few times at most, and few small files remain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

from allkin.store.contents import FULL_BYTES, StoredPart, StoredSegment
from allkin.store.segments import Segment, SequenceSet, write_merged
from allkin.store.writer import TableWriter, Writer

# While a change is open, so many segments are merged at a time, or fewer if they fill a file. Those
# under SMALL_BYTES stay among themselves, so that most pairs go to a worker and back only once.
FAN_IN, SMALL_BYTES = 64, 1 << 17
GROWTH = 2  # afterwards each file is this many times as large as all smaller ones together


def _run_to_merge(sizes: Sequence[int]) -> range:
    """Of files from the smallest or newest on, the first few that should be one."""
    stop = total = 0
    for count, size in enumerate(sizes, 1):
        if max(size, total) >= FULL_BYTES:
            break
        if size <= GROWTH * total:
            stop = count
        total += size
    return range(stop)


def final_group(sizes: Sequence[int]) -> list[int]:
    """The positions of the segments to merge next, or none."""
    order = sorted(range(len(sizes)), key=sizes.__getitem__)
    return [order[k] for k in _run_to_merge([sizes[k] for k in order])]


def interim_group(sizes: Sequence[int], marks: Sequence[int], patience: int = 1) -> list[int]:
    """Likewise while more are to come. Segments on either side of a mark stay apart."""
    tiers: dict[tuple[int, bool], list[int]] = defaultdict(list)
    for position, (size, mark) in enumerate(zip(sizes, marks, strict=True)):
        if size < FULL_BYTES:
            tier = tiers[mark, size >= SMALL_BYTES]
            tier.append(position)
            large = sum(sizes[k] for k in tier) >= patience * FULL_BYTES
            if len(tier) == patience * FAN_IN or large:
                return tier[: max(len(tier) // patience, 2)]
    return []


def merge_stored(
    writer: Writer, stored: Sequence[StoredSegment], kept: SequenceSet | None = None
) -> StoredSegment:
    segments = [Segment(writer.open(each.file), each.releases) for each in stored]
    file = writer.write_with("pairs", lambda arrays: write_merged(arrays, segments, kept))
    releases = [release for each in stored for release in each.releases]
    return StoredSegment(file, Segment(writer.open(file)).rows, (min(releases), max(releases)))


def merged_segments(writer: Writer, segments: Sequence[StoredSegment]) -> list[StoredSegment]:
    segments = list(segments)
    while group := final_group([segment.file.size for segment in segments]):
        merged = merge_stored(writer, [segments[k] for k in group])
        segments = [*(each for k, each in enumerate(segments) if k not in group), merged]
    return segments


def merged_parts(writer: Writer, parts: Sequence[StoredPart]) -> list[StoredPart]:
    """Only neighbours can be merged, since a row's place is its id."""
    count = len(_run_to_merge([part.file.size for part in reversed(parts)]))
    if not count:
        return list(parts)
    with closing(TableWriter(writer, {})) as tables:
        tables.copy(parts[-count:])
        return [*parts[:-count], *tables.finish()]
