import random

import pytest
from store_samples import LETTERS, change, genome

from allkin.store import catalogue, protein_pairs, segments, tables, text_tables
from allkin.store.project import Project


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(tables, "SCAN_ROWS", 17)
    monkeypatch.setattr(tables, "PAGE_BYTES", 8)
    monkeypatch.setattr(segments, "PAGE_ROWS", 8)
    monkeypatch.setattr(segments, "INDEX_PAGE_ROWS", 8)
    monkeypatch.setattr(segments, "CHUNK_PAGES", 3)
    monkeypatch.setattr(catalogue, "ANNOTATION_ROWS", 3)
    monkeypatch.setattr(protein_pairs, "CHUNK_ROWS", 50)
    monkeypatch.setattr(text_tables, "BLOCK_CELLS", 800)


@pytest.fixture
def history(tmp_path):
    """Additions, a removal, a replacement and a return. Gives each release's genomes."""
    draw = random.Random(1)
    b, a, c, new_b = (genome(name, draw.choices(LETTERS, k=11)) for name in ("b", "a", "ç", "b"))
    with Project.open(tmp_path) as project:
        change(project, [b, a])
        change(project, [c])
        change(project, remove=["a"])
        change(project, [new_b], ["b"])
        change(project, [a])
    return {1: [a, b], 2: [a, b, c], 3: [b, c], 4: [new_b, c], 5: [a, new_b, c]}
