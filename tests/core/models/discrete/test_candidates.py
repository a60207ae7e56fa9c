"""Choosing among simulated characters gives up early only where the search is hopeless."""

import numpy as np
import pytest

from phylopower.models.discrete.histories import Candidates, rate_into_each
from tests.trait_cases import yule

TRIES, FEWEST = 20_000, 40


def search(every, fewest):
    """Accepts one try in `every`. Gives the characters that it kept, and the tries that it made."""
    tried = 0

    def accepts(tips):
        nonlocal tried
        tried += len(tips)
        return np.arange(tried - len(tips) + 1, tried + 1) % every == 0

    candidates = Candidates(rate_into_each(yule(200), 2), np.ones(2))
    return candidates.accepted(np.random.default_rng(0), TRIES, 200, accepts, fewest), tried


@pytest.mark.parametrize("every", [1, 50, TRIES // FEWEST])
def test_a_search_that_can_succeed_keeps_the_same_characters(every):
    (kept, _), (patient, _) = search(every, FEWEST), search(every, 0)
    assert len(kept) >= FEWEST
    np.testing.assert_array_equal(kept, patient)


def test_a_hopeless_search_stops_early():
    assert search(TRIES, FEWEST)[1] < TRIES / 5
    assert search(TRIES, 0)[1] == TRIES
