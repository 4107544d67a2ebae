"""The kernels of Markov clustering (van Dongen, 2000), with the pruning of mcl's default scheme.

Column j of the flow matrix says where a walker from node j ends up. It is stored as the blocks
`starts[j]` to `stops[j] - 1`; block b holds rows `WIDTH * heads[b]` onward, in `values`. Neighbours
have close row numbers, so blocks are well filled, and dense families run at the speed of dense
vector code while sparse ones stay small.

A node may stand for several copies. Its row then holds the flow to all of them together.

Tile t is the WIDTH columns from `WIDTH * t` on. A column under construction is `sums`, a dense
array, and the list `touched` of its blocks in use.

Both kernels that write a matrix claim their room from the shared counter `used`. If it ends above
the matrix's capacity, the matrix is incomplete and `used` is the capacity that it needs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel
from allkin.core.simd import aligned_empty
from allkin.families.blocks import (
    WIDTH,
    at_least,
    claim,
    count_lanes,
    divide,
    first_lane,
    larger,
    largest,
    load,
    occupied,
    splat,
    square_root,
    store,
    total,
)
from allkin.families.graph import Floats, Integers, Rows, unite

# mcl's -P 10000, -S 1100, -R 1400 and -pct 90.
CUTOFF = 0.99999e-4
SELECTED = 1100
RECOVERED = 1400
RECOVERY_MASS = 0.9

# An inflated entry this far under its column's largest is too small to lift any other over CUTOFF.
NEGLIGIBLE = 1e-7
# The fraction of an inflation is rounded to this many binary digits.
INFLATION_DIGITS = 16


class Flow(NamedTuple):
    starts: Integers
    stops: Integers
    heads: NDArray[np.uint32]
    values: Floats
    used: Integers


class Column(NamedTuple):
    sums: Floats
    touched: NDArray[np.uint32]
    is_touched: NDArray[np.bool_]


class Work(NamedTuple):
    """One thread's room for a tile: WIDTH columns, and a last one that only lists heads."""

    sums: Floats
    touched: NDArray[np.uint32]
    is_touched: NDArray[np.bool_]
    sizes: Integers
    shares: Floats  # [head, column of the tile, row of the block], flat

    @classmethod
    def allocate(cls, height: int, columns: int = WIDTH) -> "Work":
        """Beginning a matrix needs only one column."""
        sums, shares = (aligned_empty(n * height, np.float32) for n in (columns + 1, columns))
        sums[:] = shares[:] = 0
        touched = np.zeros((columns + 1, height // WIDTH), np.uint32)
        sizes = np.zeros(columns, np.int64)
        return cls(sums.reshape(columns + 1, height), touched, touched > 0, sizes, shares)


@helper
def _touch(column: Column, size: int, head: int) -> int:
    if column.is_touched[head]:
        return size
    column.is_touched[head] = True
    column.touched[size] = head
    return size + 1


@helper
def _write(column: Column, size: int, flow: Flow, node: int) -> None:
    """Move the column into the matrix, scaled to a sum of 1."""
    sums, mass, filled = column.sums, splat(0.0), 0
    for index in range(size):
        head = column.touched[index]
        column.is_touched[head] = False
        column.touched[filled] = head
        mass = mass + load(sums, head)
        filled += occupied(load(sums, head)) != 0
    start, mass = claim(flow.used, filled), splat(total(mass))
    flow.starts[node], flow.stops[node] = start, start + filled
    for index in range(filled):
        head = column.touched[index]
        if start + filled <= len(flow.heads):
            flow.heads[start + index] = head
            store(flow.values, start + index, divide(load(sums, head), mass))
        store(sums, head, splat(0.0))


@helper
def _column(work: Work, lane: int) -> Column:
    """For helpers only: a kernel would release references that were never counted."""
    return Column(work.sums[lane], work.touched[lane], work.is_touched[lane])


@helper
def _gather(flow: Flow, tile: int, work: Work) -> int:
    """Copy the tile into `shares`. Return the number of its heads, which are listed."""
    listed, size = _column(work, WIDTH), 0
    for lane in range(WIDTH):
        node = WIDTH * tile + lane
        for block in range(flow.starts[node], flow.stops[node]):
            size = _touch(listed, size, flow.heads[block])
            store(work.shares, WIDTH * flow.heads[block] + lane, load(flow.values, block))
    return size


@helper
def _expand(flow: Flow, tile: int, work: Work) -> None:
    """Compute the tile's columns of the matrix's square, and their `sizes`.

    Neighbours flow through the same nodes, so the columns that one of them needs are still in the
    cache for the others.
    """
    heads, values, listed = flow.heads, flow.values, _column(work, WIDTH)
    for index in range(_gather(flow, tile, work)):
        first = WIDTH * listed.touched[index]
        listed.is_touched[listed.touched[index]] = False
        for lane in range(WIDTH):
            steps = occupied(load(work.shares, first + lane))
            if not steps:
                continue
            column, size = _column(work, lane), work.sizes[lane]
            while steps:
                row = first_lane(steps)
                steps &= steps - 1
                share = splat(work.shares[WIDTH * (first + lane) + row])
                for onward in range(flow.starts[first + row], flow.stops[first + row]):
                    head = heads[np.uint64(onward)]
                    size = _touch(column, size, head)
                    store(column.sums, head, load(column.sums, head) + share * load(values, onward))
            work.sizes[lane] = size
            store(work.shares, first + lane, splat(0.0))


@helper
def _survivors(column: Column, size: int, bar: float) -> tuple[int, float]:
    """The number and the sum of the entries that reach the bar."""
    count, mass = 0, splat(0.0)
    for index in range(size):
        block = at_least(load(column.sums, column.touched[index]), splat(bar))
        count += count_lanes(occupied(block))
        mass = mass + block
    return count, total(mass)


@helper
def _bar_for(column: Column, size: int, wanted: int) -> float:
    """A bar that the `wanted` largest entries reach, with those that tie, found by bisection."""
    if _survivors(column, size, 0.0)[0] <= wanted:
        return 0.0
    low, high = 0.0, 1.0
    while high - low > 1e-9 * high:
        middle = (low + high) / 2
        count = _survivors(column, size, middle)[0]
        if count == wanted:
            return middle
        low, high = (middle, high) if count > wanted else (low, middle)
    return low


@kernel
def begin(
    graph: Rows, chosen: Any, loops: Floats, row_of: Any, copies: Floats, work: Work, flow: Flow
) -> None:
    """Fill the columns of the `chosen` rows of a graph. Each keeps its SELECTED largest entries."""
    column = Column(work.sums[0], work.touched[0], work.is_touched[0])
    for k in chosen:
        row = row_of[graph.nodes[k]]
        size = _touch(column, 0, row // WIDTH)
        column.sums[row] = loops[graph.nodes[k]] * copies[row]
        for edge in range(graph.offsets[k], graph.offsets[k + 1]):
            other = row_of[graph.neighbours[edge]]
            size = _touch(column, size, other // WIDTH)
            column.sums[other] = graph.weights[edge] * copies[other]
        if graph.offsets[k + 1] - graph.offsets[k] >= SELECTED:
            _select(column, size)
        _write(column, size, flow, row)


@helper
def _select(column: Column, size: int) -> None:
    mass = splat(_survivors(column, size, 0.0)[1])
    for head in column.touched[:size]:
        store(column.sums, head, divide(load(column.sums, head), mass))
    bar = splat(_bar_for(column, size, SELECTED))
    for head in column.touched[:size]:
        store(column.sums, head, at_least(load(column.sums, head), bar))


@helper
def _pruning_bar(column: Column, size: int) -> float:
    count, mass = _survivors(column, size, CUTOFF)
    if count < RECOVERED and mass < RECOVERY_MASS:
        return _bar_for(column, size, RECOVERED)
    if count <= SELECTED:
        return CUTOFF
    bar = _bar_for(column, size, SELECTED)
    if _survivors(column, size, bar)[1] < RECOVERY_MASS:
        return max(CUTOFF, _bar_for(column, size, RECOVERED))
    return bar


@helper
def _power(base: Any, exponent: int) -> Any:
    """Raise a block to a fixed-point exponent by products and roots, as `pow` varies by CPU."""
    result = base
    for _ in range(1, exponent >> INFLATION_DIGITS):
        result = result * base
    digit = 1 << INFLATION_DIGITS
    while exponent & (digit - 1):
        base, digit = square_root(base), digit >> 1
        if exponent & digit:
            result = result * base
    return result


@helper
def _inflate(column: Column, size: int, copies: Floats, exponent: int) -> float:
    """Prune and inflate the column. Return how far its entries were from being all equal."""
    sums, bar = column.sums, splat(_pruning_bar(column, size))
    peaks, squares, mass = splat(0.0), splat(0.0), splat(0.0)
    for index in range(size):
        head = column.touched[index]
        block = load(sums, head)
        shares = divide(at_least(block, bar), load(copies, head))
        peaks, squares = larger(peaks, shares), squares + shares * block
        mass = mass + block
        store(sums, head, shares)
    peak = largest(peaks)
    for index in range(size):
        head = column.touched[index]
        if occupied(load(sums, head)):
            inflated = _power(divide(load(sums, head), splat(peak)), exponent)
            store(sums, head, at_least(inflated * load(copies, head), splat(NEGLIGIBLE)))
    return 1 - total(squares) / (peak * total(mass))


@helper
def _finish(tile: int, work: Work, copies: Floats, exponent: int, result: Flow) -> float:
    chaos = 0.0
    for lane in range(WIDTH):
        column, size = _column(work, lane), work.sizes[lane]
        if size:
            chaos = max(chaos, _inflate(column, size, copies, exponent))
            _write(column, size, result, WIDTH * tile + lane)
            work.sizes[lane] = 0
    return chaos


@kernel
def advance(
    flow: Flow,
    tiles: Integers,
    claimed: Integers,
    copies: Floats,
    exponent: int,
    work: Work,
    result: Flow,
    chaos: Floats,
) -> None:
    """One round for the `tiles`, which threads share out through the counter `claimed`."""
    while True:
        index = claim(claimed, 1)
        if index >= len(tiles):
            return
        _expand(flow, tiles[index], work)
        chaos[index] = _finish(tiles[index], work, copies, exponent, result)


@kernel
def read_clusters(flow: Flow, nodes: Integers, copies: Floats, parents: Integers) -> None:
    """Unite each of the converged columns `nodes` with its cluster, in the forest `parents`.

    The entries of such a column are either about equal to its largest or about zero. A node that
    flows to itself is an attractor and joins all that it flows to. Any other node joins one, so
    that a node midway between two clusters does not fuse them.
    """
    for node in nodes:
        peak, target, own = 0.0, node, 0.0
        entries = range(WIDTH * flow.starts[node], WIDTH * flow.stops[node])
        for entry in entries:
            row = WIDTH * flow.heads[entry // WIDTH] + entry % WIDTH
            share = flow.values[entry] / copies[row]
            if share > peak or (share == peak and row < target):
                peak, target = share, row
            if row == node:
                own = share
        unite(parents, node, target)
        if own >= peak / 2:
            for entry in entries:
                row = WIDTH * flow.heads[entry // WIDTH] + entry % WIDTH
                if flow.values[entry] / copies[row] >= peak / 2:
                    unite(parents, node, row)
