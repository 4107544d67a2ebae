"""From a coarse pass's two sweeps to the region that holds the good paths."""

from typing import Any

import numpy as np

from allkin.align.coarse_pass import CHUNK, LANES, CoarsePass, strips_of
from allkin.align.region import BAND, MAX_PIECES_PER_BAND, Region, add_piece
from allkin.align.strips import TILE, width_of
from allkin.core.jit import helper
from allkin.core.simd import (
    lanes_above,
    leading_zeros,
    load,
    pointer,
    reverse,
    splat,
    store,
    trailing_zeros,
    where_above,
)

PAD = 1  # further diagonals on each side of a marked one
SPACE = 8  # marked diagonals this close are joined


@helper
def _mark_columns(forward: Any, backward: Any, width: int, least: int, marks: Any) -> None:
    """Set bit k of `marks[tile]` if a path that scores `least` crosses the border at phase k."""
    bar = splat(np.int16(least - 1), LANES)
    for chunk in range(0, width, CHUNK):
        bits = splat(np.int16(0), LANES)
        for phase in range(TILE):
            at = chunk + phase * LANES
            through = load(forward, at, LANES) + reverse(load(backward, width - LANES - at, LANES))
            bits = where_above(through, bar, bits + splat(np.int16(1 << phase), LANES), bits)
        store(marks, chunk // TILE, bits)


@helper
def _find_runs(upper: Any, lower: Any, tiles: int, stride: int, space: int, runs: Any) -> int:
    """List the first and last diagonal of each run that is marked on either of two borders.

    A diagonal goes by its column on the upper border. Runs are more than `space` apart.
    """
    count, none = 0, splat(np.int16(0), LANES)
    for start in range(-stride, tiles, LANES):
        marked = lanes_above(load(upper, start, LANES) + load(lower, start + stride, LANES), none)
        while marked:
            tile = start + trailing_zeros(marked)
            marked &= marked - 1
            bits = np.int64(upper[tile] | lower[tile + stride])
            first = tile * TILE + trailing_zeros(bits)
            if count == 0 or (first > runs[2 * count - 1] + space and count < MAX_PIECES_PER_BAND):
                runs[2 * count] = first
                count += 1
            runs[2 * count - 1] = tile * TILE + 63 - leading_zeros(bits)
    return count


@helper
def outline(coarse: CoarsePass, region: Region, rows: int, columns: int, points: float) -> None:
    """Set the region to the diagonals on which a path that scores `points` crosses a border.

    Each goes on to the borders above and below.
    """
    least = max(int(points * coarse.scale), 1)
    (strips, stride), size = strips_of(rows, columns), width_of(columns, CHUNK)
    tiles, borders = (columns + TILE - 1) // TILE + 1, strips // stride
    # Where borders are few, a path strays further between them.
    pad, space = PAD + (stride - 1) * 2, SPACE * stride
    forward = pointer(coarse.borders, 0)
    backward = pointer(forward, coarse.borders.shape[1])
    # Each border's marks have zeros round them, as far as `_find_runs` reads.
    width = tiles + 2 * (stride + LANES)
    for at in range(2 * width):
        coarse.marks[at] = 0
    upper, lower = pointer(coarse.marks, stride), pointer(coarse.marks, width + stride)
    runs = pointer(coarse.runs, 0)
    region.size[0] = 0
    for border in range(borders + 1):
        upper, lower = lower, upper
        mirror = pointer(backward, (borders - border) * size)
        _mark_columns(pointer(forward, border * size), mirror, size, least, lower)
        store(lower, tiles, splat(np.int16(0), LANES))  # what lies beyond depends on the CPU
        if border == 0:
            continue
        count = _find_runs(upper, lower, tiles, stride, space + 2 * pad + BAND, runs)
        top = (border - 1) * stride * TILE
        for row in range(top, min(top + stride * TILE, rows), BAND):
            for run in range(count):
                low = max(runs[2 * run] + row - top + 1 - pad, 1)
                high = min(runs[2 * run + 1] + row - top + 1 + BAND + pad, columns + 1)
                add_piece(region, row // BAND, low, high)
