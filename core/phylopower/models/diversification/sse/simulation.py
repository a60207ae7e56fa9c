"""Trees and states under BiSSE, and neutral traits on a given tree.

Only lineages with sampled descendants are drawn. With S_i(t) the chance of leaving one, such a
lineage splits at rate speciation_i S_i and changes state at rate transition_i S_j / S_i. So no time
is spent on extinct lineages, and a tree is conditioned on survival however unlikely that is.
Under a tilt, the u of `sse.process` takes the place of S.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from phylopower.models.discrete.histories import Candidates, rate_into_each
from phylopower.models.diversification.birth_death.composite import tree_from_ages
from phylopower.models.diversification.sample import UNKNOWN, SampledTree
from phylopower.models.diversification.sse.process import BisseProcess
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.numerics.kernels import kernel
from phylopower.trees.tree import Tree

_CELLS = 1024
# Rejection gives up after this many events, or branches painted, and so many more for each tip.
_MOST_WORK, _WORK_PER_TIP = 5_000_000, 10_000
_TRIES_EACH = 100  # for each further trait of a batch


class _Hazards(NamedTuple):
    """Rates that are constant within cells of age, which are finest near the tips."""

    age: Floats  # the cells' edges
    total: Floats  # by state, the integrated rate of any event from age 0 to each edge
    split_share: Floats  # by state and cell
    root_in_state_0: float


@lru_cache(maxsize=16)
def _hazards(process: BisseProcess) -> _Hazards:
    edges = np.linspace(0, 1, _CELLS + 1) ** 2
    survival, root_in_state_0, _ = process.solve(((edges[1:] + edges[:-1]) / 2).tolist())
    speciation, _, transition = np.reshape(process.rates, (3, 2, 1)) * process.age
    splits = speciation * survival
    events = splits + transition * survival[::-1] / survival + 1e-300
    total = np.cumulative_sum(events * np.diff(edges), axis=1, include_initial=True)
    total, split_share = np.ascontiguousarray(total), np.ascontiguousarray(splits / events)
    return _Hazards(edges * process.age, total, split_share, root_in_state_0)


def bisse_tree(
    rng: np.random.Generator,
    process: BisseProcess,
    sizes: tuple[int, int],
    rarer: tuple[int, int] | None = None,
) -> SampledTree | None:
    """A tree whose tips, and those in its rarer state, are within bounds. None on giving up."""
    rarer = rarer or (1, sizes[1])
    ages, states = _grow(rng, _hazards(process), sizes, rarer)
    if len(states) == 0:
        return None
    return SampledTree(tree_from_ages(ages), sum(process.sampling) / 2, states)


@kernel
def _grow(
    rng: np.random.Generator, hazards: _Hazards, sizes: tuple[int, int], rarer: tuple[int, int]
) -> tuple[Floats, Ints]:
    """Follow each left child to the present, while its sister waits. Returns tips left to right.

    A lineage's place in time is its cell plus the share of that cell below it.
    """
    (edges, total, split_share, root_in_state_0), (fewest, most) = hazards, sizes
    ages, states = np.empty(most), np.empty(most, np.int64)
    waiting_place, waiting_state = np.empty(most), np.empty(most, np.int64)
    work = _MOST_WORK + _WORK_PER_TIP * fewest
    while work > 0:
        place, state = _CELLS - 1e-12, int(rng.random() >= root_in_state_0)
        waiting_place[0], waiting_state[0] = place, state
        tips, waiting, ones = 0, 1, 0
        while tips + waiting < most and work > 0:
            work -= 1
            low, high = 0, int(place) + 1
            left = total[state, high] - (high - place) * (
                total[state, high] - total[state, high - 1]
            )
            left += math.log(1 - rng.random())
            if left > 0:
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if total[state, middle] < left else (low, middle)
                place = low + (left - total[state, low]) / (total[state, high] - total[state, low])
                if rng.random() < split_share[state, low]:
                    waiting_place[waiting], waiting_state[waiting] = place, state
                    waiting += 1
                else:
                    state = 1 - state
                continue
            states[tips], ones = state, ones + state
            if waiting == 0:
                if tips + 1 >= fewest and rarer[0] <= min(ones, tips + 1 - ones) <= rarer[1]:
                    return ages[:tips], states[: tips + 1]
                break
            waiting -= 1
            place, state = waiting_place[waiting], waiting_state[waiting]
            cell = int(place)
            ages[tips] = edges[cell] + (place - cell) * (edges[cell + 1] - edges[cell])
            tips += 1
    return ages[:0], states[:0]


def neutral_trait(
    rng: np.random.Generator,
    sample: SampledTree,
    transitions: tuple[float, float],
    root_in_state_0: float,
    rarer: tuple[int, int],
) -> SampledTree | None:
    """New states that leave the tree as it is, with a bounded count of the rarer state.

    A tip whose state is unknown stays so.
    """
    states = neutral_states(rng, sample, transitions, root_in_state_0, rarer, 1)
    return sample._replace(states=states[0]) if len(states) else None


def neutral_states(
    rng: np.random.Generator,
    sample: SampledTree,
    transitions: tuple[float, float],
    root_in_state_0: float,
    rarer: tuple[int, int],
    count: int,
    fewest: int = 0,
) -> Ints:
    """The tips' states for so many neutral traits, a row each. There are fewer on giving up.

    That comes sooner if not even the `fewest` that the caller can use are in reach.
    """
    assert sample.states is not None
    tree, known = sample.tree, sample.states != UNKNOWN
    tries = _MOST_WORK // tree.n_nodes + _WORK_PER_TIP // 2 + _TRIES_EACH * (count - 1)

    def is_as_rare(tips: Ints) -> Bools:
        ones = tips @ known
        fewer = np.minimum(ones, known.sum() - ones)
        return np.asarray((rarer[0] <= fewer) & (fewer <= rarer[1]))

    candidates = _candidates(tree, *transitions, root_in_state_0)
    return np.where(known, candidates.accepted(rng, tries, count, is_as_rare, fewest), UNKNOWN)


@lru_cache(maxsize=2)  # setting up takes longer than drawing one trait
def _candidates(tree: Tree, q01: float, q10: float, root_in_state_0: float) -> Candidates:
    root = np.array([root_in_state_0, 1 - root_in_state_0])
    return Candidates(rate_into_each(tree, 2), np.array([q10, q01]) * tree.height, root)
