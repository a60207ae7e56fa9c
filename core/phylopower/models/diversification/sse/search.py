"""Climbing the BiSSE likelihood, with rates that may reach 0.

The search is in x = log(1 + rate / offset), which is linear near 0 and logarithmic far from it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.sse.likelihood import SLOWEST, Problem, Work, evaluate
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inner_kernel, kernel
from phylopower.numerics.lanes import Lanes, exprel, fill, if_less, load, store
from phylopower.numerics.optimiser import Climb, Tolerances, climb_within, optimiser


class Search(NamedTuple):
    """Arrays are by rate."""

    problem: Problem
    work: Work
    slots: Ints  # the variable that sets each, or -1 if it is held
    offset: Floats
    cap: float
    held: Floats


@inner_kernel
def _log_likelihood(search: Search, positions: Floats) -> Lanes:
    for i in range(6):
        rate = fill(search.held[i])
        if search.slots[i] >= 0:
            x = load(positions, (search.slots[i],))
            rate = search.offset[i] * x * exprel(x)
        store(search.work.rates, (i,), if_less(rate, SLOWEST, SLOWEST, rate) if i < 2 else rate)
    evaluate(search.problem, search.work)
    return load(search.work.found, (0,))


_climb = optimiser(_log_likelihood)


def climb_over(slots: Sequence[int], steps: int) -> Climb:
    count = max(slots) + 1
    tolerances = Tolerances(3e-5, 1e-7, last_gain=1e-4, same_peak=0.03, most_steps=steps)
    return climb_within(np.zeros(count), np.zeros(count), tolerances)


@kernel
def highest_peak(search: Search, climb: Climb, starts: Floats, known: Floats) -> Floats:
    """The highest of the `known` peak and those above the rows of `starts`.

    A peak is its log-likelihood, whether its search converged, and then its six rates.
    """
    slots, offset, best = search.slots, search.offset, known.copy()
    x, peak = np.zeros(len(climb.low)), np.zeros(len(climb.low))
    for start in range(len(starts)):
        for i in range(6):
            search.held[i] = starts[start, i]
            if slots[i] >= 0:
                climb.high[slots[i]] = math.log1p(search.cap / offset[i])
                x[slots[i]] = math.log1p(min(starts[start, i], search.cap) / offset[i])
                peak[slots[i]] = math.log1p(best[2 + i] / offset[i])
        value, converged = _climb(search, climb, x, peak, best[0])
        if value > best[0]:
            best[0], best[1] = value, converged
            for i in range(6):
                rate = offset[i] * math.expm1(x[slots[i]]) if slots[i] >= 0 else search.held[i]
                best[2 + i] = max(rate, SLOWEST * (i < 2))
    return best
