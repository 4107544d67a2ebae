"""The inner loop of `Adjacency.gather`, for callers that have Numba loaded anyway."""

from typing import Any

from allkin.core.jit import kernel


@kernel
def scatter(sources: Any, targets: Any, free: Any, placed: Any) -> None:
    for k in range(len(sources)):
        placed[free[sources[k]]] = targets[k]
        free[sources[k]] += 1
