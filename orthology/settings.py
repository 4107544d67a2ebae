"""What users can say about the species tree. This module imports nothing heavy."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from allkin.core.arguments import AnyPath, listed

ORTHOLOGY = "orthology"  # the derived result's name in the store
INFER = "auto"  # as a tree or an outgroup, this drops the one that the project remembers


def completed(chosen: dict[str, Any]) -> dict[str, Any]:
    return {
        "species_tree": chosen.get("species_tree"),
        "outgroup": list(chosen.get("outgroup", ())),
    }


def tree_choices(
    species_tree: AnyPath | None = None, outgroup: str | Iterable[str] | None = None
) -> dict[str, Any]:
    """The settings that these arguments change. The tree's file is read and checked."""
    chosen: dict[str, Any] = {}
    if species_tree == INFER:
        chosen["species_tree"] = None
    elif species_tree is not None:
        from allkin.orthology.given_tree import read_newick

        chosen["species_tree"] = read_newick(Path(species_tree))
    if outgroup:
        chosen["outgroup"] = sorted(set(listed(outgroup)) - {INFER})
    return chosen


def check_choices(chosen: dict[str, Any], genomes: Iterable[str]) -> None:
    """Refuse a tree that lacks one of the genomes, and an outgroup that is not among them."""
    if chosen.get("species_tree") or chosen.get("outgroup"):
        from allkin.orthology.given_tree import check_outgroup, given_tree

        names = sorted(genomes)
        if chosen.get("species_tree"):
            given_tree(chosen["species_tree"], names)
        check_outgroup(chosen.get("outgroup", []), names)
