"""The likelihood of branches that share one speciation and one extinction rate, and its maximum.

With W as in `trees.birth_death`, a branch from age a down to age b adds

    log(rate) + net * b - log W(a)                 if it ends in a split
    -log W(a) + (N - 1) * log(1 - 1 / W(a))        if it is a tip that stands for N species

where `rate` is speciation times sampling, and `net` is speciation less extinction. Without
richness the sum is concave in (log rate, net), so Newton's method finds the global maximum. With
exact derivatives it is faster than `numerics.optimiser`, and MEDUSA screens its cuts with them.

Where sampling varies by clade, each branch has its own `rate`: the overall one times its SHARE. A
clade's stem belongs to the clade, and each clade is conditioned on having a tip in the tree.

Branches are the rows of an array with the columns below. Ages are shares of the tree's height.
To be fitted they are packed in blocks of lanes.
"""

import math
from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.sample import SampledTree, unit_ages
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, inner_kernel, kernel
from phylopower.numerics.lanes import WIDTH, Lanes, exp, fill, if_less, load, log, store

TOP, BOTTOM, SPLITS, EXTRA_SPECIES, SHARE, LOG_SHARE = range(6)
_TOP, _SHARE, _BRANCHES, _EXTRA, _BELOW = range(5)  # the rows of a block
_FIELDS = 6  # so that a block can also hold an expansion

# The log-likelihood; its slopes in u = log(rate) and r = net; its curvatures uu, ur and rr.
Expansion = tuple[float, float, float, float, float, float]
Optimum = tuple[float, float, float]  # log-likelihood, rate, net
NOWHERE = 0.0, 0.0, 0.0

_CONVERGED = 1e-11  # the gain that a further step promises
# A step this short, with a gain this small, is taken on trust: its error is of third order.
_NEARLY, _SHORT_STEP = 1e-6, 1e-3
_MOST_STEPS = 200


class Packed(NamedTuple):
    """How many lanes the blocks fill, and the sums over their branches that need no lane."""

    lanes: int
    splits: float
    split_ages: float
    log_shares: float  # over the splits
    log_richness: float
    length: float


def branch_rows(sample: SampledTree) -> Floats:
    """A row for the branch above each node. The root's row is not part of any regime."""
    tree, age = sample.tree, unit_ages(sample.tree)
    rows = np.zeros((tree.n_nodes, 6))
    rows[:, TOP], rows[:, BOTTOM], rows[:, SPLITS] = age[tree.parent], age, ~tree.is_tip
    rows[:, SHARE] = 1.0
    if sample.fractions is not None:
        rows[:, SHARE] = sample.fractions / sample.sampling
        rows[:, LOG_SHARE] = np.log(rows[:, SHARE])
    if sample.richness is not None:
        rows[tree.tips, EXTRA_SPECIES] = sample.richness - 1
    return rows


def tree_rates(rate: float, net: float, sampling: float, height: float) -> tuple[float, float]:
    """Speciation and extinction in the tree's units. Extinction that is only rounding becomes 0."""
    speciation = rate / sampling
    extinction = speciation - net if speciation - net > 1e-12 * net else 0.0
    return speciation / height, extinction / height


@inline_kernel
def blocks_for(count: int) -> tuple[int, int]:
    """The shape of the blocks for so many branches. The last block is scratch space."""
    return (count // WIDTH + 2) * _FIELDS, WIDTH


@inline_kernel
def _place(lane: int, field: int) -> tuple[int, int]:
    return lane // WIDTH * _FIELDS + field, lane % WIDTH


@inner_kernel
def pack(rows: Floats, branches: Ints, gap: tuple[int, int], blocks: Floats) -> Packed:
    """Put these branches in the blocks, but for those at the indices from `gap[0]` to `gap[1]`.

    Sisters have the same W, so they share a lane. In preorder a branch's sister is the last of a
    stack of older branches, which `_BELOW` links.
    """
    lanes, last = 0, -1
    splits = split_ages = log_shares = log_richness = length = 0.0
    for index in range(len(branches) - (gap[1] - gap[0])):
        row = branches[index if index < gap[0] else index + gap[1] - gap[0]]
        top, bottom, extra = rows[row, TOP], rows[row, BOTTOM], rows[row, EXTRA_SPECIES]
        splits, length = splits + rows[row, SPLITS], length + top - bottom
        split_ages += rows[row, SPLITS] * bottom
        log_shares += rows[row, SPLITS] * rows[row, LOG_SHARE]
        if extra > 0:
            log_richness += math.log1p(extra)
        while last >= 0 and blocks[_place(last, _TOP)] < top:
            last = int(blocks[_place(last, _BELOW)])
        is_sister = last >= 0 and blocks[_place(last, _TOP)] == top
        if is_sister and blocks[_place(last, _SHARE)] == rows[row, SHARE]:
            lane, last = last, int(blocks[_place(last, _BELOW)])
        else:
            _open_lane(rows, row, blocks, lanes)
            blocks[_place(lanes, _BELOW)] = last
            lane, last, lanes = lanes, lanes, lanes + 1
        blocks[_place(lane, _BRANCHES)] += 1
        blocks[_place(lane, _EXTRA)] += extra
    return Packed(lanes, splits, split_ages, log_shares, log_richness, length)


@inline_kernel
def _open_lane(rows: Floats, row: int, blocks: Floats, lane: int) -> None:
    if lane % WIDTH == 0:  # an empty lane adds nothing
        for field in range(_BELOW):
            store(blocks, (_place(lane, field)[0],), 0.0)
    blocks[_place(lane, _TOP)], blocks[_place(lane, _SHARE)] = rows[row, TOP], rows[row, SHARE]


@inline_kernel
def _expand_block(
    blocks: Floats, first: int, has_richness: bool, rate: float, net: float
) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]:
    """The terms in W, for the block that starts at row `first`.

    `mean` and `variance` are the first and second derivatives of log(W - 1) in z = net * a.
    """
    top, share = load(blocks, (first + _TOP,)), load(blocks, (first + _SHARE,))
    count, extra = load(blocks, (first + _BRANCHES,)), load(blocks, (first + _EXTRA,))
    z = net * top
    decay, square = exp(0.0 - z), z * z
    per_both = 1 / (z * (1 - decay))
    per_z, per_rise = per_both * (1 - decay), per_both * z
    # Near z = 0 the closed forms cancel, so their series take over.
    series = 1 - z * (1 / 2 - z * (1 / 6 - z * (1 / 24 - z * (1 / 120 - z * (1 / 720)))))
    span = if_less(square, 1e-4, series, (1 - decay) * per_z)
    mean = top * if_less(square, 1e-4, 0.5 + z * (1 / 12 - square * (1 / 720)), per_rise - per_z)
    variance = per_z * per_z - decay * per_rise * per_rise
    variance = if_less(square, 1e-4, 1 / 12 - square * (1 / 240), variance)
    growth = rate * share * top * span  # (W - 1) * decay, which cannot overflow
    value = 0.0 - count * (z + log(decay + growth))
    if has_richness:
        odds = decay / growth
        log1p = if_less(odds, 1e-12, odds, log(1 + odds) * odds / (1 + odds - 1))
        value -= if_less(0.0, extra, extra * log1p, 0.0)
    per_total = 1 / (decay + growth)
    slope = (extra * decay - count * growth) * per_total
    curvature = (0.0 - count - extra) * decay * growth * per_total * per_total
    rr = curvature * mean * mean + slope * top * top * variance
    return value, slope, slope * mean, curvature, curvature * mean, rr


@inner_kernel
def _expand(blocks: Floats, packed: Packed, log_rate: float, net: float) -> Expansion:
    rate, last = math.exp(log_rate), len(blocks) - _FIELDS
    value = u = r = uu = ur = rr = fill(0.0)
    for block in range((packed.lanes + WIDTH - 1) // WIDTH):
        term = _expand_block(blocks, block * _FIELDS, packed.log_richness > 0, rate, net)
        value, u, r = value + term[0], u + term[1], r + term[2]
        uu, ur, rr = uu + term[3], ur + term[4], rr + term[5]
    for k, lanes in enumerate((value, u, r, uu, ur, rr)):
        store(blocks, (last + k,), lanes)
    a = packed.splits * log_rate + packed.log_shares + net * packed.split_ages
    b, c, d, e, f = packed.splits, packed.split_ages, 0.0, 0.0, 0.0
    for lane in range(min(packed.lanes, WIDTH)):
        a, b, c = a + blocks[last, lane], b + blocks[last + 1, lane], c + blocks[last + 2, lane]
        d, e, f = d + blocks[last + 3, lane], e + blocks[last + 4, lane], f + blocks[last + 5, lane]
    return a, b, c, d, e, f


@inner_kernel
def expand_each(
    rows: Floats, branches: Ints, log_rate: float, net: float, blocks: Floats, terms: Floats
) -> None:
    """Put each branch's `Expansion` in a row of `terms`."""
    rate = math.exp(log_rate)
    for first in range(0, len(branches), WIDTH):
        some, has_richness = branches[first : first + WIDTH], False
        for lane, row in enumerate(some):
            _open_lane(rows, row, blocks, lane)
            blocks[_BRANCHES, lane], blocks[_EXTRA, lane] = 1.0, rows[row, EXTRA_SPECIES]
            has_richness |= rows[row, EXTRA_SPECIES] > 0
        for k, lanes in enumerate(_expand_block(blocks, 0, has_richness, rate, net)):
            store(blocks, (_FIELDS + k,), lanes)
        for lane, row in enumerate(some):
            at, splits, bottom = first + lane, rows[row, SPLITS], rows[row, BOTTOM]
            for k in range(6):
                terms[at, k] = blocks[_FIELDS + k, lane]
            terms[at, 0] += splits * (log_rate + rows[row, LOG_SHARE] + net * bottom)
            terms[at, 1] += splits
            terms[at, 2] += splits * bottom


@kernel
def expand_branches(rows: Floats, log_rate: float, net: float) -> Floats:
    """The `Expansion` of each branch, as a row."""
    terms = np.empty((len(rows), 6))
    expand_each(rows, np.arange(len(rows)), log_rate, net, np.empty(blocks_for(0)), terms)
    return terms


@kernel
def expand(rows: Floats, log_rate: float, net: float) -> Expansion:
    blocks = np.empty(blocks_for(len(rows)))
    return _expand(blocks, pack(rows, np.arange(len(rows)), (0, 0), blocks), log_rate, net)


@inline_kernel
def yule_step(at: Expansion, net: float) -> tuple[float, float]:
    """Newton's step in u along the edge without extinction, and the gain that it promises."""
    _, u, r, uu, ur, rr = at
    slope, curvature = u + net * r, uu + net * (2 * ur + net * rr + r)
    if not curvature < 0:
        return math.copysign(1.0, slope), math.inf
    return -slope / curvature, -slope * slope / curvature / 2


@inline_kernel
def free_step(at: Expansion, room: float) -> tuple[float, float, float]:
    """Newton's step in u and r, where r may fall by `room`, and the gain that it promises."""
    _, u, r, uu, ur, rr = at
    determinant = uu * rr - ur * ur
    if not (uu < 0 and determinant > 1e-12 * ur * ur):
        return u / (abs(uu) + 1e-9), max(r / (abs(rr) + 1e-9), -room), math.inf
    dr = max((ur * u - uu * r) / determinant, -room)
    du = -(u + ur * dr) / uu
    return du, dr, u * du + r * dr + (uu * du * du + rr * dr * dr) / 2 + ur * du * dr


@kernel
def fit_regime(
    rows: Floats, sampling: float, lowest_net: float, yule: bool
) -> tuple[Optimum, Optimum]:
    """`fit_packed` for all of these rows."""
    blocks = np.empty(blocks_for(len(rows)))
    packed = pack(rows, np.arange(len(rows)), (0, 0), blocks)
    return fit_packed(blocks, packed, sampling, lowest_net, yule, NOWHERE)


@inner_kernel
def fit_packed(
    blocks: Floats, packed: Packed, sampling: float, lowest_net: float, yule: bool, near: Optimum
) -> tuple[Optimum, Optimum]:
    """The maximum without extinction, and (unless `yule`) that with `net >= lowest_net`.

    If a little extinction does not improve on the first, the two are the same. Otherwise the
    second has positive extinction, so its search needs no bound at 0. It starts from `near`, the
    optimum of a similar set of branches, if that has extinction and fits better.
    """
    events, length = packed.splits + packed.log_richness, packed.length
    if events == 0:
        return NOWHERE, NOWHERE
    u, r = math.log(sampling * events / length), events / length
    at = _expand(blocks, packed, u, r)
    pure_birth = NOWHERE
    for on_edge in (True, False):
        last_gain = 0.0
        for _ in range(_MOST_STEPS):
            if on_edge:
                (du, gain), dr = yule_step(at, r), 0.0
            else:
                du, dr, gain = free_step(at, r - lowest_net)
            if gain < _NEARLY and abs(du) + abs(dr) < _SHORT_STEP and not on_edge:
                u, r, last_gain = u + du, r + dr, gain
                break
            share = min(1.0, 2 / abs(du)) if gain > _CONVERGED else 0.0
            while share > 1e-9:
                new_u = u + share * du
                new_r = math.exp(new_u) / sampling if on_edge else r + share * dr
                trial = _expand(blocks, packed, new_u, new_r)
                if trial[0] > at[0]:
                    u, r, at = new_u, new_r, trial
                    break
                share = share / 3 if gain > 1e-8 else 0.0
            if not share > 1e-9:
                break
        if not on_edge:
            break
        pure_birth = at[0], math.exp(u), r
        if yule or at[2] >= 0:
            return pure_birth, pure_birth
        if near[2] * sampling < 0.99 * near[1]:
            trial = _expand(blocks, packed, math.log(near[1]), near[2])
            if trial[0] > at[0]:
                u, r, at = math.log(near[1]), near[2], trial
    general = at[0] + last_gain, math.exp(u), r
    return pure_birth, general if r * sampling <= general[1] else pure_birth
