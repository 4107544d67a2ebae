"""Which worker has which block, and from whom the next one gets it. Free of sockets.

The master sends a large block once. Every worker that is given it then passes it on to FAN_OUT
others, so it reaches a thousand in six steps.
"""

from collections import deque
from dataclasses import dataclass, field

from allkin.master.roster import Session
from allkin.protocol.messages import Delivery, Referral

FAN_OUT = 3
LEAST_RELAYED_BYTES = 1 << 16
# What a step may take before the worker turns to the master.
STEP_SECONDS = 2.0
_BYTES_A_SECOND = 50e6


@dataclass(eq=False)
class _Spread:
    holders: set[Session] = field(default_factory=set)
    # A holder and its distance from the master, once for each worker that it may still supply.
    offers: deque[tuple[Session, int]] = field(default_factory=deque)


class Holdings:
    def __init__(self) -> None:
        self._blocks: dict[str, _Spread] = {}

    def __contains__(self, block: str) -> bool:
        return block in self._blocks

    def has(self, session: Session, block: str) -> bool:
        return block in self._blocks and session in self._blocks[block].holders

    def supply(self, session: Session, block: str, size: int) -> Delivery | Referral:
        """What to send to a worker that lacks a block of this many bytes."""
        spread = self._blocks.setdefault(block, _Spread())
        spread.holders.add(session)
        if size < LEAST_RELAYED_BYTES or not session.endpoint:
            return Delivery(block)
        source, steps = spread.offers.popleft() if spread.offers else (None, 0)
        spread.offers += [(session, steps + 1)] * FAN_OUT
        if source is None:
            return Delivery(block)
        # Those further from the master wait longer, so that one failure sends few back to it.
        seconds = steps * (STEP_SECONDS + FAN_OUT * size / _BYTES_A_SECOND)
        return Referral(block, source.endpoint, seconds)

    def leave(self, session: Session) -> None:
        for spread in self._blocks.values():
            if session in spread.holders:
                spread.holders.remove(session)
                spread.offers = deque(offer for offer in spread.offers if offer[0] is not session)

    def forget(self, block: str) -> set[Session]:
        """Returns its holders."""
        return self._blocks.pop(block).holders
