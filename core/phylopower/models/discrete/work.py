"""The arrays in which a chain's likelihood is worked out.

Each lane holds its own data set and its own parameter values. With k states, a vector takes k rows
of lanes and a matrix k * k.
"""

from typing import NamedTuple, get_args

import numpy as np

from phylopower.models.discrete.chain import MOST_CHAIN_STATES, NONE, Chain, Root
from phylopower.models.discrete.schedules import CLOSED_FORM, Schedule
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel
from phylopower.numerics.lanes import WIDTH, Lanes, aligned, load, store

FLAT, EQUILIBRIUM, WEIGHTED = range(3)


class Work(NamedTuple):
    states: int
    root: int
    signal: int
    seen_as: Ints
    cells: Ints  # (tips, WIDTH), of 32 bits
    changes: Ints  # rows of a state, the next, and the two values whose product is the rate
    values: Floats  # the chain's parameters, then 1 - λ, and last 1, which NONE addresses
    slopes: Floats  # of the log-likelihood, along each of those
    height: Floats  # the log-likelihood
    table: Floats
    table_slopes: Floats
    vectors: Floats  # on the way back, each is replaced by its slopes
    drawn: Floats  # with a closed form, the chance of a draw on the branch that gave each vector
    scratch: Floats


def work_for(chain: Chain, schedule: Schedule, with_slopes: bool) -> Work:
    k, (before, after) = chain.states, np.nonzero(chain.rates != NONE)
    factors = np.full((k, k), NONE) if chain.factors is None else chain.factors
    changes = np.column_stack([before, after, chain.rates[before, after], factors[before, after]])
    assert k <= MOST_CHAIN_STATES  # the room in a `local_vector`
    # The closed forms keep a few single rows in the table, and no matrices.
    table = aligned(max(schedule.entries, len(schedule.multipliers)), k, k)
    table[schedule.starts] = table[schedule.starts + schedule.order + 1] = np.eye(k)[..., None]
    values = aligned(chain.size + 2)
    values[:] = 1.0
    return Work(
        k,
        get_args(Root).index(chain.root),
        chain.signal,
        chain.seen_as,
        np.zeros((chain.tree.n_tips, WIDTH), dtype=np.int32),
        np.ascontiguousarray(changes),
        values,
        aligned(len(values)),
        aligned(),
        table.reshape(-1, WIDTH),
        aligned(len(table) * k * k * with_slopes),
        aligned(schedule.vectors * k),
        aligned(schedule.vectors * (schedule.method == CLOSED_FORM)),
        aligned(k * k + k),
    )


@inline_kernel
def add(array: Floats, row: int, x: Lanes) -> None:
    store(array, (row,), load(array, (row,)) + x)


@inline_kernel
def value_of(work: Work, index: int) -> Lanes:
    return load(work.values, (index if index >= 0 else len(work.values) - 1,))


@inline_kernel
def add_slope(work: Work, index: int, x: Lanes) -> None:
    if index >= 0:
        add(work.slopes, index, x)


@inline_kernel
def copy(source: Floats, k: int, target: Floats) -> None:
    for i in range(k):
        store(target, (i,), load(source, (i,)))


@inline_kernel
def plain(number: int) -> int:
    """numba would compile a callee again for each literal that it is given."""
    return number + 0
