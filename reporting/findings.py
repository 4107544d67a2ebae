"""What the report opens with: a number and a sentence for each finding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from allkin.core.wording import counted
from allkin.orthology.result import Orthology
from allkin.orthology.species_tree import SpeciesTree
from allkin.query.groups import CLASSES, ProteinGroups
from allkin.reporting.comparison import FEWEST_GENOMES, Standing
from allkin.reporting.gene_content import GroupPresence
from allkin.reporting.wording import percent
from allkin.store.audits import CONFIDENCE, Audit

WEAK_SUPPORT = 0.7
PLURALS = {"family": "families", "orthogroup": "orthogroups"}
_ODD_NAMED = 3


@dataclass(frozen=True)
class Finding:
    title: str
    figure: str
    sentence: str
    anchor: str  # of the section that says more


def of_groups(groups: ProteinGroups) -> Iterator[Finding]:
    kind, plural, genomes = groups.kind, PLURALS[groups.kind], len(groups.genome_names)
    classes, singletons = groups.class_counts(), int(np.count_nonzero(groups.sizes == 1))
    if genomes > 1:
        sentence = f"These have exactly one protein in each of the {genomes:,} genomes."
        if genomes >= 20:
            spare = genomes // 20
            sentence += f" With up to {spare} absent, there are {len(groups.single_copy(spare)):,}."
        yield Finding(f"Single-copy {plural}", f"{len(groups.single_copy()):,}", sentence, "genes")
        soft = f" The soft core adds {classes['soft_core']:,} that are in {CLASSES['soft_core']}%."
        soft *= bool(classes["soft_core"])
        yield Finding(
            "Core genome",
            f"{classes['core']:,}",
            f"These {plural} are in at least {CLASSES['core']}% of the genomes.{soft}",
            "genes",
        )
    total = len(groups.numbers)
    yield Finding(
        "Pan-genome",
        f"{total:,}",
        f"It has {counted(total - singletons, kind, plural)} and {counted(singletons, 'singleton')}"
        f". The shell holds {classes['shell']:,} of these, and the cloud, which under "
        f"{CLASSES['shell']}% of the genomes have, {classes['cloud']:,}.",
        "genes",
    )


def describe_branch(tree: SpeciesTree, node: int) -> str:
    if tree.is_leaf[node]:
        return tree.names[node]
    below = tree.genomes_under(tree.names[node])
    span = (
        "before the root" if not node else f"{len(below):,} genomes, from {below[0]} to {below[-1]}"
    )
    return f"{tree.names[node]} ({span})"


def of_tree(orthology: Orthology) -> Iterator[Finding]:
    tree, duplications = orthology.species_tree, orthology.duplications
    supports = tree.support[1:][~np.isnan(tree.support[1:]) & ~tree.is_leaf[1:]]
    figure, sentence = counted(int(tree.is_leaf.sum()), "genome"), ""
    if len(supports):
        figure = f"{np.count_nonzero(supports >= WEAK_SUPPORT):,} of {len(supports):,}"
        sentence = f"These inner branches have a support of {percent(WEAK_SUPPORT)} or more. "
    yield Finding("Species tree", figure, sentence + orthology.rooting["sentence"], "tree")
    most = int(duplications.argmax())
    sentence = "No gene tree shows one."
    if duplications[most]:
        place = f"on the branch to {describe_branch(tree, most)}" if most else "before the root"
        sentence = f"The most, {duplications[most]:,}, are {place}."
    yield Finding("Duplications", f"{duplications.sum():,}", sentence, "tree")


def of_genomes(standings: list[Standing], families: GroupPresence) -> Iterator[Finding]:
    names = families.groups.genome_names
    if standings[0].distance is not None:
        one = int(np.argmin([each.distance or 0 for each in standings]))
        other, distance = standings[one].closest or 0, standings[one].distance
        shares = families.sharing([one, other])
        yield Finding(
            "Closest genomes",
            f"{percent(min(shares[0, 1], shares[1, 0]), 1)} shared",
            f"{names[one]} and {names[other]} are {distance:.4f} apart in the tree. At least this "
            "share of each one's proteins is in a family with the other's.",
            "sharing",
        )
    if len(standings) >= FEWEST_GENOMES:
        odd = [f"{n} looks {s.looks}." for n, s in zip(names, standings, strict=True) if s.looks]
        sentence = " ".join(odd[:_ODD_NAMED]) or "None looks distant, incomplete or contaminated."
        if len(odd) > _ODD_NAMED:
            sentence += " The others are listed below."
        yield Finding("Genomes to check", f"{len(odd):,}", sentence, "genomes")


def of_audit(audit: Audit) -> Finding:
    low, high = (percent(share, 3) for share in (audit.recall_low, audit.recall_high))
    if audit.sampled_sequences == audit.sequences:
        figure, sentence = percent(audit.recall, 3), "It is exact: every sequence was audited."
    else:
        figure = f"{low} to {high}"
        sentence = (
            f"This is the {percent(CONFIDENCE)} interval, from a sample of "
            f"{counted(audit.sampled_sequences, 'sequence')} with "
            f"{counted(len(audit.missed), 'missed pair')}."
        )
    return Finding("Audited recall", figure, sentence, "recall")
