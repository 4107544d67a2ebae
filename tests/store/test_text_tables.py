import gzip

import numpy as np
import pytest

from allkin.protocol.runner import ThreadRunner
from allkin.store import text_tables
from allkin.store.columns import Labels


@pytest.mark.parametrize("rows", [0, 4, 23])
def test_the_bytes_depend_on_neither_chunks_nor_threads(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(text_tables, "BLOCK_CELLS", 16)
    words, others = ["", "é", "a b"], ["x", "y"]
    labels, k = Labels.of(words), np.arange(rows)
    columns = [("a", labels), ("b", Labels.of(others)), ("a", labels), ("c", 2)]
    whole = [k % 3, k % 2, 2 - k % 3, k / 4]
    text_tables.write_table(tmp_path / "one.gz", columns, [whole])
    with ThreadRunner(3) as runner:
        chunks = ([column[cut : cut + 5] for column in whole] for cut in range(0, 40, 5))
        text_tables.write_table(tmp_path / "many.gz", columns, chunks, runner)
    packed = (tmp_path / "one.gz").read_bytes()
    assert packed == (tmp_path / "many.gz").read_bytes()
    assert gzip.decompress(packed).decode().splitlines() == [
        "a\tb\ta\tc",
        *(f"{words[n % 3]}\t{others[n % 2]}\t{words[2 - n % 3]}\t{n / 4:.2f}" for n in range(rows)),
    ]
