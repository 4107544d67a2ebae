"""Drawing the region of a Matrix: clear it, add bands, close it."""

from allkin.align.jit import helper
from allkin.align.matrix import Matrix
from allkin.align.simd import pointer


@helper
def clear_region(matrix: Matrix, rows: int, columns: int) -> None:
    low, high = pointer(matrix.low, 0), pointer(matrix.high, 0)
    for row in range(1, rows + 1):
        low[row], high[row] = columns + 1, 0


@helper
def add_band(matrix: Matrix, top: int, bottom: int, left: int, right: int, rows: int) -> None:
    """Add rows `top` to `bottom - 1` of the diagonals (column less row) `left` to `right`."""
    low, high = pointer(matrix.low, 0), pointer(matrix.high, 0)
    for row in range(max(top, 1), min(bottom, rows + 1)):
        low[row] = min(low[row], row + left)
        high[row] = max(high[row], row + right + 1)


@helper
def add_path(matrix: Matrix, lane: int, rows: int) -> None:
    """Add the cells of a lane's traced path, with the corner of each gap."""
    path = matrix.segments[lane, : matrix.segment_counts[lane]]
    for k in range(len(path)):
        row, column, length = path[k, 0], path[k, 1], path[k, 2]
        add_band(matrix, row, row + length, column - row, column - row, rows)
        if k + 1 < len(path):
            gap_column = path[k + 1, 1] + path[k + 1, 2] - 1
            matrix.low[row - 1] = min(matrix.low[row - 1], gap_column)
            matrix.high[row - 1] = max(matrix.high[row - 1], column)


@helper
def close_region(matrix: Matrix, rows: int, columns: int) -> None:
    """Clip the region to the matrix, and widen it until neither bound ever falls."""
    low, high = pointer(matrix.low, 0), pointer(matrix.high, 0)
    top, bottom = 1, rows + 1
    while top < rows and high[top] <= 1:
        top += 1
    while bottom > top + 1 and low[bottom - 1] > columns:
        bottom -= 1
    left, right = columns, 2
    for row in range(bottom - 1, top - 1, -1):
        left = min(left, low[row])
        low[row] = max(left, 1)
    for row in range(top, bottom):
        right = max(right, high[row], low[row] + 1)
        high[row] = min(right, columns + 1)
    matrix.rows[0], matrix.rows[1] = top, bottom


@helper
def cover_everything(matrix: Matrix, rows: int, columns: int) -> None:
    clear_region(matrix, rows, columns)
    add_band(matrix, 1, rows + 1, -rows, columns, rows)
    close_region(matrix, rows, columns)
