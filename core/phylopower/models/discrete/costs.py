"""Estimates of CPU time, from which tasks are sized and work is queued. They change no result."""

from phylopower.engine.costs import Cost
from phylopower.models.discrete.chain import NONE, Chain
from phylopower.models.discrete.model import MkModel
from phylopower.models.discrete.starts import (
    LANES,
    Effort,
    careful_effort,
    profiling_effort,
    usual_effort,
)

_SET_UP, _SET_UP_A_TIP = 5e-4, 1e-7
# Seconds for each tip, in one lane's pass:
_TWO_STATES = 1.1e-9
_STATE = 6e-10  # for each state and four more, with a closed form
_CELL = 6e-10  # for each cell of a matrix, with tables
_PRODUCTS = 10  # the table's, as a number of tips for each state
_HIDDEN = 3.5  # how many times as long a climb is along the ridges that hidden states make
_CAREFUL = 5  # how many times as long a climb is from a far start, on the close likelihood
_DRAW = 1.6e-9  # seconds for each tip and state


def _climb_seconds(chain: Chain, searched: int, tips: int) -> float:
    k, has_signal = chain.states, chain.signal != NONE
    paces = (1 + (chain.paces is not None)) * (1 + has_signal)
    crossed = tips * (1 + has_signal / 2) * (_HIDDEN if chain.has_hidden_states else 1)
    if not chain.has_closed_form:
        pruning = _CELL * k * k * (crossed + _PRODUCTS * k * paces)
    else:
        pruning = crossed * (_TWO_STATES if k == 2 and paces == 1 else _STATE * (k + 4))
    stepping = 2e-7 + 1e-8 * searched**2 + 2e-10 * searched**3
    return (pruning + stepping) * (8 + searched / 4 if searched else 2)


def search_cost(chain: Chain, searched: int, tips: int = 0, effort: Effort | None = None) -> Cost:
    """A data set on its own leaves most lanes idle, which is part of what data sets share."""
    tips, effort = tips or chain.tree.n_tips, effort or usual_effort(chain, searched)
    climb = _climb_seconds(chain, searched, tips)
    climbs = 1 if tips > 10 * effort.plenty else (2 * effort.agreeing + effort.most) / 3
    climbs += 1.2 * (not effort.is_close)
    return Cost(_SET_UP + _SET_UP_A_TIP * tips + 2 * LANES * climb, climbs * climb)


def careful_seconds(model: MkModel) -> float:
    chain, searched = model.chain, len(model.free)
    climb = _CAREFUL * _climb_seconds(chain, searched, chain.tree.n_tips)
    return careful_effort(chain, searched).most * climb


def fit_cost(model: MkModel, held: tuple[int, ...] = (), tips: int = 0) -> Cost:
    shared, each = search_cost(model.chain, len(model.free) - bool(held), tips)
    return Cost(shared, each * max(len(held), 1))


def profile_cost(model: MkModel, index: int) -> Cost:
    searched = len(model.free) - 1
    return search_cost(model.chain, searched, effort=profiling_effort(model.chain, searched))


def simulation_cost(model: MkModel, tips: int) -> Cost:
    k = model.chain.states
    return Cost(3e-4 + 4e-8 * k * k * tips, _DRAW * (k + 3) * tips)
