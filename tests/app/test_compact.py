import pytest
from genome_samples import proteins, result_bytes, table, write_genomes
from harness.stops import linked_copy

import allkin


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_later_genomes_find_the_clusters_of_an_erased_one(tmp_path, command, method):
    a, b, c = write_genomes(
        tmp_path / "in", a=proteins(1, range(15)), b=proteins(2), c=proteins(3, range(15))
    )
    allkin.run([a, b], out := tmp_path / "out", method=method, threads=1)
    stored = allkin.remove(out, "a").release.pair_count
    plain = linked_copy(out, tmp_path / "plain")
    status, printed, _ = command("compact", out, "--release", "1-1")
    assert status == 0
    assert printed.startswith("Gave up release 1, and kept release 2.")
    assert "it still holds 8 sequences, without names" in printed
    assert allkin.Results(out).release.pair_count < stored
    for project in (out, plain):
        allkin.run(c, project, threads=1)
    assert table(out) == table(plain)
    assert len(table(out)) == 12
    assert result_bytes(out)["families.tsv"] == result_bytes(plain)["families.tsv"]


def test_a_bad_range_is_a_usage_error(tmp_path, command):
    status, _, error = command("compact", tmp_path, "--release", "5-2")
    assert status == 2
    assert "'5-2' is not a release such as 3, or a range such as 1-5" in error
