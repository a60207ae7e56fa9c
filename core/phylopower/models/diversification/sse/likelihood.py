"""The likelihood of k states with rates of their own (Maddison, Midford & Otto 2007).

For state i, with S = 1 - E, and B the transition rates with speciation_i - extinction_i less all
transitions out of i on the diagonal:

    dS_i/dt = sum_j B_ij S_j - speciation_i S_i^2
    dD_i/dt = sum_j B_ij D_j - 2 speciation_i S_i D_i

On an ultrametric tree S depends on age alone, and D is linear. So one Taylor series per segment of
time gives S and the k by k flow G for every branch of a piece (`sse.pieces`) at once. A lineage is
held as the vector y for which D(t) = G(t) y. Each segment is as long as the series' last term
allows, which bounds the error and keeps G well conditioned at any rates.

Rates are per tree height: k of speciation, k of extinction, then the transitions row by row. A
sweep takes sixteen sets of them, which share their segments. So the differences between nearby
sets are smooth enough to give derivatives.
"""

import math
from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.sse.pieces import (
    ABOVE,
    FIRST_NODE,
    FIRST_ROW,
    KIND,
    LEFT,
    RIGHT,
    TIPS,
    TOP,
    Pieces,
)
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, lean_kernel
from phylopower.numerics.lanes import (
    WIDTH,
    Lanes,
    aligned,
    fill,
    if_less,
    load,
    log,
    multiply_add,
    normaliser,
    sqrt,
    store,
)

WEIGHTED, EQUILIBRIUM, GIVEN = range(3)
ROOT_RULES = {"weighted": WEIGHTED, "equilibrium": EQUILIBRIUM}

# The least speciation rate. The likelihood can peak as it nears 0, where it is itself 0 / 0.
SLOWEST = 1e-12

ORDER = 12
LAST_TERM = 1e-7  # per unit of age, so that many short segments add up to no larger an error
KEPT_SERIES = 128  # later segments share one series, which the gradient must expand again
_LAST_COEFFICIENT = 1 / math.factorial(ORDER)
_LN2 = math.log(2)

D, SURVIVAL, WEIGHT, ONE_SIDE, OTHER_SIDE = range(5)  # the rows of `Work.vectors`
START, SPAN = range(2)  # the columns of `Tape.times`
PIECE, NODES_END, SLOTS_FROM, SLOTS_END = range(4)  # and of `Tape.marks`


class Problem(NamedTuple):
    """The tips show state i as i % 2."""

    pieces: Pieces
    sampling: Floats  # (pieces, k)
    root: int  # EQUILIBRIUM needs k = 2
    # (k,): where the root is GIVEN. A tuple compiles kernels for its k alone, which pays for k = 2.
    root_weights: Floats | tuple[float, float]
    conditioned: bool
    last_term: float = LAST_TERM


class Tape(NamedTuple):
    """What a sweep notes for `sse.gradient`. Without room for any segment, it notes nothing."""

    times: Floats  # (segments, 2)
    marks: Ints  # (segments, 4)
    starts: Floats  # (segments, k + 2, WIDTH): S, the drift, and the scale at the end
    moves: Ints  # (slots, 2): the row that was carried into a slot, and its slot before


class Work(NamedTuple):
    """Scratch space. The last axis of each array of floats holds the lanes."""

    rates: Floats  # (k + k * k,): the input of `evaluate`
    found: Floats  # (1 + k,): its output: the log-likelihood, and each state's chance at the root
    matrix: Floats  # (k, k): B
    series: Floats  # (kept, ORDER + 1, k, 1 + k): S, then the columns of G
    flows: Floats  # (rows or 1, k + 1, k): G at a node, then the node's scale
    triangle: Floats  # (k, k)
    vectors: Floats  # (5, k)
    y: Floats  # (slots, k)
    slot: Ints  # (rows,): where each row's y is
    live: Ints  # (rows,): those that may still wait for their parent
    tape: Tape


def workspace(problem: Problem, segments: int = 0, slots: int = 0) -> Work:
    """With room to note so many `segments`, and lineages that are carried over their ends."""
    rows, k = len(problem.pieces.age), len(problem.root_weights)
    tape = Tape(
        np.empty((segments, 2)),
        np.empty((segments, 4), np.int64),
        aligned(segments, k + 2, zeroed=False),
        np.empty((rows + slots if segments else 0, 2), np.int64),
    )
    return Work(
        aligned(k + k * k),
        aligned(1 + k),
        aligned(k, k),
        aligned(KEPT_SERIES if segments else 1, ORDER + 1, k, 1 + k, zeroed=False),
        aligned(rows if segments else 1, k + 1, k, zeroed=False),
        aligned(k, k),
        aligned(5, k),
        aligned(rows + (slots if segments else rows), k, zeroed=False),
        np.empty(rows, np.int64),
        np.empty(rows, np.int64),
        tape,
    )


@inline_kernel
def transition(k: int, i: int, j: int) -> int:
    """Where the rate from state i to state j is among the rates."""
    return 2 * k + i * (k - 1) + j - (j > i)


@inline_kernel
def _magnitude(x: Lanes) -> Lanes:
    return if_less(x, 0.0, 0.0 - x, x)


@inline_kernel
def expand(problem: Problem, work: Work, series: Floats, drift: Lanes) -> float:
    """Continue the series of S and of G / exp(drift t) from S. Returns the longest safe segment.

    Taking out the mean growth rate of D leaves a flatter series, and so longer segments.
    """
    k, matrix = len(problem.root_weights), work.matrix
    for i in range(k):
        for j in range(k):
            store(series, (0, i, 1 + j), 1.0 if i == j else 0.0)
    for m in range(ORDER):
        for i in range(k):
            speciation, loss = load(work.rates, (i,)), fill(0.0)
            for c in range(1, k, 2):  # summing `loss` again costs less than loading S again
                loss = one = two = fill(0.0)
                for r in range(m + 1):
                    s = load(series, (m - r, i, 0))
                    loss = multiply_add(s, load(series, (r, i, 0)), loss)
                    one = multiply_add(s, load(series, (r, i, c)), one)
                    two = multiply_add(s, load(series, (r, i, c + 1)), two)
                one = one * (speciation * -2.0) - drift * load(series, (m, i, c))
                two = two * (speciation * -2.0) - drift * load(series, (m, i, c + 1))
                for j in range(k):
                    one = multiply_add(load(matrix, (i, j)), load(series, (m, j, c)), one)
                    two = multiply_add(load(matrix, (i, j)), load(series, (m, j, c + 1)), two)
                store(series, (m + 1, i, c), one * (1 / (m + 1)))
                store(series, (m + 1, i, c + 1), two * (1 / (m + 1)))
            slope = 0.0 - speciation * loss
            for j in range(k):
                slope = multiply_add(load(matrix, (i, j)), load(series, (m, j, 0)), slope)
            store(series, (m + 1, i, 0), slope * (1 / (m + 1)))
    last, survival = fill(0.0), fill(1e-300)
    for i in range(k):
        last += _magnitude(load(series, (ORDER, i, 0)))
        survival += load(series, (0, i, 0))
    # Where S stands still, as without extinction, its derivatives still move as D does.
    cube = drift * drift * drift
    last = last / survival + _LAST_COEFFICIENT * (cube * cube) * (cube * cube)
    for i in range(k):
        for c in range(1, k + 1):
            last += _magnitude(load(series, (ORDER, i, c)))
    store(work.triangle, (0, 0), last)
    largest = 0.0
    for lane in range(WIDTH):
        if work.triangle[0, 0, lane] > largest:
            largest = work.triangle[0, 0, lane]
    return float((problem.last_term / largest) ** (1 / (ORDER - 1)))


@inline_kernel
def _sum(series: Floats, i: int, column: int, t: float) -> Lanes:
    total = load(series, (ORDER, i, column))
    for m in range(ORDER - 1, -1, -1):
        total = multiply_add(total, t, load(series, (m, i, column)))
    return total


@inline_kernel
def flow_at(k: int, series: Floats, t: float, scale: Lanes, flow: Floats) -> None:
    for i in range(k):
        for j in range(k):
            store(flow, (i, j), _sum(series, i, 1 + j, t) * scale)


@inline_kernel
def times(k: int, flow: Floats, y: Floats, slot: int, i: int) -> Lanes:
    """Entry i of G y."""
    total = load(flow, (i, 0)) * load(y, (slot, 0))
    for j in range(1, k):
        total = multiply_add(load(flow, (i, j)), load(y, (slot, j)), total)
    return total


@inline_kernel
def arriving(k: int, is_kept_as_d: bool, flow: Floats, y: Floats, slot: int, i: int) -> Lanes:
    """Entry i of a child's D at its parent."""
    if is_kept_as_d:
        return load(y, (slot, i))
    d = times(k, flow, y, slot, i)
    return if_less(d, 0.0, 0.0, d)


@inline_kernel
def divide(k: int, triangle: Floats, vectors: Floats, row: int) -> None:
    """Divide a vector by `triangle`, a matrix too near the identity to need pivots."""
    for j in range(k):
        inverse = 1 / load(triangle, (j, j))
        store(triangle, (j, j), inverse)
        for i in range(j + 1, k):
            share = load(triangle, (i, j)) * inverse
            for c in range(j + 1, k):
                store(triangle, (i, c), load(triangle, (i, c)) - share * load(triangle, (j, c)))
            store(vectors, (row, i), load(vectors, (row, i)) - share * load(vectors, (row, j)))
    for i in range(k - 1, -1, -1):
        rest = load(vectors, (row, i))
        for j in range(i + 1, k):
            rest -= load(triangle, (i, j)) * load(vectors, (row, j))
        store(vectors, (row, i), rest * load(triangle, (i, i)))


@inline_kernel
def _join(k: int, pieces: Pieces, work: Work, node: int, flow: Floats) -> Lanes:
    """Make a node's D from its children's. Returns the power of two by which it was scaled.

    It is kept as D itself if the row above has the same age, and otherwise as y.
    """
    age, links, y, vectors = pieces.age, pieces.links, work.y, work.vectors
    left, right, total = links[node, LEFT], links[node, RIGHT], fill(0.0)
    for i in range(k):
        d = arriving(k, age[left] == age[node], flow, y, work.slot[left], i)
        if right >= 0:
            d *= arriving(k, age[right] == age[node], flow, y, work.slot[right], i)
            d *= load(work.rates, (i,))
        store(vectors, (D, i), d)
        total += d
    scale, exponent = normaliser(total)
    store(flow, (k, 0), scale)
    for i in range(k):
        store(y, (node, i), load(vectors, (D, i)) * scale)
    if age[links[node, ABOVE]] != age[node]:
        for i in range(k):
            for j in range(k):
                store(work.triangle, (i, j), load(flow, (i, j)))
        divide(k, work.triangle, y, node)
    work.slot[node] = node
    return exponent


@inline_kernel
def _join_two(
    pieces: Pieces, work: Work, node: int, flow: Floats, series: Floats, t: float
) -> Lanes:
    """`_join` for two states, whose G fits in registers. That saves a fifth of BiSSE's time."""
    age, links, y = pieces.age, pieces.links, work.y
    g00, g01 = _sum(series, 0, 1, t), _sum(series, 0, 2, t)
    g10, g11 = _sum(series, 1, 1, t), _sum(series, 1, 2, t)
    if len(work.tape.times):  # only the gradient reads G again
        store(flow, (0, 0), g00)
        store(flow, (0, 1), g01)
        store(flow, (1, 0), g10)
        store(flow, (1, 1), g11)
    d0 = d1 = fill(1.0)
    for side in (LEFT, RIGHT):
        child = links[node, side]
        if child >= 0:
            y0, y1 = load(y, (work.slot[child], 0)), load(y, (work.slot[child], 1))
            if age[child] != age[node]:
                y0, y1 = multiply_add(g01, y1, g00 * y0), multiply_add(g11, y1, g10 * y0)
                y0, y1 = if_less(y0, 0.0, 0.0, y0), if_less(y1, 0.0, 0.0, y1)
            d0, d1 = d0 * y0, d1 * y1
    if links[node, RIGHT] >= 0:
        d0, d1 = d0 * load(work.rates, (0,)), d1 * load(work.rates, (1,))
    scale, exponent = normaliser(d0 + d1)
    store(flow, (2, 0), scale)
    d0, d1 = d0 * scale, d1 * scale
    if age[links[node, ABOVE]] != age[node]:  # Cramer's rule
        scale = 1 / (g00 * g11 - g01 * g10)
        d0, d1 = (g11 * d0 - g01 * d1) * scale, (g00 * d1 - g10 * d0) * scale
    store(y, (node, 0), d0)
    store(y, (node, 1), d1)
    work.slot[node] = node
    return exponent


@inline_kernel
def _equilibrium(rates: Floats) -> Lanes:
    """The share of state 0 among two."""
    q01, q10 = load(rates, (4,)), load(rates, (5,))
    gap = load(rates, (0,)) - load(rates, (2,)) - load(rates, (1,)) + load(rates, (3,))
    b = gap - q01 - q10
    square = b * b + 4 * gap * q10
    root = sqrt(if_less(0.0, square, square, 0.0))
    return if_less(0.0, b, (b + root) / (2 * gap), if_less(b, root, 2 * q10 / (root - b), 0.5))


@inline_kernel
def _at_root(problem: Problem, work: Work, total: Lanes) -> None:
    """Add the root's share to the log-likelihood so far, and fill `work.found`."""
    k, vectors = len(problem.root_weights), work.vectors
    mass = chance = mean = survival = fill(0.0)
    for i in range(k):
        mass, chance = mass + load(vectors, (D, i)), chance + load(vectors, (SURVIVAL, i))
    scale, exponent = normaliser(chance)
    for i in range(k):
        d, s = load(vectors, (D, i)), load(vectors, (SURVIVAL, i)) * scale
        weight = d / mass if problem.root == WEIGHTED else fill(problem.root_weights[i])
        if problem.root == EQUILIBRIUM:
            weight = 1 - load(vectors, (WEIGHT, 0)) if i else _equilibrium(work.rates)
        store(vectors, (WEIGHT, i), weight)
        mean, survival = mean + weight * d, survival + weight * load(work.rates, (i,)) * s * s
    total += log(mean)
    if problem.conditioned:
        total -= log(survival) + 2 * _LN2 * exponent
    store(work.found, (0,), if_less(total, math.inf, total, -math.inf))
    for i in range(k):
        share = load(vectors, (WEIGHT, i)) * load(vectors, (D, i)) / mean
        store(work.found, (1 + i,), if_less(total, math.inf, share, 1 / k))


@inline_kernel
def _fill_matrix(k: int, work: Work) -> None:
    for i in range(k):
        net = load(work.rates, (i,)) - load(work.rates, (k + i,))
        for j in range(k):
            if j != i:
                store(work.matrix, (i, j), load(work.rates, (transition(k, i, j),)))
                net -= load(work.matrix, (i, j))
        store(work.matrix, (i, i), net)


@lean_kernel
def evaluate(problem: Problem, work: Work) -> int:
    """From `work.rates` to `work.found`. Returns the number of segments, or 0 on failing.

    Each y is scaled by a power of two, kept in `twos`. A y that is carried over the end of a
    segment moves to a new slot if there is a tape, and else between the two slots of its row.
    """
    k, pieces, tape = len(problem.root_weights), problem.pieces, work.tape
    age, links, y, live, vectors = pieces.age, pieces.links, work.y, work.live, work.vectors
    is_taped, segment, used = len(tape.times) > 0, 0, len(age)
    total = twos = fill(0.0)
    store(work.found, (0,), -math.inf)
    _fill_matrix(k, work)
    for piece in range(len(pieces.rows)):
        first, node = pieces.rows[piece, FIRST_ROW], pieces.rows[piece, FIRST_NODE]
        top, lineages = pieces.rows[piece, TOP], pieces.rows[piece, TIPS]
        for row in range(first, node):
            live[row - first], work.slot[row] = row, row
            for i in range(k):
                is_ruled_out = links[row, KIND] == 1 - i % 2
                store(y, (row, i), 0.0 if is_ruled_out else problem.sampling[piece, i])
        for i in range(k):
            store(vectors, (SURVIVAL, i), problem.sampling[piece, i])
        start, n_live = 0.0, node - first
        while node <= top:
            series = work.series[min(segment, len(work.series) - 1)]
            drift = fill(0.0)
            for i in range(k):
                s = load(vectors, (SURVIVAL, i))
                store(series, (0, i, 0), s)
                drift += (load(work.matrix, (i, i)) - 2 * load(work.rates, (i,)) * s) * (1 / k)
            reach = start + expand(problem, work, series, drift)
            end = min(reach, age[top])
            is_full = is_taped and (segment == len(tape.times) or used + top - first >= len(y))
            if is_full or not reach > start:
                return 0
            time, slots_from = 0.0, used  # `time` is summed over lineages
            while node <= top and age[node] <= end:
                t, flow = age[node] - start, work.flows[node if is_taped else 0]
                if k > 2:
                    flow_at(k, series, t, fill(1.0), flow)
                    twos += _join(k, pieces, work, node, flow)
                else:
                    twos += _join_two(pieces, work, node, flow, series, t)
                ended = (links[node, LEFT] >= first) + (links[node, RIGHT] >= first) - (node < top)
                live[n_live], time = node, time + ended * t
                node, n_live, lineages = node + 1, n_live + 1, lineages - ended
            total, scale = total + drift * (time + lineages * (end - start)), fill(1.0)
            for i in range(k):
                store(vectors, (SURVIVAL, i), _sum(series, i, 0, end - start))
            if node <= top:
                flow, size = work.flows[0], fill(0.0)
                for i in range(k):
                    size += load(y, (work.slot[first], i))
                scale, exponent = normaliser(size)
                flow_at(k, series, end - start, scale, flow)
                twos, waiting, n_live = twos + lineages * exponent, n_live, 0
                for index in range(waiting):
                    row = live[index]
                    if links[row, ABOVE] < node:
                        continue
                    old = work.slot[row]
                    new = 2 * row + len(age) - old
                    if is_taped:
                        tape.moves[used, 0], tape.moves[used, 1] = row, old
                        new, used = used, used + 1
                    for i in range(k):
                        store(y, (new, i), times(k, flow, y, old, i))
                    live[n_live], work.slot[row], n_live = row, new, n_live + 1
            if is_taped:
                tape.times[segment, START], tape.times[segment, SPAN] = start, end - start
                tape.marks[segment, PIECE], tape.marks[segment, NODES_END] = piece, node
                tape.marks[segment, SLOTS_FROM], tape.marks[segment, SLOTS_END] = slots_from, used
                for i in range(k):
                    store(tape.starts, (segment, i), load(series, (0, i, 0)))
                store(tape.starts, (segment, k), drift)
                store(tape.starts, (segment, k + 1), scale)
            start, segment = end, segment + 1
    for i in range(k):
        store(vectors, (D, i), load(y, (len(age) - 1, i)))
    _at_root(problem, work, total + twos * _LN2)
    return segment
