import csv
from collections import Counter
from importlib.resources import files
from itertools import combinations, product

import pyham
import pytest
from Bio import Phylo
from genome_samples import table
from lxml import etree
from orthoxml.custom_parsers import StreamPairsParser

import allkin


def expected_pairs(project, genomes=None):
    rows = table(project, "orthologs.tsv.gz")
    rows = [row for row in rows if not genomes or {row[0], row[2]} <= set(genomes)]
    return {frozenset((row[:2], row[2:4])) for row in rows}


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


@pytest.fixture(params=[None, ["A", "B", "D"]])
def genomes(request):
    return request.param


@pytest.fixture
def orthoxml(finished, genomes, tmp_path):
    return allkin.export(finished, "orthoxml", tmp_path / "out.orthoxml", genomes=genomes)


def test_orthoxml_is_valid_and_orthoxml_tools_reads_our_pairs(finished, genomes, orthoxml):
    document = etree.parse(orthoxml)
    etree.XMLSchema(file=files("orthoxml") / "schemas/orthoxml-0.3.xsd").assertValid(document)
    genes = {
        gene.get("id"): (species.get("name"), gene.get("protId"))
        for species in document.iterfind("{*}species")
        for gene in species.iterfind(".//{*}gene")
    }
    with StreamPairsParser(str(orthoxml), "orthologGroup") as parser:
        pairs = {frozenset(map(genes.get, pair)) for pair in parser.iter_pairs()}
    assert pairs == expected_pairs(finished, genomes)


def test_pyham_reads_our_pairs(finished, genomes, orthoxml):
    tree = (finished / "results/species_tree.nwk").read_text()
    pairs = set()

    def genes_of(node):
        if isinstance(node, pyham.Gene):
            return [(node.genome.name, node.prot_id)]
        parts = [(child.arose_by_duplication, genes_of(child)) for child in node.children]
        for (event, some), (other_event, others) in combinations(parts, 2):
            if not event or event is not other_event:
                pairs.update(map(frozenset, product(some, others)))
        return [gene for _, part in parts for gene in part]

    for group in pyham.Ham(tree, str(orthoxml), use_internal_name=True).get_list_top_level_hogs():
        genes_of(group)
    assert pairs == expected_pairs(finished, genomes)


def test_orthofinders_orthologues_have_each_pair_both_ways(finished, genomes, tmp_path):
    folder = allkin.export(finished, "orthologues", tmp_path / "out", genomes=genomes)
    pairs = []
    for path in folder.glob("Orthologues_*/*__v__*.tsv"):
        (_, one, other), *rows = read_rows(path)
        assert path.name == f"{one}__v__{other}.tsv"
        for _, some, others in rows:
            pairs += [((one, a), (other, b)) for a in some.split(", ") for b in others.split(", ")]
    assert Counter(map(frozenset, pairs)) == dict.fromkeys(expected_pairs(finished, genomes), 2)


def test_orthogroups_keep_their_ids(finished, tmp_path):
    header, *rows = read_rows(allkin.export(finished, "orthogroups", tmp_path / "out.tsv"))
    assert header == ["Orthogroup", *"ABCDEF"]
    listed = {
        (row[0], genome, protein)
        for row in rows
        for genome, cell in zip(header[1:], row[1:], strict=True)
        for protein in filter(None, cell.split(", "))
    }
    assert listed == {row for row in table(finished, "orthogroups.tsv") if row[2] != "orphan"}


def test_gene_trees_show_the_events(finished, genomes, tmp_path):
    pairs = set()
    for path in allkin.export(finished, "gene-trees", tmp_path / "out", genomes=genomes).iterdir():
        for clade in Phylo.read(path, "newick").find_clades(name="S_.*"):
            sides = [[tuple(leaf.name.split("|")) for leaf in c.get_terminals()] for c in clade]
            for some, others in combinations(sides, 2):
                pairs.update(map(frozenset, product(some, others)))
    assert pairs == expected_pairs(finished, genomes)
