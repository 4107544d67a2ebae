"""An alignment laid out for reading."""

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import UNKNOWN, Sequences

_COLUMNS = 60


def aligned_rows(
    letters: tuple[bytes, bytes], positions: NDArray[np.integer], matrix: NDArray[np.float64]
) -> tuple[str, str, str]:
    """Two gapped rows and, between them, `|` for an identity and `:` for another positive score.

    `positions` has each column's residue in either protein, from 0, or -1 for a gap.
    """
    residues = Sequences.encode(letters)
    first, second = (np.append(residues[k], UNKNOWN)[positions[k]] for k in range(2))
    marks = np.where(matrix[first, second] > 0, np.where(first == second, "|", ":"), " ")
    rows = [np.frombuffer(letters[k] + b"-", np.uint8)[positions[k]].tobytes() for k in range(2)]
    return rows[0].decode(), "".join(marks), rows[1].decode()


def alignment_blocks(rows: tuple[str, str, str], starts: tuple[int, int]) -> str:
    """The rows in blocks, labelled A and B, with the residue numbers at each line's ends."""
    next_residue = list(starts)
    blocks = []
    for column in range(0, len(rows[0]), _COLUMNS):
        first, marks, second = (row[column : column + _COLUMNS] for row in rows)
        lines = []
        for side, text in enumerate((first, second)):
            start = next_residue[side]
            next_residue[side] += len(text) - text.count("-")
            lines.append(f"{'AB'[side]} {start:>6} {text} {next_residue[side] - 1}")
        blocks.append(f"{lines[0]}\n{' ' * 9}{marks.rstrip()}\n{lines[1]}")
    return "\n\n".join(blocks)
