"""Crossing a branch of a chain with two states, or with one rate.

At a total rate s such a chain draws its state anew, from fixed frequencies. After a time t it has
done so with chance u = 1 - exp(-s t), and a branch turns the vector v into (1 - u) v + u m, where m
is the mean of v under those frequencies.
"""

from phylopower.models.discrete.schedules import Schedule
from phylopower.models.discrete.work import Work, add, add_slope, value_of
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel
from phylopower.numerics.lanes import Lanes, decay, fill, load, multiply_add, store


@inline_kernel
def set_frequencies(work: Work, k: int) -> Lanes:
    """Put the first state's frequency, and each other state's, in the scratch. Returns s."""
    into_first, into_other = fill(0.0), fill(0.0)
    for row in range(len(work.changes)):
        before, after = work.changes[row, 0], work.changes[row, 1]
        if before == 1 and after == 0:
            into_first = value_of(work, work.changes[row, 2])
        if before == 0 and after == 1:
            into_other = value_of(work, work.changes[row, 2])
    total = into_first + (k - 1) * into_other + 1e-150
    store(work.scratch, (0,), into_first / total)
    store(work.scratch, (1,), into_other / total)
    return total


@inline_kernel
def _multiple(schedule: Schedule, work: Work, pace: int) -> Lanes:
    first, second = schedule.multipliers[pace, 0], schedule.multipliers[pace, 1]
    return value_of(work, first) * value_of(work, second)


@inline_kernel
def set_rates(schedule: Schedule, work: Work) -> None:
    """The table holds only the total rate of each pace."""
    total = set_frequencies(work, work.states)
    for pace in range(len(schedule.multipliers)):
        store(work.table, (pace,), total * _multiple(schedule, work, pace))


@inline_kernel
def _mean(work: Work, k: int, vector: Floats) -> Lanes:
    others = load(vector, (1,))
    for i in range(2, k):
        others += load(vector, (i,))
    first = load(work.scratch, (0,)) * load(vector, (0,))
    return multiply_add(load(work.scratch, (1,)), others, first)


@inline_kernel
def cross(
    schedule: Schedule, work: Work, k: int, step: Ints, vector: Floats, result: Floats
) -> None:
    kept, drawn = decay(load(work.table, (step[3],)) * schedule.weights[step[5]])
    store(work.drawn, (step[0],), drawn)
    shared = drawn * _mean(work, k, vector)
    for i in range(k):
        store(result, (i,), multiply_add(kept, load(vector, (i,)), shared))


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
    """Adds to the table's slopes: along each pace's rate, and last along the second frequency."""
    drawn, mean = load(work.drawn, (step[0],)), _mean(work, k, vector)
    kept, total, gain = 1.0 - drawn, fill(0.0), fill(0.0)
    for i in range(k):
        total += load(slopes, (i,))
        gain = multiply_add(load(slopes, (i,)), mean - load(vector, (i,)), gain)
    add(work.table_slopes, step[3], gain * kept * schedule.weights[step[5]])
    total, gap = total * drawn, load(vector, (1,)) - load(vector, (0,))
    add(work.table_slopes, len(schedule.multipliers), total * gap)
    for i in range(k if step[1] >= 0 else 0):
        shared = total * load(work.scratch, (min(i, 1),))
        store(result, (i,), multiply_add(kept, load(slopes, (i,)), shared))


@inline_kernel
def unset_rates(schedule: Schedule, work: Work) -> None:
    """From the table's slopes to those along the parameters."""
    k, along_frequency = work.states, load(work.table_slopes, (len(schedule.multipliers),))
    total = set_frequencies(work, k)
    along_total = fill(0.0)
    for pace in range(len(schedule.multipliers)):
        first, second = schedule.multipliers[pace, 0], schedule.multipliers[pace, 1]
        slope = load(work.table_slopes, (pace,))
        along_total += slope * _multiple(schedule, work, pace)
        add_slope(work, first, slope * total * value_of(work, second))
        add_slope(work, second, slope * total * value_of(work, first))
    add_slopes(work, k, along_total, along_frequency)


@inline_kernel
def add_slopes(work: Work, k: int, along_total: Lanes, along_frequency: Lanes) -> None:
    """From the slopes along s and the second state's frequency, to those along the rates."""
    total = set_frequencies(work, k)
    if k > 2:
        add_slope(work, work.changes[0, 2], k * along_total)
        return
    for row in range(len(work.changes)):
        before = work.changes[row, 0]
        share = (1 - 2 * before) * load(work.scratch, (before,)) / total
        add_slope(work, work.changes[row, 2], along_total + along_frequency * share)
