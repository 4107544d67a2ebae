"""A user's species tree, cut down to the project's genomes."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from allkin.core.errors import AllkinError
from allkin.orthology import trees
from allkin.orthology.trees import Nodes

_SHOWN = 5


class GivenTree(NamedTuple):
    parent: Nodes
    genome: Nodes  # a place among the genomes' names, or -1
    labels: list[str]  # of the inner nodes, where they can serve as names
    rooted: bool


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(map(repr, names[:_SHOWN])) + more


def _parse(text: str) -> Any:
    from Bio.Phylo.NewickIO import NewickError, parse

    try:
        found = list(parse(io.StringIO(text)))
    except (NewickError, ValueError) as error:
        raise AllkinError(f"it is not in Newick format ({error})") from error
    if len(found) > 1:
        raise AllkinError(f"it holds {len(found)} trees, not one")
    if not found or not text.lstrip().startswith(("(", "[")):
        raise AllkinError("it is not in Newick format, such as ((A,B),C);")
    return found[0].root


def read_newick(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig", "replace").strip()
        _parse(text)
    except OSError as error:
        raise AllkinError(f"The species tree {path} cannot be read ({error.strerror}).") from error
    except AllkinError as error:
        raise AllkinError(f"The species tree {path} cannot be used: {error}.") from error
    return text


def given_tree(text: str, genomes: Sequence[str]) -> GivenTree:
    """A tree is unrooted if it is as phylogeny programs write those: with branch lengths, three
    branches at its base and two at every other node.
    """
    clades: list[Any] = []
    parents, waiting = [], [(_parse(text), -1)]
    while waiting:
        clade, above = waiting.pop()
        waiting += [(child, len(clades)) for child in reversed(clade.clades)]
        clades.append(clade)
        parents.append(above)
    forks = [len(clade.clades) for clade in clades]
    unrooted = forks[0] == 3 and set(forks[1:]) <= {0, 2} and "[&R]" not in text.upper()
    unrooted &= any(clade.branch_length for clade in clades)

    # Newick writes a space as an underscore.
    places = {name.replace(" ", "_"): k for k, name in enumerate(genomes)}
    places |= {name: k for k, name in enumerate(genomes)}
    names = [clade.name or "" for clade in clades]
    genome = np.array([places.get(name, places.get(name.replace(" ", "_"), -1)) for name in names])
    inner_labels = Counter(
        name for name, k, n in zip(names, genome, forks, strict=True) if n and k < 0
    )
    genome[np.array(forks) > 0] = -1
    counts = np.bincount(genome[genome >= 0], minlength=len(genomes))
    if missing := [genomes[k] for k in np.flatnonzero(counts == 0).tolist()]:
        unused = [name for name, k, n in zip(names, genome, forks, strict=True) if k < 0 and not n]
        hint = f" Its other leaves are {_some(unused)}." if unused else ""
        raise AllkinError(f"The species tree has no leaf for {_some(missing)}.{hint}")
    if repeated := [genomes[k] for k in np.flatnonzero(counts > 1).tolist()]:
        raise AllkinError(f"The species tree has more than one leaf for {_some(repeated)}.")

    parent = np.array(parents)
    nodes, parent = trees.pruned(parent, trees.subtree_sizes(parent), genome >= 0)
    usable = {name for name, count in inner_labels.items() if count == 1 and _is_name(name)}
    labels = [names[node] if names[node] in usable else "" for node in nodes]
    return GivenTree(parent, genome[nodes], labels, not unrooted)


def _is_name(label: str) -> bool:
    """Supports, such as 95/100, stand where names do."""
    return label.isprintable() and any(letter.isalpha() for letter in label)


def check_outgroup(outgroup: Sequence[str], genomes: Sequence[str]) -> None:
    if unknown := sorted(set(outgroup) - set(genomes)):
        raise AllkinError(f"The outgroup {_some(unknown)} is not among the genomes.")
    if outgroup and len(outgroup) == len(genomes):
        raise AllkinError("The outgroup holds all the genomes.")
