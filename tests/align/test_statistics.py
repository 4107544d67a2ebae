from pathlib import Path

import pytest
from harness.chance_hits import chance_hits

from allkin.align.statistics import bit_scores, log_e_values


def test_one_more_bit_halves_the_e_value():
    assert 10 ** log_e_values([30, 31], 2**30) == pytest.approx([1, 0.5])
    assert bit_scores(200) > bit_scores(181) > 0


def test_e_values_count_the_hits_between_unrelated_proteins():
    proteomes = Path(__file__).parents[2] / "examples" / "proteomes"
    for found, expected in chance_hits(proteomes, residues=300_000, scores=[85, 95], seed=5):
        assert expected / 2 < found < expected * 2
