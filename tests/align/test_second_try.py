import numpy as np
import pytest

from allkin.align import second_try
from allkin.align.coarse_pass import CoarseMatrices
from allkin.align.pairs import PAIR, PairRule
from allkin.align.rule import Findings

FAINT, FAR = CoarseMatrices.FAINT, CoarseMatrices.at(np.float32([second_try.FAR]))[0]
NEAR = CoarseMatrices.at(np.float32([90]))[0]


@pytest.mark.parametrize(
    ("keep_biased", "coarse", "first_pass", "top", "refined", "matrix"),
    [
        (False, 300, 300, 310, (310, 150, True), None),
        (False, 140, 140, 145, (145, 150, False), None),
        (False, 300, 300, 310, (310, 150, False), FAR),  # too short, and may go on faintly
        (False, 250, 250, 310, (310, 70, False), NEAR),
        (False, 135, 134, 200, None, FAR),  # lacks only the first pass
        (False, 230, 110, 120, None, None),
        (True, 230, 110, 120, None, FAINT),  # cheap gaps chained its runs
        (True, 125, 110, 120, None, None),
    ],
)
def test_who_is_tried_again_and_how(keep_biased, coarse, first_pass, top, refined, matrix):
    pairs, rule = np.zeros(1, PAIR), PairRule(keep_biased=keep_biased)
    pairs[["score", "distance", "kept"]] = refined or (0, 0, False)
    scores = np.float64([[first_pass], [top]])
    found = Findings(pairs, *scores, np.int64([bool(refined)]), np.zeros(1, bool), None)
    again = second_try.widenings(found, np.float64([coarse]), rule)[0]
    assert (second_try.matrices(found, rule)[0] if again else None) == matrix
