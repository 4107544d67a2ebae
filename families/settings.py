"""The choices that decide families. This module imports nothing heavy."""

from dataclasses import dataclass

from allkin.core.errors import AllkinError

WEIGHTS = ("relative", "bits", "log-e", "bit-ratio", "anchored")

# Nearer to 1 the flow needs thousands of rounds; mcl itself stops at 30.
MIN_INFLATION = 1.05
MAX_INFLATION = 30.0
EVALUATED_INFLATIONS = (1.2, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0)

# For other tools' hits: DIAMOND's and MMseqs2's own default.
MAX_E_VALUE = 1e-3


@dataclass(frozen=True)
class FamilySettings:
    weight: str = "relative"
    normalise: bool = False  # give every pair of genomes the same mean weight
    inflation: float = 2.0
    biased: bool = False  # let pairs that owe their score to composition join families
    missing: int = 0  # genomes that a single-copy family may lack

    def __post_init__(self) -> None:
        if self.weight not in WEIGHTS:
            raise AllkinError(f"The weight is {self.weight!r}; choose from {', '.join(WEIGHTS)}.")
        if not MIN_INFLATION <= self.inflation <= MAX_INFLATION:
            raise AllkinError(
                f"The inflation is {self.inflation}; "
                f"it must be from {MIN_INFLATION} to {MAX_INFLATION:g}."
            )
        if self.missing < 0:
            raise AllkinError(f"The number of missing genomes is {self.missing}; the least is 0.")
