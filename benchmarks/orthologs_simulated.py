"""Species trees and orthologs of AsymmeTree's genomes, with duplication, loss and transfer.

python benchmarks/orthologs_simulated.py WORK [--seeds 1 2 3] [--orthofinder COMMAND]

With --orthofinder, which is for version 2.5, that tool is given allkin's hits and scored too. True
orthologs are two genes whose lineages parted at a speciation.
"""

import argparse
import random
import shlex
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
from asymmetree.analysis.best_matches import orthology_from_tree
from asymmetree.genome import GenomeSimulator
from asymmetree.seqevolve import HetModel, IndelModel, SubstModel
from asymmetree.treeevolve import species_tree_n_age
from Bio import Phylo
from orthologs import rows
from rig.timing import timed
from rig.verdict import verdict

import allkin

SPECIES = 20
TINY = 0.003  # of the tree's age. Few sites in a whole genome change on such a branch.
Pairs = set[frozenset[str]]


def simulate(folder: Path, seed: int, arguments: argparse.Namespace) -> tuple[dict, Pairs]:
    """Write the proteomes. Return each clade with its branch's length, and the orthologs."""
    random.seed(seed)
    np.random.seed(seed)
    species, model = species_tree_n_age(SPECIES, 1.0), SubstModel("a", "WAG")
    simulator = GenomeSimulator(species)
    duplication, loss, transfer = arguments.rates
    simulator.simulate_gene_trees(
        arguments.families,
        dupl_rate=duplication,
        loss_rate=loss,
        hgt_rate=transfer,
        base_rate=("gamma", 4.0, 0.1),
        autocorr_variance=arguments.rate_variance,
        prohibit_extinction="per_family",
    )
    simulator.simulate_sequences(
        model,
        length_distr=("uniform", 120, 400),
        indel_model=IndelModel(0.01, 0.01, max_length=20),
        het_model=HetModel(1.0),
    )
    records: dict[int, list[str]] = {}
    pairs: Pairs = set()
    for family, tree in enumerate(simulator.pruned_gene_trees):
        genome = {gene.label: gene.reconc for gene in tree.leaves()}
        for gene in tree.leaves():
            letters = model.to_sequence(simulator.sequence_dicts[family][gene])
            records.setdefault(gene.reconc, []).append(f">f{family}g{gene.label}\n{letters}\n")
        edges = (
            ends for ends in orthology_from_tree(tree).edges() if len({*map(genome.get, ends)}) > 1
        )
        pairs |= {frozenset(f"f{family}g{label}" for label in ends) for ends in edges}
    folder.mkdir(parents=True, exist_ok=True)
    for label, lines in records.items():
        (folder / f"S{label}.faa").write_text("".join(lines))
    below = species.leaf_dict()
    return {frozenset(f"S{k.label}" for k in below[v]): v.dist for v in species.preorder()}, pairs


def clades_in(path: Path) -> set[frozenset[str]]:
    clades = Phylo.read(path, "newick").find_clades()
    return {frozenset(leaf.name for leaf in clade.get_terminals()) for clade in clades}


def run_orthofinder(command: str, project: Path, folder: Path) -> tuple[Path, Pairs]:
    if not folder.exists():
        hits = allkin.export(project, "orthofinder", folder)
        arguments = [*shlex.split(command), "-b", str(hits), "-t", "1", "-a", "1"]
        subprocess.run(arguments, check=True, capture_output=True)
    tables = folder.glob("OrthoFinder/*/Orthologues/*/*__v__*.tsv")
    sides = ((row[1].split(", "), row[2].split(", ")) for table in tables for row in rows(table))
    tree = next(folder.glob("OrthoFinder/*/Species_Tree/SpeciesTree_rooted.txt"))
    return tree, {frozenset(pair) for some, others in sides for pair in product(some, others)}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(201, 211))
    parser.add_argument("--families", type=int, default=300)
    parser.add_argument(
        "--rates", type=float, nargs=3, default=(0.3, 0.3, 0.1), metavar=("D", "L", "T")
    )
    parser.add_argument("--rate-variance", type=float, default=0, help="between lineages")
    parser.add_argument("--orthofinder", metavar="COMMAND")
    arguments = parser.parse_args()
    right, nearly, totals = 0, 0, np.zeros((2, 3))
    for seed in arguments.seeds:
        settings = seed, arguments.families, *arguments.rates, arguments.rate_variance
        folder = arguments.work / "-".join(map(str, settings))
        clades, true = simulate(folder / "proteomes", seed, arguments)
        timed("run", folder / "proteomes", "-o", project := folder / "project")
        ours = {frozenset(row[1:4:2]) for row in rows(project / "results/orthologs.tsv.gz")}
        tools = {"allkin": (project / "results/species_tree.nwk", ours)}
        if arguments.orthofinder:
            tools["OrthoFinder"] = run_orthofinder(arguments.orthofinder, project, folder / "hits")
        for total, (tool, (tree, pairs)) in zip(totals, tools.items(), strict=False):
            missed = sorted(
                round(float(clades[clade]), 4) for clade in clades.keys() - clades_in(tree)
            )
            right += tool == "allkin" and not missed
            nearly += tool == "allkin" and max(missed, default=0) < TINY
            total += (found := len(pairs & true)), len(pairs), len(true)
            print(
                f"seed {seed}, {tool}: precision {found / len(pairs):.2%}, "
                f"recall {found / len(true):.2%}, lengths of missed branches {missed}",
                flush=True,
            )
    runs = len(arguments.seeds)
    print(f"right but for branches under {TINY}: {nearly} of {runs}")
    met = verdict("right rooted trees", f"{right} of {runs}", "9 in 10", 10 * right >= 9 * runs)
    for column, name in enumerate(("precision", "recall"), 1) if arguments.orthofinder else ():
        ours, theirs = totals[:, 0] / totals[:, column]
        met &= verdict(name, f"{ours:.2%}", f"OrthoFinder's {theirs:.2%}", ours >= theirs)
    return met


if __name__ == "__main__":
    sys.exit(not main())
