from io import BytesIO

import numpy as np
import pytest

from allkin.store.damage import Damaged
from allkin.store.pages import ArrayFile, ArrayWriter

RECORD = np.dtype([("id", "<i4"), ("name", "S3"), ("pair", "<f8", (2,)), ("flag", "u1")])


def written(arrays):
    writer = ArrayWriter(data := BytesIO())
    for start in range(0, 100, 7):
        for name, rows in arrays.items():
            writer.append(name, rows[start : start + 7], page_rows=5)
    writer.finish(answer=42)
    return data.getvalue()


@pytest.fixture
def arrays():
    noise = np.random.default_rng(0).integers(0, 256, 53 * RECORD.itemsize, np.uint8)
    return {"records": noise.view(RECORD), "bytes": noise[:20], "none": np.empty(0, "<i2")}


def test_any_range_or_selection_comes_back_exactly(arrays):
    file, draw = ArrayFile(written(arrays)), np.random.default_rng(1)
    assert file.facts == {"answer": 42}
    for name, rows in arrays.items():
        assert (file.length(name), file.read(name).dtype) == (len(rows), rows.dtype)
        for start, stop in draw.integers(0, 60, (50, 2)).tolist():
            assert file.read(name, start, stop).tobytes() == rows[start:stop].tobytes()
        for share in (0, 0.1, 0.3, 0.9):
            positions = np.flatnonzero(draw.random(len(rows)) < share)
            assert file.take(name, positions).tobytes() == rows[positions].tobytes()


def test_rows_of_another_layout_are_refused(arrays):
    with pytest.raises(Damaged, match="records in a layout"):
        ArrayFile(written(arrays)).read_into("records", 0, np.empty(3, RECORD.descr[:-1]))


def test_every_changed_byte_and_every_cut_is_noticed(arrays):
    data = written({"bytes": arrays["bytes"]})
    for place, byte in enumerate(data):
        flipped = data[:place] + bytes([byte ^ 1 << place % 8]) + data[place + 1 :]
        for damaged in (flipped, data[:place]):
            with pytest.raises(Damaged, match=r"checksum|wrong size"):
                ArrayFile(damaged).read("bytes")


def test_another_whole_file_under_the_name_is_refused(tmp_path, arrays):
    (path := tmp_path / "file").write_bytes(data := written(arrays))
    with pytest.raises(Damaged, match="file does not match its checksum"):
        ArrayFile(path, len(data), "0" * 32).read("bytes")
