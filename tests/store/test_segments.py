import numpy as np
import pytest
from store_samples import as_set, random_pairs

from allkin.store.pages import ArrayFile
from allkin.store.pairs import StoredPairs
from allkin.store.segments import Segment, build_segment, merge_segments, read_segment


@pytest.mark.parametrize("count", [0, 1, 8, 301])
def test_values_survive_building_and_merging(count):
    pairs = random_pairs(count, count, 40)
    merged = merge_segments([build_segment(some) for some in np.array_split(pairs, 5)])
    assert as_set([read_segment(merged)]) == as_set([pairs])
    assert read_segment(merged).tobytes() == read_segment(build_segment(pairs)).tobytes()
    columns = ["end2", "first", "biased"]
    assert sorted(read_segment(merged, columns).tolist()) == sorted(pairs[columns].tolist())


@pytest.mark.parametrize("lowest", [0, 2**31 - 61])
def test_selection_equals_a_filter(lowest):
    pairs, draw = random_pairs(2, 500, 60), np.random.default_rng(3)
    pairs["first"] += lowest
    pairs["second"] += lowest
    stored = StoredPairs([Segment(ArrayFile(build_segment(p))) for p in np.split(pairs, 2)])
    for sizes in draw.integers(0, 25, (40, 2)):
        ones, others = (lowest + draw.integers(0, 61, size) for size in sizes)
        for among in (None, ones, others):
            forward, backward = (
                np.isin(pairs[a], ones) & (among is None or np.isin(pairs[b], among))
                for a, b in (("first", "second"), ("second", "first"))
            )
            assert as_set(stored.select(ones, among)) == as_set([pairs[forward | backward]])


def test_a_look_up_reads_no_page_without_its_answer(monkeypatch):
    stored = StoredPairs([Segment(ArrayFile(build_segment(random_pairs(4, 3000, 1000))))])
    read_pages, counts = ArrayFile.read_pages, []

    def counting(file, name, pages):
        counts.append(len(pages) * (name == "ends"))
        return read_pages(file, name, pages)

    monkeypatch.setattr(ArrayFile, "read_pages", counting)
    found = sum(map(len, stored.select([500])))
    assert 0 < sum(counts) <= found < 20
