import random
from itertools import combinations

import numpy as np
import pytest

from halluspan.agreement import Votes, kappa


def test_agreement_is_the_share_of_agreeing_pairs():
    rng = random.Random(0)
    for _ in range(100):
        length = rng.randrange(1, 20)
        people = np.array([rng.choices([0, 1], k=length) for _ in range(rng.randrange(2, 8))])
        pairs = np.mean([a == b for a, b in combinations(people, 2)])
        assert Votes(people.mean(axis=0), len(people)).agreement() == pytest.approx(pairs)


def test_a_tie_counts():
    votes = Votes(np.array([0.25, 0.5, 0.75, 1]), 4)
    assert [votes.spans(percent) for percent in (50, 75, 100)] == [[(1, 4)], [(2, 4)], [(3, 4)]]


def test_agreement_needs_a_pair_and_a_character():
    assert Votes(np.ones(3), 1).agreement() is None and Votes(np.ones(0), 4).agreement() is None


def test_kappa_is_zero_by_chance_and_undefined_with_no_marks():
    found = kappa(np.array([1, 0.82, 1]), np.array([0.3, 0.1, 0]))
    assert found == pytest.approx([1, 0, np.nan], nan_ok=True)
