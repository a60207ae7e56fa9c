"""Where the climbs up a chain's likelihood start, and how many are enough."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from phylopower.models.discrete.chain import NONE, Chain
from phylopower.montecarlo.streams import stream
from phylopower.numerics.arrays import Floats

LANES = 16  # as in `numerics/lanes.py`, which cannot be imported without loading the compiler
_CAREFUL_WORK = 2e7  # tips times cells of the matrix times climbs, beyond which fewer are made


class Effort(NamedTuple):
    batch: int  # climbs that are added at a time
    agreeing: int  # that must reach the highest peak
    most: int
    is_close: bool = False  # they climb the close likelihood, and not the rough one
    plenty: float = math.inf  # with so many changes a data set has one peak, and needs one climb


def usual_effort(chain: Chain, searched: int) -> Effort:
    """For a replicate. Its rare misses are too small to move a threshold."""
    if chain.has_hidden_states:
        return Effort(4, 3, 8) if searched < 6 else Effort(4, 5, 16)
    if searched < 2:
        return Effort(1, 1, 1, is_close=True)
    if searched == chain.size == chain.states == 2 and chain.uses.all():
        return Effort(1, 2, 2, is_close=True, plenty=30)
    return Effort(4, 3, 6) if chain.has_closed_form else Effort(2, 2, 3)


def profiling_effort(chain: Chain, searched: int) -> Effort:
    """For the many fits to the user's data that give an interval."""
    if searched < 3 and not chain.has_hidden_states:
        return Effort(4, 3, 8)
    return Effort(4, 5, 24)


def careful_effort(chain: Chain, searched: int) -> Effort:
    """For the one fit to the user's data."""
    affordable = _CAREFUL_WORK / (chain.tree.n_tips * chain.states**2 + searched**3)
    has_more_peaks = chain.has_hidden_states or chain.signal != NONE
    wanted = min(max(searched - 1, 1) * (1 + has_more_peaks), 12)
    count = LANES * max(min(wanted, int(affordable / LANES)), 1)
    return Effort(LANES, count, count, is_close=True)


def starting_values(chain: Chain, numbers: range, changes: Floats) -> Floats:
    """Shape (data sets, starts, parameters), from the fewest changes that each data set needs."""
    seen, tips = int(chain.seen_as.max()) + 1, chain.tree.n_tips
    # Parsimony misses more of the changes, the nearer the tips are to a random scatter.
    missed = 1 / (1 - (changes / (0.55 * tips * (1 - 1 / seen) ** 0.8)).clip(max=0.8))
    is_visible = (chain.rates != NONE) & (chain.seen_as[:, None] != chain.seen_as)
    usual = (
        np.maximum(changes, 0.5) * missed / (chain.total_length * is_visible.mean() * chain.states)
    )
    shapes = np.array([_shape(chain, number) for number in numbers])
    is_change = np.isin(np.arange(chain.size), chain.rates[is_visible])
    return np.where(is_change, usual[:, None, None] * shapes, shapes)


@cache
def _chances(number: int, size: int) -> tuple[Floats, Floats]:
    rng = stream(0, "start", number)
    return rng.standard_normal(size), rng.random(4)


def _shape(chain: Chain, number: int) -> Floats:
    """Rates of change as multiples of the usual one, and the other parameters as they are."""
    (normals, uniforms), k, is_rate = _chances(number, chain.size), chain.states, chain.uses > 0
    if number < 2:
        shape = np.where(is_rate, (1.0, 8.0)[number], (5.0, 0.2)[number])
        if chain.has_hidden_states and chain.factors is None:  # equal classes would stay equal
            first = chain.rates[: int(chain.seen_as.max()) + 1]
            shape *= np.where(np.isin(np.arange(chain.size), first), 0.1, 2.0 - number)
    else:
        shape = np.exp((1.5 + number // 8 % 2) * normals + 2 * uniforms[0] * is_rate)
        # A state that is seldom entered must be the root's, and a fast pair acts as one state.
        entering, (first, second) = chain.rates[:, number % k], (uniforms[1:3] * k).astype(int)
        shape[entering[entering != NONE]] *= 0.03
        pair = chain.rates[[first, second], [second, first]]
        shape[pair[pair != NONE]] *= 30.0 if number % 3 == 1 else 1.0
    if number == LANES - 1:  # saturation, which a dip can cut off from every lower start
        shape = np.where(is_rate, 1e4, shape)
    if chain.signal != NONE:
        shape[chain.signal] = (0.9, 0.4)[number] if number < 2 else uniforms[3]
        if number > LANES and number % 8 > 5:  # little signal, and a state that is never entered
            shape = np.where(is_rate, 0.3 * shape**0.3, 0.4 * (number // 8 % 2))
            shape[entering[entering != NONE]] = 0.0
        elif number % 2 and number > 2:  # fast change in which only the closest relatives are alike
            shape = np.where(is_rate, 3 * 15 ** uniforms[3] * shape**0.3, shape)
            shape[chain.signal] = 1.0 if number % 4 == 1 else 0.97
    return shape
