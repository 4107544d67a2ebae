"""The results that are derived from a release, in the order in which they are made."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

from allkin.core.errors import AllkinError
from allkin.families import best_homologs, variants
from allkin.families import update as families
from allkin.families.settings import FamilySettings
from allkin.orthology import update as orthology
from allkin.orthology.settings import ORTHOLOGY, completed
from allkin.query import names
from allkin.store.derived import Derived
from allkin.store.manifest import FAMILIES


@dataclass(frozen=True)
class Derivation:
    """`derive(release, settings, *, runner, memory, scratch)` depends on nothing but its release,
    its settings and `release.earlier(name)`.
    """

    name: str  # in the store
    stage: str  # in progress, figures and --skip
    derive: Callable[..., Derived]
    settings: Callable[[dict[str, Any]], dict[str, Any]] = dict  # checks and completes a choice
    needs: tuple[str, ...] = ()
    lasting: bool = True  # or else only the newest release keeps it
    optional: bool = False  # the user may skip it
    methods: tuple[str, ...] | None = None  # those that it serves, if not all


_ALL = (
    Derivation(
        best_homologs.NAME, "best_homologs", best_homologs.derive, lasting=False, methods=("fast",)
    ),
    Derivation(variants.NAME, "families", variants.derive, lasting=False, optional=True),
    Derivation(
        FAMILIES,
        "families",
        families.derive,
        lambda chosen: asdict(FamilySettings(**chosen)),
        optional=True,
    ),
    Derivation(
        ORTHOLOGY, "orthologs", orthology.derive, completed, needs=(FAMILIES,), optional=True
    ),
    Derivation(names.NAME, "names", names.derive, lasting=False),
)
DERIVATIONS = {derivation.name: derivation for derivation in _ALL}


def with_dependents(chosen: Iterable[str]) -> list[str]:
    """These and all that need them, in order."""
    found = set(chosen)
    for derivation in _ALL:
        if found.intersection(derivation.needs):
            found.add(derivation.name)
    return [name for name in DERIVATIONS if name in found]


def wanted_derivations(method: str, skip: Iterable[str]) -> list[str]:
    """`skip` names stages."""
    optional = dict.fromkeys(each.stage for each in _ALL if each.optional)
    if unknown := sorted((skip := set(skip)) - optional.keys()):
        raise AllkinError(f"skip is {unknown[0]!r}; choose from {', '.join(optional)}.")
    skipped = with_dependents(each.name for each in _ALL if each.stage in skip)
    serving = (each for each in _ALL if each.methods is None or method in each.methods)
    return [each.name for each in serving if each.name not in skipped]
