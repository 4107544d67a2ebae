"""How far a stage has come, and how long the rest of the run will take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Until a batch has shown otherwise, this share of new residues is in representatives.
_FOUNDING_SHARE = 0.6
# A pair that `pair` finds takes this share of what one took in the searches, which pay for seeds.
_LISTED_PAIR_COST = 0.45
# The time of candidates that fail in `pair`, and of `extend`, over that of the stages before.
_FAILING_SHARE = 0.1
_EXTEND_SHARE = 0.03
# Families, orthologs and tables, over all alignments.
_DERIVING_SHARE = 0.12


@dataclass(frozen=True)
class Progress:
    stage: str
    done: float  # matrix cells of the pairs that are settled, whether or not they were computed
    total: float
    later: float = 0.0  # the seconds that the run is expected to take after this stage


def search_outlook(
    old: int, old_seated: int, sizes: NDArray[Any], founders: NDArray[Any], *, look_back: bool
) -> dict[str, float]:
    """The cells of both searches.

    The arguments are residues: from before the change, in its representatives, in each batch, and
    in the representatives of the batches so far.
    """
    sizes, done = sizes.astype(float), len(founders)
    share = founders[-1] / sizes[done - 1] if done else old_seated / old if old else _FOUNDING_SHARE
    founders = np.concatenate((founders, share * sizes[done:]))
    seated = old_seated + founders.cumsum() - founders
    members = old + sizes.cumsum() - sizes - seated
    return {
        "assign": float(sizes @ (seated + sizes / 2)),
        "look_back": float(founders @ members) * look_back,
    }


def seconds_after(
    stage: str, share: float, figures: dict[str, dict[str, float]], notes: dict[str, Any]
) -> float:
    """`share` of the stage is done. `figures` and `notes` are those of the stages so far."""
    ours = figures[stage]
    rest = 1 / share - 1 if share else 0
    seconds = sum(each["seconds"] for each in figures.values()) + rest * ours["seconds"]
    total = seconds
    if stage in ("assign", "look_back") and (outlook := notes["assign"].get("outlook")):
        pairs = sum(each.get("pairs", 0) for each in figures.values()) + rest * ours.get("pairs", 0)
        growth = 1 + outlook["look_back"] / (outlook["assign"] or 1) if stage == "assign" else 1
        # Batches are searched in full against themselves, which tells how many pairs there are.
        density = notes["assign"].get("inner_pairs", 0) / (notes["assign"].get("inner_cells") or 1)
        unfound = max(density * outlook["all"] / (growth * pairs or 1) - 1, 0)
        total *= growth * (1 + _FAILING_SHARE + _LISTED_PAIR_COST * unfound)
    if stage in ("assign", "look_back", "pair"):
        total *= 1 + _EXTEND_SHARE
    return total * (1 + _DERIVING_SHARE) - seconds
