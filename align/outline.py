"""From a coarse pass to the region that holds the good paths.

The borders are gone through backwards. A column's slack is by how much the best path through it
beats a bar. It follows from the stored scores alone, and only columns that have some are visited.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.coarse_pass import (
    DOWN,
    FURTHER,
    INSIDE,
    LEFT,
    NONE,
    RIGHT,
    SCALE,
    WORDS,
    Borders,
    CoarsePass,
    cross_strips,
    layout_of,
    less,
    level_place,
    stored,
    sweep,
)
from allkin.align.region import MAX_PIECES_PER_BAND
from allkin.align.strips import (
    CHUNK,
    LANES,
    TILE,
    chunks_of,
    fill_profile,
    strips_of,
)
from allkin.core.jit import helper, inlined, kernel
from allkin.core.simd import (
    add_saturating,
    aligned_empty,
    convert,
    greatest,
    lanes_above,
    leading_zeros,
    load,
    maximum,
    minimum,
    part,
    pointer,
    reverse,
    running_maximum,
    splat,
    spread_last,
    store,
    subtract_saturating,
    trailing_zeros,
    where_above,
    window,
)

IDENTICAL_RESIDUE = 4.6  # the mean score of a residue against itself at PAM 224


class Margins(NamedTuple):
    """In points."""

    least: float  # a pair that scores less gets no outline
    floor: float  # paths that score less are left out, unless the best one does
    margin: float  # an outline holds the paths that are this close to the best,
    # and more where the pair is strong yet far from identical: its best path at its own distance
    # then strays further.
    growth: float  # for each point
    most_growth: float
    identical: float  # further points for identical sequences, where they cost few cells


class Outliner(NamedTuple):
    """Working memory. Its tiles are counted by the diagonal, and not from a border's start."""

    coarse: CoarsePass
    slacks: NDArray[np.int16]  # [phase, tile]: below 1 for none
    marks: NDArray[np.int16]  # [border % 4, tile]: bit k is set if phase k has slack
    # [tile of the border]: what a gap that leads to it adds to a score to give a slack
    entering: NDArray[np.int16]
    falling: NDArray[np.int16]  # the same for the tile on all later borders

    @classmethod
    def allocate(cls, rows: int, columns: int) -> Outliner:
        width = (chunks_of(columns) + 2) * LANES
        diagonals = width + strips_of(rows)
        return cls(
            CoarsePass.allocate(rows, columns),
            aligned_empty(TILE * diagonals, np.int16),
            aligned_empty(4 * diagonals, np.int16),
            aligned_empty(width, np.int16),
            aligned_empty(width, np.int16),
        )


@helper
def _pitch(layout: Borders) -> int:
    return layout.tiles + layout.strips + 2 * WORDS


@helper
def _marks_of(work: Outliner, layout: Borders, border: int) -> Any:
    return pointer(work.marks, (border & 3) * _pitch(layout) + 1)


@inlined
def _mark_border(work: Outliner, layout: Borders, border: int, bar: int) -> tuple[bool, int]:
    """Go from the slacks of paths that leave a border to those of paths that arrive at it.

    Returns whether there are any, and the greatest of `falling`.
    """
    coarse, pitch, first = work.coarse, _pitch(layout), layout.strips - border
    columns, best, levels, _ = stored(coarse, layout, border)
    slacks, entering = pointer(work.slacks, first), pointer(work.entering, WORDS)
    marks = pointer(_marks_of(work, layout, border), first)
    later_marks = pointer(_marks_of(work, layout, border + 1), first)
    zero, none = splat(np.int16(0), WORDS), splat(np.int16(NONE), WORDS)
    lowest, highest = layout.tiles, -layout.tiles - WORDS  # of the vectors that paths leave from
    for tile in range(0, layout.tiles, WORDS):
        gain = none
        if lanes_above(load(later_marks, tile, WORDS), zero):
            lowest, highest = min(lowest, tile), tile
            at = level_place(tile)
            level, slack = convert(load(columns, at, WORDS), np.int16), zero
            for phase in range(TILE):
                score = convert(load(columns, at - CHUNK + phase * LANES, WORDS), np.int16)
                leaving = load(slacks, phase * pitch + tile, WORDS)
                slack = maximum(slack, leaving - maximum(score - level, zero))
            gain = where_above(slack, zero, slack - load(levels, tile, WORDS), none)
        store(entering, tile, gain)

    marks[-1] = 0
    drop = coarse.lowered[border + 1] - coarse.lowered[border]
    ending = splat(np.int16(max(1 + coarse.lowered[border] - bar, NONE)), WORDS)
    ramp, later, across, most, found = load(coarse.ramp, 0, WORDS), none, none, none, False
    far_costs = reverse(ramp) + splat(np.int16(RIGHT), WORDS)
    for tile in range((layout.tiles - 1) & -WORDS, -1, -WORDS):
        own, fall = load(entering, tile, WORDS), less(load(work.falling, tile, WORDS), drop)
        gaps, near = across, maximum(less(fall, DOWN), ending)
        if lowest - WORDS <= tile <= highest + WORDS:
            gaps = maximum(running_maximum(reverse(window(own, later, 1)) + ramp), across)
            previous = window(load(entering, tile - WORDS, WORDS), own, -1)
            near = maximum(near, maximum(less(own, INSIDE), less(previous, LEFT)))
            across, gaps = spread_last(gaps), reverse(gaps)
        across, later = less(across, WORDS * FURTHER), own
        far = subtract_saturating(gaps, far_costs)
        slack = add_saturating(maximum(near, far), load(best, tile, WORDS))
        fall = maximum(less(fall, FURTHER), own)
        store(work.falling, tile, fall)
        most, bits = maximum(most, fall), zero
        if lanes_above(maximum(slack, load(later_marks, tile, WORDS)), zero):
            at = level_place(tile)
            level, top = (
                convert(load(columns, at, WORDS), np.int16),
                load(columns, at - LANES, WORDS),
            )
            for phase in range(TILE - 1):
                top = maximum(top, load(columns, at - CHUNK + phase * LANES, WORDS))
            slack = maximum(slack, zero) - convert(top, np.int16)
            for phase in range(TILE):
                score = convert(load(columns, at - CHUNK + phase * LANES, WORDS), np.int16)
                leaving = load(slacks, phase * pitch + tile, WORDS)
                arriving = maximum(leaving + minimum(score - level, zero), slack + score)
                store(slacks, phase * pitch + tile, maximum(arriving, zero))
                bits = where_above(arriving, zero, bits + splat(np.int16(1 << phase), WORDS), bits)
            found |= lanes_above(bits, zero) != 0
        store(marks, tile, bits)
    return found, greatest(most)


@inlined
def _add_strip(work: Outliner, layout: Borders, border: int, runs: Any, count: int) -> int:
    """List the runs of the strip that ends at a border, after `count` others, and count all.

    They hold the diagonals that are marked for it, or for a strip beside it.
    """
    first, none = layout.strips - border, splat(np.int16(0), WORDS)
    earlier = pointer(_marks_of(work, layout, border - 1), first)
    own = pointer(_marks_of(work, layout, border), first)
    later = pointer(_marks_of(work, layout, border + 1), first)
    joined, limit, following = pointer(work.entering, WORDS), count + MAX_PIECES_PER_BAND, -1
    for start in range(0, layout.tiles, WORDS):
        bits = load(earlier, start, WORDS) | load(own, start, WORDS) | load(later, start, WORDS)
        marked = lanes_above(bits, none) & (1 << min(layout.tiles - start, WORDS)) - 1
        store(joined, start, bits)
        while marked:
            tile, rest = start + trailing_zeros(marked), marked + (marked & -marked)
            if tile != following and count < limit:
                run, count = runs[count], count + 1
                run.strip, run.low = border - 1, tile * TILE + trailing_zeros(joined[tile]) - TILE
            following, marked = start + trailing_zeros(rest), marked & rest
            highest = 63 - leading_zeros(np.int64(joined[following - 1]))
            runs[count - 1].high = (following - 2) * TILE + highest
    return count


@helper
def outline(work: Outliner, layout: Borders, a: Any, bar: int, runs: Any) -> int:
    """After a sweep, list the runs that hold all paths that score `bar`, and count them."""
    coarse, pitch, zero = work.coarse, _pitch(layout), splat(np.int16(0), WORDS)
    for at in range(0, TILE * pitch, WORDS):
        store(work.slacks, at, zero)
    for at in range(0, 4 * pitch, WORDS):
        store(work.marks, at, zero)
    store(work.entering, 0, splat(np.int16(NONE), WORDS))
    for tile in range(0, layout.tiles, WORDS):
        store(work.falling, tile, splat(np.int16(NONE), WORDS))
    last, tops = layout.strips, pointer(coarse.tops, 0)
    while last and tops[last] < bar:
        last -= 1
    for border in range(1, last + 1):  # from here on, the best score up to each border
        tops[border] = max(tops[border], tops[border - 1])

    count, resident, found = 0, layout.strips >> layout.block_bits, False
    for border in range(last, -1, -1):
        if border >> layout.block_bits != resident:
            resident = border >> layout.block_bits
            _restore_block(coarse, layout, a, resident << layout.block_bits, border)
        finished = border == 0
        if finished:
            marks = _marks_of(work, layout, 0)
            for at in range(-1, pitch - 1):
                marks[at] = 0
        else:
            found_later = found
            found, falling = _mark_border(work, layout, border, bar)
            top = tops[border - 1]
            reached = top >= bar or falling + top - coarse.lowered[border] > 0
            finished = not (found or found_later or reached)
        if border < layout.strips:
            count = _add_strip(work, layout, border + 1, runs, count)
        if finished:
            break
    return count


@helper
def _restore_block(coarse: CoarsePass, layout: Borders, a: Any, start: int, stop: int) -> None:
    """Sweep again, with `tops` as the best score up to each border."""
    cross_strips(coarse, layout, a, start, stop)
    for border in range(start + 1, stop + 1):
        coarse.tops[border] = max(coarse.tops[border], coarse.tops[border - 1])


@helper
def _near_identical(a: Any, b: Any, shift: int) -> bool:
    """Whether all of `a` matches `b` from `shift` on, but for few mismatches, no three of which
    are close enough for a gap to do better.
    """
    first, second = pointer(a, 0), pointer(b, shift)
    older = newer = -TILE
    mismatches = 0
    for at in range(len(a)):
        if first[at] != second[at]:
            if at - older < TILE:
                return False
            older, newer, mismatches = newer, at, mismatches + 1
    return 16 * mismatches < len(a)


@helper
def _one_diagonal(rows: int, shift: int, runs: Any) -> int:
    strips = strips_of(rows)
    for strip in range(strips):
        run = runs[strips - 1 - strip]
        run.strip, run.low, run.high = strip, strip * TILE + shift, strip * TILE + shift
    return strips


@kernel
def outline_pairs(
    work: Outliner,
    sequences: Any,
    listed: Any,
    matrices: Any,
    chosen: Any,
    margins: Margins,
    runs: Any,
) -> tuple[Any, Any]:
    """Outline each listed pair with its chosen matrix. Returns where its runs start, and its score.

    With matrix 0, near-identical sequences take no pass: their outline is one diagonal.
    """
    starts, scores = np.zeros(len(listed) + 1, np.int64), np.empty(len(listed))
    profiled = np.int64(-1), -1
    for k in range(len(listed)):
        a, b = part(*sequences, listed[k, 0]), part(*sequences, listed[k, 1])
        count, own, identical = 0, runs[starts[k] :], IDENTICAL_RESIDUE * len(a)
        for shift in (0, len(b) - len(a)):
            if count == 0 and chosen[k] == 0 and _near_identical(a, b, shift):
                count, scores[k] = _one_diagonal(len(a), shift, own), identical
        if count == 0:
            if profiled != (np.int64(listed[k, 1]), chosen[k]):
                profiled = np.int64(listed[k, 1]), chosen[k]
                fill_profile(work.coarse.profile, matrices[chosen[k]], b)
            layout = layout_of(len(a), len(b))
            scores[k] = score = sweep(work.coarse, layout, a) / SCALE
            if score >= margins.least:
                divergence = max(min(score, identical - score), 0.0)
                margin = margins.margin + min(margins.growth * divergence, margins.most_growth)
                margin += margins.identical * min(score / identical, 1.0) ** 2
                bar = max(score - margin, min(margins.floor, score))
                count = outline(work, layout, a, max(int(bar * SCALE), 1), own)
        starts[k + 1] = starts[k] + count
    return starts, scores
