import shutil

import numpy as np

import allkin
from allkin.protocol.runner import ThreadRunner
from allkin.query import names
from allkin.store.release import Release


def test_a_change_reads_only_its_genomes_and_gives_the_index_of_a_fresh_start(
    annotated_files, tmp_path, monkeypatch
):
    out, files = tmp_path / "out", [shutil.copy(path, tmp_path) for path in annotated_files]
    allkin.run(files[1:], out, threads=1)
    read, annotate = [], names.annotate
    monkeypatch.setattr(names, "annotate", lambda *given: read.append(1) or annotate(*given))
    allkin.run(files[0], out, threads=1)
    ncbi = tmp_path / "ncbi.faa"
    ncbi.write_bytes(ncbi.read_bytes().replace(b"hexokinase", b"glucokinase"))
    allkin.run(ncbi, out, replace=True, threads=1)
    results = allkin.remove(out, "uniprot")
    assert len(read) == 2
    assert results.find("glucokinase")["protein"].tolist() == ["WP_000000004.1"]
    assert allkin.Results(out, 2).find("hexokinase")["protein"].tolist() == ["WP_000000004.1"]

    release = Release.open(out)
    monkeypatch.setattr(release, "earlier", lambda name: None)
    with ThreadRunner(2) as runner:
        fresh = names.derive(release, {}, runner=runner)
    for name, array in fresh.arrays.items():
        np.testing.assert_array_equal(release.derived(names.NAME).read(name), array)
    assert b"gyrA" not in fresh.read("genes").tobytes()
