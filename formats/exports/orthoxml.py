"""Hierarchical orthogroups as OrthoXML 0.3, which most tools read."""

from bisect import bisect_left
from collections.abc import Iterator
from importlib.metadata import version
from io import TextIOWrapper
from itertools import count
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

from allkin.core.errors import AllkinError
from allkin.formats.exports.selection import Selection
from allkin.formats.text import open_output
from allkin.orthology import trees
from allkin.orthology.gene_tree import DUPLICATION, LEAF, SPECIATION, GeneTree
from allkin.orthology.result import Orthology, orthogroup_name
from allkin.orthology.species_tree import SpeciesTree


def write_orthoxml(selection: Selection, orthology: Orthology, path: Path) -> None:
    """A gene's id is its protein's in the project, plus 1.

    A group at the top must begin with a speciation. So an orthogroup that begins with a duplication
    in the one lineage that has it is written as its copies, whose ids end in .1, .2 and so on.
    """
    forest = orthology.forest.of_proteins(selection.genome_places >= 0)
    speciations = forest.event == SPECIATION
    above = trees.nearest_marked(forest.parent, speciations)[forest.parent]
    tops = np.flatnonzero(speciations & ((forest.parent < 0) | ~speciations[above]))
    if not len(tops):
        raise AllkinError("OrthoXML needs a pair of orthologs, and there is none.")
    numbers = orthology.orthogroup[forest.protein[tops + forest.nodes["size"][tops] - 1]]
    order, parts = numbers.argsort(kind="stable"), np.bincount(numbers)
    serials: dict[int, Iterator[int]] = {}
    with TextIOWrapper(open_output(path), "utf-8", newline="") as file:
        file.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<orthoXML xmlns="http://orthoXML.org/2011/" version="0.3" origin="allkin"'
            f" originVersion={quoteattr(version('allkin'))}>\n"
        )
        file.writelines(_species(selection))
        file.write("  <groups>\n")
        nesting = _Nesting(orthology.species_tree)
        for top, number in zip(tops[order].tolist(), numbers[order].tolist(), strict=True):
            name = orthogroup_name(number)
            if parts[number] > 1:
                name += f".{next(serials.setdefault(number, count(1)))}"
            file.writelines(nesting.lines(forest.subtree(top), name))
        file.write("  </groups>\n</orthoXML>\n")


def _species(selection: Selection) -> Iterator[str]:
    for genome in selection.genomes:
        # The schema demands a taxon. OMA also writes -1 where it knows none.
        yield f'  <species name={quoteattr(genome.name)} NCBITaxId="-1">\n'
        yield f'    <database name={quoteattr(genome.name)} version="{genome.checksum[:12]}">\n'
        yield "      <genes>\n"
        for number, name in enumerate(selection.protein_names(genome), genome.first_protein + 1):
            yield f'        <gene id="{number}" protId={quoteattr(name)}/>\n'
        yield "      </genes>\n    </database>\n  </species>\n"


class _Nesting:
    """Readers expect groups to nest as the species tree does. A run of speciations in a gene tree
    need not, so its genes and duplications are nested anew, which changes no pair.
    """

    def __init__(self, species: SpeciesTree) -> None:
        self._parent = species.parent.tolist()
        self._stop = (np.arange(len(species.names)) + species.sizes).tolist()
        self._ranges = [
            f'<property name="TaxRange" value={quoteattr(name)}/>\n' for name in species.names
        ]

    def lines(self, tree: GeneTree, name: str) -> Iterator[str]:
        events, levels, proteins = tree.event.tolist(), tree.level.tolist(), tree.protein.tolist()
        heads = trees.nearest_marked(tree.parent, (tree.event == DUPLICATION)[tree.parent])
        units: dict[int, list[int]] = {}
        ends = np.flatnonzero(tree.event != SPECIATION)
        for node in ends[tree.level[ends].argsort(kind="stable")].tolist():
            units.setdefault(int(heads[node]), []).append(node)
        children = trees.children_of(tree.parent) if DUPLICATION in events else []

        # Closing tags, and lists of the genes and duplications that make one element.
        waiting: list[str | list[int]] = [units[0]]
        identity = f' id="{name}"'
        while waiting:
            nodes = waiting.pop()
            if isinstance(nodes, str):
                yield nodes
            elif len(nodes) > 1:
                level = levels[nodes[0]]
                while levels[nodes[-1]] >= self._stop[level]:
                    level = self._parent[level]
                yield f"<orthologGroup{identity}>{self._ranges[level]}"
                waiting += ["</orthologGroup>\n", *self._by_child(nodes, levels, level)[::-1]]
                identity = ""
            elif events[nodes[0]] == LEAF:
                yield f'<geneRef id="{proteins[nodes[0]] + 1}"/>\n'
            else:
                yield "<paralogGroup>\n"
                waiting += ["</paralogGroup>\n", *(units[k] for k in children[nodes[0]][::-1])]

    def _by_child(self, nodes: list[int], levels: list[int], level: int) -> list[list[int]]:
        parts, start, child = [], 0, level + 1
        while start < len(nodes):
            child = self._stop[child]
            stop = bisect_left(nodes, child, start, key=levels.__getitem__)
            if stop > start:
                parts.append(nodes[start:stop])
            start = stop
        return parts
