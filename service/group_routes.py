"""The endpoints for families, orthogroups, orthologs and trees."""

import math
from dataclasses import asdict
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from numpy.typing import NDArray

from allkin.families.record import family_name
from allkin.orthology.gene_tree import DUPLICATION, EVENTS
from allkin.query.groups import ProteinGroups
from allkin.reporting.tree_layout import clade_sums, lay_out
from allkin.service import shapes
from allkin.service.paging import Answer, Window
from allkin.service.parameters import Asked, Served
from allkin.service.served import ServedRelease
from allkin.store.columns import Coded, CodedColumns, Labels, records
from allkin.store.layout import NotFound

router = APIRouter(tags=["groups and trees"])

_CHANGES_SHOWN = 100
Node = Annotated[int, Query(ge=0, description="The root of the part to lay out.")]
Rows = Annotated[int, Query(ge=2, le=10_000, description="Clades past these stay closed.")]
Newick = Annotated[bool, Query(description="Also give the whole tree as Newick.")]


def _all_groups(served: ServedRelease, asked: Window, kind: str) -> Answer:
    if not served.release.genomes:
        return asked.page(0, [])
    columns = served.table(served.groups(kind))
    return asked.of_columns(columns, len(columns["proteins"]))


def _one_group(served: ServedRelease, asked: Window, groups: ProteinGroups, number: int) -> Answer:
    members = groups.members(number)
    facts = {"gene": "", "description": "", "proteins": 0, "genomes": 0}
    if len(members):
        [facts] = records(groups.columns([number]))
    page = asked.of(members, served.catalog.coded_protein_columns)
    return page | facts | {groups.kind: groups.name(number)}


def _orthogroup(served: ServedRelease, name: str) -> tuple[ProteinGroups, int]:
    groups = served.groups("orthogroup")
    number = groups.number(name) or 0
    if not len(groups.members(number)):
        raise NotFound(f"Release {served.release.number} has no orthogroup named {name!r}.")
    return groups, number


@router.get("/families", response_model=shapes.Page[shapes.FamilyEntry])
def families(served: Served, asked: Asked) -> Answer:
    """Those of two or more proteins."""
    return _all_groups(served, asked, "family")


@router.get("/families/{name}", response_model=shapes.Family)
def family(served: Served, asked: Asked, name: str) -> Answer:
    groups, history = served.groups("family"), served.release.family_changes
    number = groups.number(name) or -1
    history = history[(history["before"] == number) | (history["after"] == number)]
    if not len(groups.members(number)) and not len(history):
        raise NotFound(f"The project has no family named {name!r}.")
    changes = [
        {
            "release": when,
            "event": event.decode(),
            "before": family_name(before),
            "after": family_name(after) if after else None,
            "proteins": count,
        }
        for when, event, before, after, count in history[::-1][:_CHANGES_SHOWN].tolist()
    ]
    return _one_group(served, asked, groups, number) | {"changes": changes}


@router.get("/orthogroups", response_model=shapes.Page[shapes.OrthogroupEntry])
def orthogroups(served: Served, asked: Asked) -> Answer:
    """Those of two or more proteins, at the root of the species tree."""
    return _all_groups(served, asked, "orthogroup")


@router.get("/orthogroups/{name}", response_model=shapes.Orthogroup)
def orthogroup(served: Served, asked: Asked, name: str) -> Answer:
    return _one_group(served, asked, *_orthogroup(served, name))


@router.get("/orthogroups/{name}/genomes", response_model=shapes.Page[shapes.Copies])
def orthogroup_genomes(served: Served, asked: Asked, name: str) -> Answer:
    """Every genome, with the number of members that it has."""
    groups, number = _orthogroup(served, name)
    counts = groups.counts(np.array([number]))[:, 0].tolist()
    return asked.of_records(
        [
            {"genome": genome.name, "organism": genome.organism, "copies": copies}
            for genome, copies in zip(served.release.genomes, counts, strict=True)
        ]
    )


@router.get("/orthologs", response_model=shapes.Orthologs)
def orthologs(
    served: Served, asked: Asked, genome: str, protein: str, other: str | None = None
) -> Answer:
    """A protein's orthologs by genome: in every other genome, or in the one named `other`."""
    release, catalog, orthology = served.release, served.catalog, served.orthology()
    found = release.find_protein(genome, protein)
    proteins, relations = orthology.orthologs(found, other)
    labels = Labels.of(relations)

    def describe(rows: NDArray) -> CodedColumns:
        return catalog.coded_protein_columns(proteins[rows]) | {"relation": Coded(labels, rows)}

    having = {*release.protein_table["genome"][proteins].tolist()}
    candidates = release.genomes if other is None else [release.genome(other)]
    return asked.of(np.arange(len(proteins)), describe) | {
        "genomes": len(having),
        "lacking": [g.name for g in candidates if g.id not in having and g.name != genome],
        "in_paralogs": records(catalog.protein_columns(orthology.in_paralogs(found, other))),
    }


def _laid_out(parent: NDArray, length: NDArray, root: int, rows: int, interest: NDArray) -> Answer:
    if root >= len(parent):
        raise NotFound(f"This tree has no node {root}.")
    nodes, width = lay_out(parent, length, rows, root=root, interest=interest)
    return {"nodes": [*map(asdict, nodes)], "width": width}


@router.get("/species-tree", response_model=shapes.SpeciesTreeDrawing)
def species_tree(served: Served, node: Node = 0, rows: Rows = 60, newick: Newick = False) -> Answer:
    orthology = served.orthology()
    tree = orthology.species_tree
    answer = _laid_out(tree.parent, tree.length, node, rows, np.zeros(len(tree.parent)))
    for drawn in answer["nodes"]:
        support = float(tree.support[drawn["id"]])
        drawn["name"] = tree.names[drawn["id"]]
        drawn["support"] = None if math.isnan(support) else support
        drawn["duplications"] = int(orthology.duplications[drawn["id"]])
    return answer | {"rooting": orthology.rooting, "newick": tree.newick() if newick else None}


@router.get("/orthogroups/{name}/tree", response_model=shapes.GeneTreeDrawing)
def gene_tree(
    served: Served,
    name: str,
    node: Node = 0,
    rows: Rows = 60,
    newick: Newick = False,
    genome: str | None = None,
    protein: str | None = None,
) -> Answer:
    """Clades open first on the way to the given protein, then where there are duplications."""
    orthology = served.orthology()
    tree = orthology.orthogroup_tree(_orthogroup(served, name)[1])
    duplications = tree.event == DUPLICATION
    marked = np.zeros(len(duplications), np.bool_)
    if genome is not None and protein is not None:
        marked = tree.protein == served.release.find_protein(genome, protein)
    answer = _laid_out(tree.parent, tree.length, node, rows, duplications + len(marked) * marked)
    below, holding = clade_sums(tree.parent, duplications), clade_sums(tree.parent, marked)
    for drawn in answer["nodes"]:
        drawn["event"] = EVENTS[tree.event[drawn["id"]]]
        drawn["level"] = orthology.species_tree.names[tree.level[drawn["id"]]]
        drawn["duplications"] = int(below[drawn["id"]])
        drawn["marked"] = bool(holding[drawn["id"]])
    leaves = [drawn for drawn in answer["nodes"] if drawn["event"] == "leaf"]
    proteins = tree.protein[[drawn["id"] for drawn in leaves]]
    for drawn, row in zip(leaves, records(served.catalog.protein_columns(proteins)), strict=True):
        drawn["protein"] = row
    return answer | {"newick": orthology.newick(tree) if newick else None}
