import io

import numpy as np
import pytest
from Bio import Phylo

from allkin.core.errors import AllkinError
from allkin.orthology import trees
from allkin.orthology.given_tree import given_tree, read_newick


def shape(text, genomes="ABCD"):
    tree = given_tree(text, genomes)
    labels = [
        genomes[k] if k >= 0 else label for k, label in zip(tree.genome, tree.labels, strict=True)
    ]
    return trees.newick(tree.parent, labels, np.zeros(len(labels))).replace(":0", ""), tree.rooted


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("((A,B),(C,D));", ("((A,B),(C,D));", True)),
        ("(((A,X)x,B)Ab,\r\n((C,D,Y),Z))top", ("((A,B)Ab,(C,D))top;", True)),
        ("(X,((A:1,B:2e-3)95/100:1,(C,D)0.9:1));", ("((A,B),(C,D));", True)),
        ("(A,B,(C,D));", ("(A,B,(C,D));", True)),
        ("(A:1,B:1,(C:1,D:1):1);", ("(A,B,(C,D));", False)),
        ("[&R] (A:1,B:1,(C:1,D:1)[&&NHX:S=x]:1);", ("(A,B,(C,D));", True)),
        ("((A,B)same,(C,D)same)A;", ("((A,B),(C,D));", True)),
    ],
)
def test_trees_as_programs_write_them(text, expected):
    assert shape(text) == expected


def test_names_with_spaces_and_quotes_go_round():
    genomes = ["E. coli K-12", "it's (a:b)", "B. sub", "x_y"]
    text, _ = shape("((E._coli_K-12,'it''s (a:b)'),('B. sub',x_y));", genomes)
    assert [
        leaf.name for leaf in Phylo.read(io.StringIO(text), "newick").get_terminals()
    ] == genomes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((A,B),(C,d));", "no leaf for 'D'. Its other leaves are 'd'"),
        ("((A,B),(C,(D,A)));", "more than one leaf for 'A'"),
    ],
)
def test_a_tree_must_have_each_genome_once(text, message):
    with pytest.raises(AllkinError, match=message):
        given_tree(text, "ABCD")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not in Newick format"),
        (b">p\nMKV\n", "not in Newick format"),
        (b"((A,B),C;", "not in Newick format"),
        (b"(A,B);\n(A,B);\n", "holds 2 trees"),
        (None, "cannot be read"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "tree.nwk").write_bytes(content)
    with pytest.raises(AllkinError, match=f"tree.nwk.*{message}"):
        read_newick(tmp_path / "tree.nwk")
