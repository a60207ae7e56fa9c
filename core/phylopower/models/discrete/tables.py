"""Crossing a branch of any chain, by a table of transition matrices. `schedules.py` explains it.

A matrix is stored column by column. A function whose name begins with `un` is another's reverse: it
turns the slopes along that one's results into those along what it was given.
"""

import numpy as np

from phylopower.models.discrete.rows import from_row, local_vector
from phylopower.models.discrete.schedules import Schedule
from phylopower.models.discrete.work import Work, add, add_slope, copy, plain, value_of
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel
from phylopower.numerics.lanes import Lanes, fill, load, multiply_add, store


@inline_kernel
def set_rates(schedule: Schedule, work: Work) -> None:
    """Put Q h in each pace's part of the table."""
    changes, k = work.changes, work.states
    for pace in range(len(schedule.starts)):
        matrix = from_row(work.table, (schedule.starts[pace] + 1) * k * k)
        unit = schedule.units[pace] * value_of(work, schedule.multipliers[pace, 0])
        unit = unit * value_of(work, schedule.multipliers[pace, 1])
        for i in range(k):
            store(matrix, (i * k + i,), 0.0)
        for row in range(len(changes)):
            i, j = changes[row, 0], changes[row, 1]
            rate = unit * value_of(work, changes[row, 2]) * value_of(work, changes[row, 3])
            store(matrix, (j * k + i,), rate)
            add(matrix, i * k + i, 0.0 - rate)


@inline_kernel
def unset_rates(schedule: Schedule, work: Work) -> None:
    changes, k = work.changes, work.states
    for pace in range(len(schedule.starts)):
        slopes = from_row(work.table_slopes, (schedule.starts[pace] + 1) * k * k)
        first, second = schedule.multipliers[pace, 0], schedule.multipliers[pace, 1]
        multiple, along_pace = value_of(work, first) * value_of(work, second), fill(0.0)
        for row in range(len(changes)):
            i, j, rate, factor = changes[row, 0], changes[row, 1], changes[row, 2], changes[row, 3]
            slope = schedule.units[pace] * (load(slopes, (j * k + i,)) - load(slopes, (i * k + i,)))
            add_slope(work, rate, slope * multiple * value_of(work, factor))
            add_slope(work, factor, slope * multiple * value_of(work, rate))
            along_pace += slope * value_of(work, rate) * value_of(work, factor)
        add_slope(work, first, along_pace * value_of(work, second))
        add_slope(work, second, along_pace * value_of(work, first))


@inline_kernel
def _dot(matrix: Floats, first: int, stride: int, k: int, vector: Floats) -> Lanes:
    """A vector times a row of a matrix if the stride is k, or times a column if it is 1."""
    total = load(matrix, (first,)) * load(vector, (0,))
    for i in range(1, k):
        total = multiply_add(load(matrix, (first + i * stride,)), load(vector, (i,)), total)
    return total


@inline_kernel
def _add_outer(matrix: Floats, k: int, column: Floats, row: Floats, weight: float) -> None:
    for j in range(k):
        share = weight * load(row, (j,))
        for i in range(k):
            cell = (j * k + i,)
            store(matrix, cell, multiply_add(load(column, (i,)), share, load(matrix, cell)))


@inline_kernel
def multiply(schedule: Schedule, work: Work, k: int) -> None:
    """Fill the rest of the table, from Q h."""
    products, size, column = schedule.products, k * k, local_vector(work.table)
    for row in range(len(products)):
        target = from_row(work.table, products[row, 0] * size)
        left, right = from_row(work.table, products[row, 1] * size), products[row, 2] * size
        if right < 0:
            for cell in range(size):
                total = fill(0.0)
                for power in range(schedule.order, -1, -1):
                    term = load(left, (power * size + cell,))
                    total = multiply_add(total, 1.0 / (power + 1), term)
                store(target, (cell,), total)
            continue
        for j in range(work.states):  # unrolling this loop too would only slow the compiler
            copy(from_row(work.table, right + j * k), k, column)
            for i in range(k):
                store(target, (j * k + i,), _dot(left, i, k, k, column))


@inline_kernel
def unmultiply(schedule: Schedule, work: Work, k: int) -> None:
    products, size, along = schedule.products, k * k, work.table_slopes
    column, slopes = local_vector(work.table), local_vector(work.table)
    for row in range(len(products) - 1, -1, -1):
        target, left = products[row, 0] * size, products[row, 1] * size
        right = products[row, 2] * size
        if right < 0:
            weight = 1.0
            for power in range(1, schedule.order + 1):
                weight /= power
                for cell in range(work.states * k):
                    add(along, left + power * size + cell, weight * load(along, (target + cell,)))
            continue
        for j in range(work.states):
            copy(from_row(work.table, right + j * k), k, column)
            copy(from_row(along, target + j * k), k, slopes)
            _add_outer(from_row(along, left), k, slopes, column, 1.0)
            for i in range(k):
                slope = _dot(from_row(work.table, left), i * k, plain(1), k, slopes)
                add(from_row(along, right + j * k), i, slope)


@inline_kernel
def cross(
    schedule: Schedule, work: Work, k: int, step: Ints, vector: Floats, result: Floats
) -> None:
    for i in range(k):
        store(result, (i,), 0.0)
    for term in range(step[4]):
        matrix = from_row(work.table, (step[3] + term) * k * k)
        weight = schedule.weights[np.uint64(step[5] + term)]
        for i in range(k):
            part = _dot(matrix, i, k, k, vector)
            store(result, (i,), multiply_add(part, weight, load(result, (i,))))


@inline_kernel
def uncross(
    schedule: Schedule,
    work: Work,
    k: int,
    step: Ints,
    vector: Floats,
    slopes: Floats,
    result: Floats,
) -> None:
    """The slopes along the table's entries add up. A tip's own vector needs none."""
    is_tip, first, count, weights = step[1] < 0, step[3], step[4], step[5]
    for j in range(k):
        store(result, (j,), 0.0)
    for term in range(count):
        at, weight = (first + term) * k * k, schedule.weights[np.uint64(weights + term)]
        _add_outer(from_row(work.table_slopes, at), k, slopes, vector, weight)
        if is_tip:
            continue
        for j in range(k):
            part = _dot(from_row(work.table, at), j * k, plain(1), k, slopes)
            store(result, (j,), multiply_add(part, weight, load(result, (j,))))
