import gzip
import shutil

import allkin
from allkin.protocol.runner import ThreadRunner
from allkin.store import pair_table, text_tables


def test_workers_that_sort_the_pairs_themselves_write_the_same_bytes(
    project, tmp_path, monkeypatch
):
    results = allkin.remove(shutil.copytree(project, tmp_path / "copy"), "small")
    monkeypatch.setattr(pair_table, "SECTION_PROTEINS", 3)
    monkeypatch.setattr(pair_table, "TASK_ROWS", 9)
    monkeypatch.setattr(text_tables, "BLOCK_CELLS", 13 * 4)
    written, kinds = [], []
    for remote in False, True:
        with ThreadRunner(2) as runner:
            runner.remote, runner.room_to_keep, submit = remote, 1 << 28, runner.submit
            runner.submit = lambda call, submit=submit: kinds.append(call.kind) or submit(call)
            pair_table.write_all_pairs(results.release, tmp_path / "pairs.gz", 1 << 28, runner)
        written.append((tmp_path / "pairs.gz").read_bytes())
    assert kinds.count("stretch_text") > 2
    assert written[0] == written[1]
    expected = (results.folder / "pairs.tsv.gz").read_bytes()
    assert gzip.decompress(written[0]) == gzip.decompress(expected)
