"""Where on its representative each member of a cluster lies.

Two members that match different parts of a representative share no domain through it. Only those
whose places meet are tested.
"""

import numpy as np
from numpy.typing import NDArray

from allkin.protocol.alignment import Memberships

# Ranges that overlap by more than LEAST_OVERLAP residues always meet. So do those that share a
# block after half of that is cut from their ends.
LEAST_OVERLAP, BLOCK = 20, 32
_BLOCK_BITS = 12

# A place's blocks, and the places of its cluster, which are consecutive.
PLACE = np.dtype([(name, np.int32) for name in ("low", "high", "first", "stop")])


def places_of(members: Memberships) -> tuple[NDArray[np.int32], NDArray[np.void]]:
    """The number of each membership's place, and the places."""
    clusters, (starts, ends) = members.clusters, members.ranges.astype(np.int32).T
    middles = (starts + ends) // 2
    lows = np.minimum(starts + LEAST_OVERLAP // 2, middles) // BLOCK
    highs = np.maximum(ends - LEAST_OVERLAP // 2, middles) // BLOCK

    # Cutting off the blocks that tell no two members apart leaves most clusters with one place.
    last_low = np.zeros(clusters.max(initial=-1) + 1, np.int32)
    np.maximum.at(last_low, clusters, lows)
    first_high = last_low.copy()
    np.minimum.at(first_high, clusters, highs)
    lows, highs = np.maximum(lows, first_high[clusters]), np.minimum(highs, last_low[clusters])

    keys = (clusters.astype(np.int64) << _BLOCK_BITS | lows) << _BLOCK_BITS | highs
    distinct, numbers = np.unique(keys, return_inverse=True)
    places, owners = np.empty(len(distinct), PLACE), distinct >> 2 * _BLOCK_BITS
    places["low"], places["high"] = np.divmod(distinct % (1 << 2 * _BLOCK_BITS), 1 << _BLOCK_BITS)
    places["first"], places["stop"] = (owners.searchsorted(owners, x) for x in ("left", "right"))
    return numbers.astype(np.int32), places


def lone_places(count: int) -> NDArray[np.void]:
    """Each of these meets itself alone."""
    places = np.zeros(count, PLACE)
    places["first"], places["stop"] = np.arange(count), np.arange(1, count + 1)
    return places
