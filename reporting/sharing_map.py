"""The map of what genomes share, as cells for the page's table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allkin.reporting.wording import percent

_KEY_STEPS = 5
_CLOSEST = 1e-4  # the scale takes a share of 1 as this far from it, at least


@dataclass(frozen=True)
class MapCell:
    text: str
    depth: float  # of its colour, from 0 to 1


def shade(shares: NDArray[np.float64]) -> tuple[list[list[MapCell]], list[MapCell]]:
    """The cells of a square matrix of two or more genomes, and of its key.

    The colour follows the logarithm of what is not shared, between the matrix's extremes. Strains
    then differ even beside a distant genome.
    """
    gaps = 1 - shares[~np.eye(len(shares), dtype=np.bool_)]
    if np.ptp(gaps) == 0:
        cell = MapCell(percent(1 - gaps[0], 1), 1)
        return [[cell] * len(shares)] * len(shares), [cell]
    partial = gaps[gaps > 0]
    widest = partial.max(initial=_CLOSEST)
    narrowest = max(partial.min(initial=widest) / (2 if gaps.min() == 0 else 1), _CLOSEST / 2)
    span = np.log(widest / narrowest) or 1
    depths = np.log(widest / (1 - shares).clip(narrowest, widest)) / span
    cells = [
        [MapCell(percent(share, 1), round(depth, 2)) for share, depth in zip(*row, strict=True)]
        for row in zip(shares.tolist(), depths.tolist(), strict=True)
    ]
    steps = np.linspace(0, 1, _KEY_STEPS)
    marks = np.append(1 - widest * (narrowest / widest) ** steps[:-1], 1 - gaps.min())
    key = {percent(mark, 1): depth for mark, depth in zip(marks.tolist(), steps, strict=True)}
    return cells, [MapCell(*entry) for entry in key.items()]
