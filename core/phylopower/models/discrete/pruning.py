"""A chain's log-likelihood by pruning (Felsenstein 1981), and its slopes by the reverse."""

import math

from phylopower.models.discrete import closed_form, tables, two_states
from phylopower.models.discrete.passes import AGAIN, BACK, UP, follow
from phylopower.models.discrete.schedules import CLOSED_FORM, TWO_STATES, Schedule
from phylopower.models.discrete.work import (
    EQUILIBRIUM,
    WEIGHTED,
    Work,
    add,
    add_slope,
    plain,
    value_of,
)
from phylopower.numerics.kernels import inline_kernel, inner_kernel
from phylopower.numerics.lanes import Lanes, fill, load, log, store

_LEAST_RATE = 1e-30  # added to every rate, so that any chain has one equilibrium
_NUDGE = 1e-7  # of a rate, for the equilibrium's slopes


@inner_kernel
def _at_equilibrium(work: Work, root: int) -> Lanes:
    """The mean of the root's vector under the equilibrium, which is left at the scratch's end.

    States are eliminated without any subtraction (Grassmann, Taksar & Heyman 1985).
    """
    k, rates, changes = work.states, work.scratch, work.changes
    for cell in range(k * k):
        store(rates, (cell,), _LEAST_RATE)
    for row in range(len(changes)):
        rate = value_of(work, changes[row, 2]) * value_of(work, changes[row, 3])
        add(rates, changes[row, 0] * k + changes[row, 1], rate)
    for last in range(k - 1, 0, -1):
        leaving = fill(0.0)
        for j in range(last):
            leaving += load(rates, (last * k + j,))
        for i in range(last):
            share = load(rates, (i * k + last,)) / leaving
            store(rates, (i * k + last,), share)
            for j in range(last):
                add(rates, i * k + j, share * load(rates, (last * k + j,)))
    total, mean = fill(0.0), fill(0.0)
    for j in range(k):
        frequency = fill(1.0 if j == 0 else 0.0)
        for i in range(j):
            frequency += load(rates, (k * k + i,)) * load(rates, (i * k + j,))
        store(rates, (k * k + j,), frequency)
        total += frequency
    for j in range(k):
        store(rates, (k * k + j,), load(rates, (k * k + j,)) / total)
        mean += load(rates, (k * k + j,)) * load(work.vectors, (root + j,))
    return mean


@inner_kernel
def _join_at_root(work: Work, root: int, with_slopes: bool) -> Lanes:
    """The likelihood, from the root's vector. That is replaced by the slopes of its log."""
    k, vectors, total, squares = work.states, work.vectors, fill(0.0), fill(0.0)
    if work.root == EQUILIBRIUM:
        for index in range(len(work.values) - 2 if with_slopes else 0):
            value = load(work.values, (index,))
            step = _NUDGE * (value + 1e-3)
            mean = _at_equilibrium(work, root)
            store(work.values, (index,), value + step)
            store(work.slopes, (index,), (_at_equilibrium(work, root) / mean - 1.0) / step)
            store(work.values, (index,), value)
        mean = _at_equilibrium(work, root)
        for i in range(k):
            store(vectors, (root + i,), load(work.scratch, (k * k + i,)) / mean)
        return mean
    for i in range(k):
        total += load(vectors, (root + i,))
        squares += load(vectors, (root + i,)) * load(vectors, (root + i,))
    for i in range(k):
        weighted = 2.0 * load(vectors, (root + i,)) / squares - 1.0 / total
        store(vectors, (root + i,), weighted if work.root == WEIGHTED else 1.0 / total)
    return squares / total if work.root == WEIGHTED else total / k


@inline_kernel
def _go_back(schedule: Schedule, work: Work) -> None:
    """From the slopes along the root's vector to those along the parameters."""
    for row in range(len(work.table_slopes)):
        store(work.table_slopes, (row,), 0.0)
    if schedule.method == CLOSED_FORM:  # the root's equilibrium may have taken the scratch
        closed_form.set_frequencies(work, work.states)
    last = (len(schedule.steps) - 1) // schedule.segment * schedule.segment
    for start in range(last, -1, -schedule.segment):
        if start < last:
            follow(schedule, work, plain(AGAIN), start)
        follow(schedule, work, plain(BACK), start)
    if schedule.method == CLOSED_FORM:
        closed_form.unset_rates(schedule, work)
    else:
        tables.unset_rates(schedule, work)


@inner_kernel
def evaluate(schedule: Schedule, work: Work, with_slopes: bool) -> None:
    """From `work.values` and the tips' cells, to its `height` and `slopes`. NaN is impossible."""
    rest, method = len(work.values) - 2, schedule.method  # the value 1 - λ is at `rest`
    if work.signal >= 0:
        store(work.values, (rest,), 1.0 - load(work.values, (work.signal,)))
    for index in range(len(work.slopes)):
        store(work.slopes, (index,), 0.0)
    if method == TWO_STATES:
        exponent = two_states.prune(schedule, work)
    else:
        if method == CLOSED_FORM:
            closed_form.set_rates(schedule, work)
        else:
            tables.set_rates(schedule, work)
        exponent = follow(schedule, work, plain(UP), plain(0))
    likelihood = _join_at_root(work, schedule.root * work.states, with_slopes)
    store(work.height, (), log(likelihood) + exponent * math.log(2))
    if with_slopes and method == TWO_STATES:
        two_states.finish(work)
    elif with_slopes:
        _go_back(schedule, work)
        add_slope(work, work.signal, 0.0 - load(work.slopes, (rest,)))
