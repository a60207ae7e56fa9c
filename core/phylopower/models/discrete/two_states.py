"""The quickest pruning, for two states on a tree with one pace. See `closed_form.py` for its terms.

The slopes along the total rate s and the second state's frequency p travel up the tree with the
likelihoods. So there is no pass back, and only a small stack of unfinished clades is kept. Each
exp(-s t) is a product of three entries of a table, one for each digit of t, and a short series.
"""

from phylopower.models.discrete.closed_form import add_slopes, set_frequencies
from phylopower.models.discrete.rows import allows, from_row
from phylopower.models.discrete.schedules import DIGITS, MERGE, RESCALE, Schedule
from phylopower.models.discrete.work import Work
from phylopower.numerics.arrays import Floats
from phylopower.numerics.kernels import inline_kernel
from phylopower.numerics.lanes import Lanes, exp, fill, load, multiply_add, normaliser, store

_ROWS = 6  # of a clade: its two likelihoods, their slopes along s, and those along p


@inline_kernel
def _fill_table(schedule: Schedule, table: Floats, rate: Lanes) -> None:
    radix, unit = schedule.entries, schedule.units[0]
    for place in range(DIGITS):
        factor, power = exp(rate * -unit), fill(1.0)
        for digit in range(radix):
            store(table, (place * radix + digit,), power)
            power *= factor
        unit *= radix


@inline_kernel
def _multiply(vectors: Floats, at: int, x: Lanes, along_s: Lanes, along_p: Lanes) -> None:
    old = load(vectors, (at,))
    store(vectors, (at,), old * x)
    store(vectors, (at + 2,), multiply_add(load(vectors, (at + 2,)), x, old * along_s))
    store(vectors, (at + 4,), multiply_add(load(vectors, (at + 4,)), x, old * along_p))


@inline_kernel
def _pass_on(vectors: Floats, at: int, merges: bool, x: Lanes, s: Lanes, p: Lanes) -> None:
    if merges:
        _multiply(vectors, at - _ROWS, x, s, p)
    else:
        store(vectors, (at,), x)
        store(vectors, (at + 2,), s)
        store(vectors, (at + 4,), p)


@inline_kernel
def prune(schedule: Schedule, work: Work) -> Lanes:
    """Returns the power of two by which the root's vector is too small."""
    vectors, table = from_row(work.vectors, 0), from_row(work.table, 0)
    steps, weights, exponent = schedule.steps, schedule.weights, fill(0.0)
    scratch = from_row(work.scratch, 0)
    store(scratch, (2,), set_frequencies(work, work.states))
    store(scratch, (0,), 0.0 - load(scratch, (0,)))  # p - 1
    _fill_table(schedule, table, load(scratch, (2,)))
    for step in range(len(steps)):
        tip, at, merges = steps[step, 0], steps[step, 1], steps[step, 2] >= MERGE
        x = load(scratch, (2,)) * weights[2 * step + 1]
        series = multiply_add(multiply_add(x, 1 / 120, -1 / 24), x, 1 / 6)
        series = x * multiply_add(multiply_add(series, x, -1 / 2), x, 1.0)
        kept = load(table, (steps[step, 3],)) * load(table, (steps[step, 4],))
        kept *= load(table, (steps[step, 5],))
        drawn = multiply_add(kept, series, 1.0 - kept)
        if tip >= 0:
            own = allows(work.cells, tip, 0), allows(work.cells, tip, 1)
        else:
            own = load(vectors, (at,)), load(vectors, (at + 1,))
        gap = own[1] - own[0]
        shift = drawn * gap
        shift_s = (gap - shift) * weights[2 * step]
        if tip >= 0:
            for i in range(2):
                share = load(scratch, (1 - i,))
                x = multiply_add(share, shift, own[1] if i else own[0])
                _pass_on(vectors, at + i, merges, x, share * shift_s, shift)
        else:
            gap = load(vectors, (at + 3,)) - load(vectors, (at + 2,))
            shift_s = multiply_add(drawn, gap, shift_s)
            shift_p = drawn * (load(vectors, (at + 5,)) - load(vectors, (at + 4,)))
            for i in range(2):
                share = load(scratch, (1 - i,))
                x = multiply_add(share, shift, load(vectors, (at + i,)))
                s = multiply_add(share, shift_s, load(vectors, (at + 2 + i,)))
                p = multiply_add(share, shift_p, load(vectors, (at + 4 + i,)) + shift)
                _pass_on(vectors, at + i, merges, x, s, p)
        if steps[step, 2] == RESCALE:
            at -= _ROWS
            scale, power = normaliser(load(vectors, (at,)) + load(vectors, (at + 1,)) + 1e-305)
            exponent += power
            for row in range(at, at + _ROWS):
                store(vectors, (row,), load(vectors, (row,)) * scale)
    return exponent


@inline_kernel
def finish(work: Work) -> None:
    """From the slopes along the root's vector to those along the parameters."""
    vectors, along_s, along_p = work.vectors, fill(0.0), fill(0.0)
    for i in range(2):
        along_s = multiply_add(load(vectors, (i,)), load(vectors, (i + 2,)), along_s)
        along_p = multiply_add(load(vectors, (i,)), load(vectors, (i + 4,)), along_p)
    add_slopes(work, work.states, along_s, along_p)
