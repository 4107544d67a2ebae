"""The layout in which the glance and the sketch sweep a pair's matrix.

The rows are cut into strips of 8. Gaps are allowed only on the borders between strips, so inside a
strip a score just runs down its diagonal.

The columns are cut into tiles of 8, and a chunk is one register's worth of tiles. A chunk's row is
one wide vector of 8 registers, or phases: lane t of phase k is column `8 * t + k`. A step along the
diagonals then renames seven registers and shifts one. Column 0, and all past the sequences' ends,
is X.
"""

from typing import Any

from allkin.align.jit import helper
from allkin.align.scoring import LETTERS
from allkin.align.sequences import UNKNOWN
from allkin.align.simd import join, load, maximum, native_lanes, pointer, split, store, window

TILE = 8
FORWARD, BACKWARD = 0, 1


@helper
def width_of(columns: int, chunk: int) -> int:
    """The columns of a border, with room for a path that ends mid-strip to reach one."""
    return (columns + TILE - 1) // chunk * chunk + chunk


@helper
def fill_profile(profile: Any, matrix: Any, direction: int, b: Any) -> None:
    """Set `profile[chunk, letter, phase, lane]`.

    Backward column c holds the residue that follows forward column -1 - c.
    """
    lanes = native_lanes(profile)
    size, residues = TILE * lanes, pointer(b, -1)
    width = width_of(len(b), size)
    for chunk in range(0, width, size):
        for phase in range(TILE):
            for lane in range(lanes):
                column = chunk + lane * TILE + phase
                column = column if direction == FORWARD else width - column
                residue = residues[column] if 0 < column <= len(b) else UNKNOWN
                gains = pointer(matrix, residue * LETTERS)
                cells = pointer(profile, chunk * LETTERS + phase * lanes + lane)
                for letter in range(LETTERS):
                    cells[letter * size] = gains[letter]


@helper
def fill_letters(letters: Any, rows: int, chunk: int, direction: int, a: Any) -> None:
    """Set each row's entry to where its letter starts in a chunk of the profile."""
    residues = pointer(a, 0)
    for row in range(rows):
        at = row if direction == FORWARD else rows - 1 - row
        letters[at] = (residues[row] if row < len(a) else UNKNOWN) * chunk


@helper
def step_down(scores: Any, carry: Any) -> Any:
    """Move one row down the diagonals. `carry` passes phase 7 from one chunk to the next."""
    lanes = native_lanes(carry)
    phases = split(scores, lanes)
    entering = window(load(carry, 0, lanes), phases[7], -1)
    store(carry, 0, phases[7])
    return join((entering, *phases[:7]))


@helper
def best_of_tiles(phases: Any) -> Any:
    p0, p1, p2, p3, p4, p5, p6, p7 = phases
    low, high = maximum(maximum(p0, p1), maximum(p2, p3)), maximum(maximum(p4, p5), maximum(p6, p7))
    return maximum(low, high)


@helper
def in_every_phase(tiles: Any) -> Any:
    return join((tiles, tiles, tiles, tiles, tiles, tiles, tiles, tiles))
