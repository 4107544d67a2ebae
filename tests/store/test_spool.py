import numpy as np
import pytest

from allkin.store.spool import Spool

ROW = np.dtype([("key", "<i4"), ("order", "<i8")])


@pytest.mark.parametrize("room", [1, 40, 399, 1000])
@pytest.mark.parametrize("places", [None, [3, 0, -1, 3, 1, 1, 7, -1, 2, 5], [-1] * 10])
def test_parts_hold_whole_places_in_order(tmp_path, monkeypatch, room, places):
    monkeypatch.setattr("allkin.store.spool._LEAST_CHUNK_ROWS", 30)
    rows = np.empty(400, ROW)
    rows["key"], rows["order"] = np.random.default_rng(0).integers(0, 9, 400), np.arange(400)
    with Spool(ROW, "key", 10, room, tmp_path) as spool:
        for some in np.array_split(rows, 7):
            spool.add(some)
        parts = list(spool.parts(places and np.array(places)))
    place = np.array(places or range(10))
    covered = [k for run, _ in parts for k in range(run.start, run.stop)]
    assert covered == list(range(place.max() + 1))
    for run, part in parts:
        wanted = np.isin(place[rows["key"]], range(run.start, run.stop))
        assert part.tolist() == rows[wanted].tolist()
        assert len(part) <= room or run.stop - run.start == 1
