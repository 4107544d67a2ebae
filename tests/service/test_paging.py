import random

import pytest

from allkin.service.paging import Window


@pytest.mark.parametrize("seed", range(4))
def test_pages_equal_a_plain_filter_and_sort(seed):
    chance = random.Random(seed)

    def text():
        return "".join(chance.choices(["", "a", "B", "é", "WP_0000", "."], k=chance.randrange(6)))

    items = [{"k": k, "text": text(), "size": chance.randrange(9)} for k in range(200)]
    keys = {"text": lambda item: item["text"].lower().encode(), "size": lambda item: item["size"]}
    for _ in range(100):
        words, sort = chance.choice([[], ["b"], ["wp_", "."], ["none"]]), chance.choice(["", *keys])
        offset, descending = chance.choice([0, 5, 190, 1 << 62]), chance.random() < 0.5
        kept = [item for item in items if all(word in item["text"].lower() for word in words)]
        if sort:
            kept.sort(key=keys[sort], reverse=descending)
            kept.sort(key=lambda item: item[sort] == "")
        page = Window(1, offset, 20, words, sort, descending).of_records(items)
        assert (page["total"], page["items"]) == (len(kept), kept[offset : offset + 20])
