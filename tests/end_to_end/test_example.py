"""The README's first command, on the real example.

expected/exhaustive_pairs.tsv.gz is the pairs.tsv.gz of `--method exhaustive`. The other files there
are those of the default run.
"""

from pathlib import Path

import polars as pl
import pytest
from genome_samples import command

EXAMPLE = Path(__file__).parents[2] / "examples" / "proteomes"
EXPECTED = Path(__file__).with_name("expected")
NAMES = ["genome1", "protein1", "genome2", "protein2"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project = tmp_path_factory.mktemp("example") / "out"
    run = command("run", EXAMPLE, "-o", project)
    assert run.returncode == 0, run.stderr
    return project / "results"


@pytest.mark.parametrize("name", ["single_copy_orthogroups.tsv", "species_tree.nwk"])
def test_the_tables_are_as_stored(results, name):
    assert (results / name).read_text() == (EXPECTED / name).read_text()


def test_the_pairs_are_those_of_the_exhaustive_method(results):
    found, exhaustive = (
        pl.read_csv(path, separator="\t", quote_char=None)
        for path in (results / "pairs.tsv.gz", EXPECTED / "exhaustive_pairs.tsv.gz")
    )
    both = exhaustive.join(found, NAMES)
    unbiased = pl.col("biased") == 0
    assert len(both.filter(unbiased)) >= 0.999 * len(exhaustive.filter(unbiased))
    assert len(both) >= 0.999 * len(found)
    assert ((both["score"] - both["score_right"]).abs() < 0.1).mean() >= 0.985
