"""How far a stage has come."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    done: float  # matrix cells of the pairs that are settled, whether or not they were computed
    total: float
