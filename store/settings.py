"""The options that decide a project's results. They are fixed when it is created."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from allkin.align.pairs import PairRule
from allkin.core.errors import AllkinError

METHODS = ("fast", "paper", "exhaustive")
FIRST_PASS_SHARE = 0.75  # of min_score, as in OMA


@dataclass(frozen=True)
class Settings:
    method: str = "fast"
    rule: PairRule = field(default_factory=PairRule)
    representatives: int = 1
    coverage: bool = True
    tolerance: int | None = None  # None stands for the method's default
    covering_score: float | None = None
    batch_residues: int | None = None
    all_isoforms: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise AllkinError(f"method is {self.method!r}; choose from {', '.join(METHODS)}.")
        options = self.options()
        for name, least in _LEAST.items():
            if options[name] is not None and not least <= options[name] < float("inf"):
                raise AllkinError(f"{name} is {options[name]}; it must be {least} or more.")
        if self.representatives > 1 and self.method != "paper":
            raise AllkinError(
                f"representatives is {self.representatives}; that needs method paper."
            )
        if self.rule.min_span_fraction > 1:
            raise AllkinError(f"min_span_fraction is {self.rule.min_span_fraction}; at most 1.")

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Settings:
        rule = {each.name for each in fields(PairRule)}
        if options.get("method", cls.method) != "fast":  # these follow OMA's rule to the letter
            options = options | {"keep_biased": True}
        return cls(
            rule=PairRule(**{name: value for name, value in options.items() if name in rule}),
            **{name: value for name, value in options.items() if name not in rule},
        )

    def options(self) -> dict[str, Any]:
        """Flat, with the names that `allkin.run` takes."""
        options = asdict(self)
        rule = options.pop("rule")
        return options | rule

    def differences(self, other: Settings) -> list[str]:
        """Each option that `other` changes, in words."""
        ours, theirs = self.options(), other.options()
        return [
            f"{name} is {'the default' if ours[name] is None else ours[name]}, not {theirs[name]}"
            for name in ours
            if ours[name] != theirs[name]
        ]


_LEAST = {
    "representatives": 1,
    "tolerance": 0,
    "covering_score": 0,
    "batch_residues": 1,
    "first_pass_score": 1,
    "min_score": 2,
    "min_span": 0,
    "min_span_fraction": 0,
}
