"""The steps by which a kernel finds a chain's likelihood, with no exponential for each branch.

For each set of rates the kernel fills one table of transition matrices, exp(Q n h), where h is a
very short time and n runs over whole numbers with few binary digits. Each entry is the product of
two before it, and the first comes from a series. This needs no eigenvalues, so it serves any Q.

A branch is then a weighted sum of a few entries, with weights that do not depend on the rates.
Interpolating between the nearest entries is quick, and close enough to climb by. The exact
likelihood takes one entry for each hexadecimal digit of the branch's length, and a series for the
remainder.

A chain with a closed form needs no table. Its steps give a branch's pace and its time instead.

The way back, for the slopes, needs every vector again. On a large tree they would not fit in the
processor's cache, so the steps are cut into *segments* that reuse the same few vectors. Only those
that a later segment reads are kept, and the way back works out the others again.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from phylopower.models.discrete.chain import NONE, Chain
from phylopower.numerics.arrays import Floats, Ints
from phylopower.trees.tree import Tree

TABLES, CLOSED_FORM, TWO_STATES = range(3)  # the modules that can follow a schedule
DIGITS = 3  # of a time, in `two_states.py`
MERGE, RESCALE = 1, 2
_DIGIT_BITS = 4
_SERIES_REACH = 0.03  # of the series in `two_states.py`
_UNSCALED_TIPS = 8
# Steps times states: up to the first number they make one segment, and else segments of the second.
_MOST_UNCUT, _SEGMENT = 2**15, 2**10


class Precision(NamedTuple):
    order: int  # of the series
    reach: float  # the most changes that are expected in the time h
    bits: int  # the significant binary digits of the table's times
    stencil: int  # entries to interpolate between, or 0 for the exact likelihood


ROUGH = Precision(2, 1 / 2, 2, 2)
CLOSE = Precision(4, 1 / 16, 3, 4)
EXACT = Precision(9, 1 / 16, _DIGIT_BITS, 0)


class Schedule(NamedTuple):
    """A *pace* is a multiple of Q, and has its own part of the table.

    That part holds the powers of Q h from 0 to `order`, and then the transition matrices.
    """

    method: int
    order: int
    entries: int  # of the whole table
    starts: Ints  # (paces,): where each one's part begins
    units: Floats  # (paces,): its h
    multipliers: Ints  # (paces, 2): the two values whose product it is
    products: Ints  # rows of an entry and its two factors; with NONE, the series that starts there
    # A step's columns are its target vector; its source, or -1 minus a tip's number; NONE or a
    # second source to multiply by; and the first entry, the number of entries and the first weight
    # of its branch's matrix. With no entries it crosses no branch.
    steps: Ints
    weights: Floats
    segment: int  # Each has this many steps, and reuses the vectors from 1 to this number.
    vectors: int  # Vector 0 takes what is worked out again but must not be stored.
    root: int


_MOST_TIPS_KEPT = 30_000  # a challenged test holds a dozen chains
_made = WeakKeyDictionary[Chain, dict[tuple[bytes, Precision], Schedule]]()


class _Pace(NamedTuple):
    nodes: Ints
    times: Floats
    multipliers: tuple[int, int]


class _Layer(NamedTuple):
    """One step along each of some branches."""

    nodes: Ints
    first: Ints
    weights: Floats  # (nodes, entries)


def _paces(chain: Chain) -> Iterator[_Pace]:
    """Under λ a tip's branch is crossed twice. The value 1 - λ follows the chain's own."""
    tree = chain.tree
    owners = np.full(tree.n_nodes, NONE) if chain.paces is None else chain.paces
    for owner in np.unique(owners[1:]).tolist():
        nodes = 1 + np.flatnonzero(owners[1:] == owner)
        yield _Pace(nodes, tree.length[nodes] / tree.height, (owner, chain.signal))
        if chain.signal != NONE and len(tips := nodes[tree.is_tip[nodes]]):
            yield _Pace(tips, tree.depth[tips] / tree.height, (owner, chain.size))


def _interpolating(times: Floats, precision: Precision) -> tuple[Ints, Floats]:
    """Each time's stencil of whole numbers, and their Lagrange weights."""
    count, octaves = precision.stencil, math.ceil(math.log2(times.max() + 2)) + 2
    grid = np.unique(np.arange(2**precision.bits)[:, None] << np.arange(octaves))
    first = (np.searchsorted(grid, times, "right") - count // 2).clip(0)
    stencils, weights = grid[first[:, None] + np.arange(count)], np.ones((len(times), count))
    for own in range(count):
        for other in set(range(count)) - {own}:
            weights[:, own] *= (times - stencils[:, other]) / (
                stencils[:, own] - stencils[:, other]
            )
    return stencils, weights


def _addition_chain(wanted: Ints) -> dict[int, int]:
    """In order, each number that must be in the table, and one of two parts that add up to it."""
    parts, waiting = {0: 0, 1: 0}, np.unique(wanted).tolist()[::-1]
    while waiting:
        if (number := waiting.pop()) not in parts:
            top = 1 << number.bit_length() - 1
            is_double = number == top or (number % 2 == 0 and number // 2 in parts)
            parts[number] = number // 2 if is_double else top
            waiting += [parts[number], number - parts[number]]
    return dict(sorted(parts.items()))


def _part(
    pace: _Pace, unit: float, start: int, precision: Precision
) -> tuple[list[tuple[int, int, int]], list[_Layer]]:
    """One pace's products, of which the last is its last entry, and its layers of steps."""
    order, times = precision.order, pace.times / unit
    layers = []
    if precision.stencil:
        stencils, weights = _interpolating(times, precision)
        taken = [(pace.nodes, stencils, weights)]
    else:
        rest, whole = np.modf(times)
        series = np.vander(rest, order + 1, True) / [math.factorial(n) for n in range(order + 1)]
        layers.append(_Layer(pace.nodes, np.full(len(times), start), series))
        shifts = range(0, max(int(whole.max()).bit_length(), 1), _DIGIT_BITS)
        digits = [whole.astype(np.int64) & (2**_DIGIT_BITS - 1) << shift for shift in shifts]
        taken = [(pace.nodes[n > 0], n[n > 0, None], np.ones(((n > 0).sum(), 1))) for n in digits]
    parts = _addition_chain(np.concatenate([numbers.ravel() for _, numbers, _ in taken]))
    entry = {number: start + order + 1 + place for place, number in enumerate(parts)}
    products = [(start + power, start + power - 1, start + 1) for power in range(2, order + 1)]
    products.append((entry[1], start, NONE))
    products += [(entry[n], entry[part], entry[n - part]) for n, part in parts.items() if n > 1]
    layers += [
        _Layer(nodes, entry[0] + np.searchsorted(list(parts), numbers[:, 0]), weights)
        for nodes, numbers, weights in taken
    ]
    return products, layers


def schedule(chain: Chain, highest: Floats, precision: Precision) -> Schedule:
    """For parameter values up to the `highest`. A chain's tasks share it, unless it is large."""
    if chain.tree.n_tips > _MOST_TIPS_KEPT:
        return _schedule(chain, highest, precision)
    made, key = _made.setdefault(chain, {}), (highest.tobytes(), precision)
    if key not in made:
        made[key] = _schedule(chain, highest, precision)
    return made[key]


def _schedule(chain: Chain, highest: Floats, precision: Precision) -> Schedule:
    fastest, most = -chain.matrix(highest).diagonal().min(), np.append(highest, 1.0)
    has_one_pace = chain.paces is None and chain.signal == NONE
    if chain.states == 2 and chain.has_closed_form and has_one_pace and precision != EXACT:
        return _two_states(chain, 2 * fastest)
    starts, units, paces = [0], [], list(_paces(chain))
    products: list[tuple[int, int, int]] = []
    layers: list[_Layer] = []
    for pace in paces:
        if chain.has_closed_form:
            layers.append(
                _Layer(pace.nodes, np.full(len(pace.nodes), len(layers)), pace.times[:, None])
            )
            continue
        rate = max(fastest * most[pace.multipliers[0]], 1.0)
        units.append(2.0 ** math.floor(math.log2(precision.reach / rate)))
        own, more = _part(pace, units[-1], starts[-1], precision)
        products, layers = products + own, layers + more
        starts.append(own[-1][0] + 1)
    steps = _steps(chain.tree, layers)
    is_whole = precision != EXACT and len(steps) * chain.states <= _MOST_UNCUT
    segment = len(steps) if is_whole else min(_SEGMENT // chain.states, len(steps))
    _share_vectors(steps, segment)
    return Schedule(
        CLOSED_FORM if chain.has_closed_form else TABLES,
        precision.order,
        starts.pop(),
        np.array(starts, dtype=np.int64),
        np.array(units),
        np.array([pace.multipliers for pace in paces]),
        np.array(products, dtype=np.int64).reshape(-1, 3),
        steps,
        np.concatenate([layer.weights.ravel() for layer in layers]),
        segment,
        int(steps[:, 0].max()) + 1,
        int(steps[-1, 0]),
    )


def _steps(tree: Tree, layers: list[_Layer]) -> Ints:
    """From the tips to the root, whose vector the last one gives. Each has a vector of its own."""
    rows, used = [], 0
    for layer in layers:
        count, width = layer.weights.shape
        offsets = used + width * np.arange(count)
        rows.append(np.broadcast_arrays(layer.nodes, 0, NONE, layer.first, width, offsets))
        used += count * width
    crossing = np.hstack(rows).T
    crossing = crossing[np.argsort(crossing[:, 0], kind="stable")]
    node, count = crossing[:, 0].copy(), len(crossing)
    is_last = np.append(node[1:] != node[:-1], True)
    message = np.append(NONE, np.flatnonzero(is_last))  # the vector at the top of each branch

    # Each message is multiplied by those of all the later siblings. For a first child, the step
    # that crosses its parent's branch does so. Any other needs a step of its own.
    nodes = np.arange(tree.n_nodes)
    following = nodes + tree.clade_size
    is_elder = np.append(tree.parent, -2)[following] == tree.parent
    merged = np.flatnonzero(is_elder & ((tree.parent != nodes - 1) | (tree.parent == 0)))
    joined = np.append(message, NONE)
    joined[merged] = count + np.arange(len(merged))
    later = np.where(is_elder, joined[following], NONE)
    merging = np.zeros((len(merged), 6), dtype=np.int64)
    merging[:, :3] = np.column_stack([joined[merged], message[merged], later[merged]])

    below = np.where(tree.is_tip, -np.cumsum(tree.is_tip, dtype=np.int64), np.roll(message, -1))
    beside, is_first = np.where(tree.is_tip, NONE, np.roll(later, -1)), np.roll(is_last, 1)
    crossing[:, 0] = np.arange(count)
    crossing[:, 1] = np.where(is_first, below[node], crossing[:, 0] - 1)
    crossing[:, 2] = np.where(is_first, beside[node], NONE)
    order = np.argsort(-np.append(node, merged), kind="stable")
    return np.ascontiguousarray(np.vstack([crossing, merging])[order])


def _share_vectors(steps: Ints, segment: int) -> None:
    """Number the vectors anew, so that all segments share those that they alone read."""
    vectors, (segments, places) = steps[:, :3], np.divmod(np.arange(len(steps)), segment)
    is_vector, read_in = vectors >= 0, np.full(len(steps), NONE)
    for column in 1, 2:
        read_in[vectors[is_vector[:, column], column]] = segments[is_vector[:, column]]
    lasts, numbers = read_in[vectors[:, 0]] != segments, np.empty_like(places)
    numbers[vectors[:, 0]] = np.where(lasts, segment + np.cumsum(lasts), 1 + places)
    vectors[is_vector] = numbers[vectors[is_vector]]


def _two_states(chain: Chain, fastest: float) -> Schedule:
    """A step is a branch: its tip or NONE, its place on the stack, what follows, and its digits.

    Its weights are its time, and what the digits leave of that. `entries` is their radix.
    """
    tree, nodes = chain.tree, np.arange(chain.tree.n_nodes - 1, 0, -1)
    radix = math.ceil((max(fastest, 1.0) / _SERIES_REACH) ** (1 / DIGITS))
    times, unit = tree.length[nodes] / tree.height, 1 / (radix**DIGITS - 1)
    whole = (times / unit).astype(np.int64)
    digits = [whole // radix**place % radix + place * radix for place in range(DIGITS)]
    end = np.arange(tree.n_nodes) + tree.clade_size
    is_elder = end < end[tree.parent.clip(0)]
    places, passed = tree.sum_from_root(is_elder * 1), np.append(0, np.cumsum(tree.is_tip))
    own, later = passed[end] - passed[:-1], passed[end[tree.parent]] - passed[end]
    grows = (own + later) // _UNSCALED_TIPS > np.maximum(own, later) // _UNSCALED_TIPS
    columns = [
        np.where(tree.is_tip, passed[:-1], NONE),
        6 * places,
        is_elder * np.where(grows, RESCALE, MERGE),
    ]
    none = np.empty((0, 3), dtype=np.int64)
    return Schedule(
        TWO_STATES,
        0,
        radix,
        none[:, 0].copy(),
        np.array([unit]),
        none,
        none,
        np.column_stack([each[nodes] for each in columns] + digits),
        np.column_stack([times, times - whole * unit]).ravel(),
        len(nodes),
        3 * (int(places.max()) + 1),
        0,
    )
