"""Following a schedule's steps from the tips to the root, and back again for the slopes."""

import numpy as np

from phylopower.models.discrete import closed_form, tables
from phylopower.models.discrete.rows import allows, from_row, local_vector
from phylopower.models.discrete.schedules import CLOSED_FORM, TABLES, Schedule
from phylopower.models.discrete.work import Work, copy, plain
from phylopower.numerics.arrays import Floats
from phylopower.numerics.kernels import inline_kernel, inner_kernel
from phylopower.numerics.lanes import Lanes, fill, if_less, load, normaliser, store

# The whole way up; one segment up again, for the vectors that were not kept; one segment back.
UP, AGAIN, BACK = range(3)


@inline_kernel
def _take(work: Work, k: int, source: int, other: int, vector: Floats) -> tuple[Lanes, Lanes]:
    """Fill the `vector` that a step begins with. Returns 2^-e, which keeps it in range, and e."""
    if source < 0:
        for i in range(k):
            store(vector, (i,), allows(work.cells, -1 - source, work.seen_as[i]))
        return fill(1.0), fill(0.0)
    first, second = from_row(work.vectors, source * k), from_row(work.vectors, other * k)
    if other < 0:
        copy(first, k, vector)
        return fill(1.0), fill(0.0)
    total = fill(0.0)
    for i in range(k):
        product = load(first, (i,)) * load(second, (i,))
        store(vector, (i,), product)
        total += product
    # The data may be impossible, and interpolation can leave a chance just below 0.
    return normaliser(if_less(total, 1e-300, 1.0, total))


@inline_kernel
def _prune(
    schedule: Schedule, work: Work, k: int, method: int, start: int, stop: int, is_again: bool
) -> Lanes:
    vector, result, exponent = local_vector(work.vectors), local_vector(work.vectors), fill(0.0)
    for number in range(start, stop):
        step = schedule.steps[np.uint64(number)]
        scale, power = _take(work, k, step[1], step[2], vector)
        exponent += power
        if step[4] == 0:
            copy(vector, k, result)
        elif method == TABLES:
            tables.cross(schedule, work, k, step, vector, result)
        else:
            closed_form.cross(schedule, work, k, step, vector, result)
        # By now a vector that outlasts its segment holds its slopes, which must not be lost.
        is_spared = is_again and step[0] > schedule.segment
        target = from_row(work.vectors, 0 if is_spared else step[0] * k)
        for i in range(k):
            store(target, (i,), load(result, (i,)) * scale)
    return exponent


@inline_kernel
def _unprune(schedule: Schedule, work: Work, k: int, method: int, start: int, stop: int) -> None:
    """Each step turns the slopes along its target into those along its sources."""
    vectors = work.vectors
    vector, slopes, result = local_vector(vectors), local_vector(vectors), local_vector(vectors)
    for number in range(stop - 1, start - 1, -1):
        step = schedule.steps[np.uint64(number)]
        target, source, other = from_row(vectors, step[0] * k), step[1], step[2]
        scale, _ = _take(work, k, source, other, vector)
        for i in range(k):
            store(slopes, (i,), load(target, (i,)) * scale)
        if step[4] == 0:
            copy(slopes, k, result)
        elif method == TABLES:
            tables.uncross(schedule, work, k, step, vector, slopes, result)
        else:
            closed_form.uncross(schedule, work, k, step, vector, slopes, result)
        first, second = from_row(vectors, source * k), from_row(vectors, other * k)
        if other >= 0:
            for i in range(k):
                a, b = load(first, (i,)), load(second, (i,))
                store(first, (i,), load(result, (i,)) * b)
                store(second, (i,), load(result, (i,)) * a)
        elif source >= 0:
            copy(result, k, first)


@inline_kernel
def _follow(schedule: Schedule, work: Work, k: int, method: int, way: int, start: int) -> Lanes:
    stop = len(schedule.steps)
    if way != UP:
        stop = min(start + schedule.segment, stop)
    if way != BACK:
        if way == UP and method == TABLES:
            tables.multiply(schedule, work, k)
        return _prune(schedule, work, k, method, start, stop, way == AGAIN)
    _unprune(schedule, work, k, method, start, stop)
    if start == 0 and method == TABLES:
        tables.unmultiply(schedule, work, k)
    return fill(0.0)


@inner_kernel
def follow(schedule: Schedule, work: Work, way: int, start: int) -> Lanes:
    """From the step `start`. The way UP gives the power of two by which the root's vector is short.

    The usual numbers of states get their own copies of the code, whose loops are unrolled.
    """
    k, by_tables = work.states, plain(TABLES)
    if schedule.method == CLOSED_FORM:
        return _follow(schedule, work, k, plain(CLOSED_FORM), way, start)
    if k == 3:
        return _follow(schedule, work, plain(3), by_tables, way, start)
    if k == 4:
        return _follow(schedule, work, plain(4), by_tables, way, start)
    if k == 5:
        return _follow(schedule, work, plain(5), by_tables, way, start)
    return _follow(schedule, work, k, by_tables, way, start)
