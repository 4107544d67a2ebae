"""Shares and names as the report shows them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

LONGEST_LABEL = 26
_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


def percent(share: float, decimals: int = 0) -> str:
    """Only the whole reads 100%, and only nothing reads 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    decimals = max(decimals, math.ceil(-math.log10(min(share, 1 - share)) - 2 - 1e-9))
    return f"{share:.{decimals}%}"


def short_labels(names: Sequence[str]) -> list[str]:
    """Distinct labels of limited length. A long name keeps the part that tells it from the rest."""
    shared = dict.fromkeys(names, 0)  # with the most similar name, from the start
    for pair in pairwise(sorted(names)):
        for name in pair:
            shared[name] = max(shared[name], len(commonprefix(pair)))  # noqa: RUF071 (no paths)
    labels = [_shortened(name, shared[name]) for name in names]
    counts, seen = Counter(labels), Counter[str]()
    for place, label in enumerate(labels):
        if counts[label] > 1 and label != names[place]:
            seen[label] += 1
            labels[place] = f"{label} ({seen[label]})"
    return labels


def _shortened(name: str, telling: int) -> str:
    head, tail = 8, LONGEST_LABEL - 9
    if len(name) <= LONGEST_LABEL:
        return name
    if telling < LONGEST_LABEL - 4:
        return name[: LONGEST_LABEL - 1] + _ELLIPSIS
    if telling >= len(name) - tail:
        return name[:head] + _ELLIPSIS + name[-tail:]
    return name[:head] + _ELLIPSIS + name[telling - 6 : telling + tail - 7] + _ELLIPSIS
