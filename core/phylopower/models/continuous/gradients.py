"""The exact gradient of the Gaussian log-likelihood, with a data set of its own in each lane.

Let a shock at some point of the tree move the tips by x, and let V be their covariance and r their
residuals. Running the weights of `factor` from the root to the tips gives, for every point at once,

    A = x' V^-1 r        A1 = w0 contrast + w2 A        A2 = w1 contrast + w3 A
    P = x' V^-1 x        P1 = w0^2 + w2^2 P             P2 = w1^2 + w3^2 P

The slope of the log-likelihood is then a = A / scale in a mean that is added there, and
b = (A a - P) / 2 in a variance. The solved scale and means are at their best, so their own changes
count for nothing.

Under OU, alpha also fades all that lies above a point. That is the same as magnifying, by
exp(alpha t), whatever is added or observed at time t. So the slope in alpha gains t a m for a mean
m, 2 t b v for a variance v, and t (1 - a y) for a tip's value y. With one alpha, the terms already
hold the fading down to the nearest tip, and t counts only the `Layout.excess`.
"""

from typing import NamedTuple

import numpy as np

from phylopower.models.continuous.branches import Layout
from phylopower.models.continuous.pruning import Work
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.kernels import inline_kernel, inner_kernel
from phylopower.numerics.lanes import Lanes, aligned, fill, if_less, load, multiply_add, store


class Sweep(NamedTuple):
    """Room for the two passes. The last axis holds the lanes, except in `times`."""

    y: Floats  # (tips,)
    contrasts: Floats  # (tips,)
    solved: Floats  # (1 + means,): as in Work
    fitted: Floats  # (means,): the mean, as coefficients of Q
    stack: Floats  # (slots, 2): z on the way up, then A and P on the way down
    times: Floats  # (slots, shapes): t, for each alpha
    slopes: Floats  # (shapes + rates + 1,): in the parameter vector; for a rate, in its logarithm
    # The sum of P v over a rate's terms: how many contrasts it explains. For the error, that of P.
    shares: Floats


def sweep_for(layout: Layout, work: Work) -> tuple[Work, Sweep]:
    """The workspace comes back with room for `factor` to keep its curves."""
    tips, means, slots = len(layout.known), len(layout.gap), len(work.spread)
    entries = layout.shapes + layout.rates + 1
    curves = aligned(len(layout.rate) + len(layout.columns), 2, zeroed=False)
    return work._replace(curves=curves), Sweep(
        y=aligned(tips),
        contrasts=aligned(tips, zeroed=False),
        solved=aligned(1 + means),
        fitted=aligned(means),
        stack=aligned(slots, 2),
        times=np.zeros((slots, layout.shapes)),
        slopes=aligned(entries),
        shares=aligned(entries),
    )


@inline_kernel
def _add(totals: Floats, index: int, amount: Lanes) -> None:
    store(totals, (index,), load(totals, (index,)) + amount)


@inner_kernel
def whiten_lanes(merges: Ints, work: Work, sweep: Sweep) -> None:
    """As `replay` does for one replicate, but for `sweep.y`, and keeping the contrasts."""
    weights, stack, y, squares = work.weights, sweep.stack, sweep.y, fill(0.0)
    store(stack, (0, 0), 0.0)
    for merge in range(len(merges)):
        slot, first, second = merges[merge, 0], merges[merge, 1], merges[merge, 2]
        z1 = load(stack, (slot, 0)) if first < 0 else load(y, (first,))
        z2 = load(stack, (slot + 1, 0)) if second < 0 else load(y, (second,))
        contrast = load(weights, (merge, 0)) * z1 + load(weights, (merge, 1)) * z2
        store(stack, (slot, 0), load(weights, (merge, 2)) * z1 + load(weights, (merge, 3)) * z2)
        store(sweep.contrasts, (merge,), contrast)
        squares = multiply_add(contrast, contrast, squares)
    store(work.sums, (0, 0), squares)
    for k in range(len(work.basis)):
        total = fill(0.0)
        for merge in range(len(merges)):
            total += load(work.basis, (k, merge)) * load(sweep.contrasts, (merge,))
        store(work.sums, (1 + k, 0), total)


@inline_kernel
def _term(
    table: Floats, row: int, x: Lanes, origin: float, weight: Lanes, curves: Floats, at: int
) -> tuple[Lanes, Lanes]:
    """What the `_term` of `factor` gave, and its slope in x."""
    line, growth, span = table[row, 0] + table[row, 1] * (x - origin), table[row, 2], table[row, 3]
    if growth == 0.0 and span == 0.0:
        return weight * line, weight * table[row, 1]
    weight, rise = load(curves, (at, 0)), fill(growth)
    if span != 0.0:
        t, relative = x * span, load(curves, (at, 1))
        exponential = if_less(t, -36.0, 0.0, 1.0 + t * relative)
        exact = (exponential - relative) / (t * relative)
        rise += span * if_less(t * t, 1e-6, 0.5 + t * (1 / 12), exact)
    return weight * line, weight * (table[row, 1] + line * rise)


@inline_kernel
def _split(layout: Layout, work: Work, sweep: Sweep, node: int, merge: int) -> None:
    """Undo a merge: the node gets its own slot, and its siblings keep the one below."""
    stack, times, slot = sweep.stack, sweep.times, layout.nodes[node, 0]
    contrast = load(sweep.contrasts, (merge,))
    for k in range(len(sweep.fitted)):
        contrast -= load(work.basis, (k, merge)) * load(sweep.fitted, (k,))
    response, precision = load(stack, (slot - 1, 0)), load(stack, (slot - 1, 1))
    for side in range(2):
        own, passed = load(work.weights, (merge, side)), load(work.weights, (merge, 2 + side))
        store(stack, (slot - 1 + side, 0), own * contrast + passed * response)
        store(stack, (slot - 1 + side, 1), own * own + passed * passed * precision)
    for shape in range(layout.shapes):
        times[slot, shape] = times[slot - 1, shape]
    if len(layout.pull) == 0:
        excess = layout.excess[node]
        times[slot - 1 if excess < 0 else slot, 0] += abs(excess)


@inner_kernel
def differentiate(layout: Layout, place: Ints, work: Work, sweep: Sweep) -> None:
    """Fill `sweep.slopes` and `sweep.shares`, after `whiten_lanes` and given `sweep.solved`."""
    nodes, points, curves = layout.nodes, work.points, work.curves
    slopes, shares, times, solved = sweep.slopes, sweep.shares, sweep.times, sweep.solved
    pulls_differ, error, merge = len(layout.pull) > 0, len(slopes) - 1, len(layout.known)
    for j in range(len(place)):
        total = fill(0.0)
        for k in range(j, len(place)):
            total += load(work.triangle, (j, k)) * load(solved, (1 + k,))
        store(sweep.fitted, (j,), total)
    for entry in range(len(slopes)):
        store(slopes, (entry,), 0.0)
        store(shares, (entry,), 0.0)
    for shape in range(layout.shapes):
        times[0, shape] = 0.0
    store(sweep.stack, (0, 0), 0.0)
    store(sweep.stack, (0, 1), 0.0)
    inverse_scale, mean = 1.0 / load(solved, (0,)), 0
    for node in range(len(nodes)):
        slot, tip, is_last = nodes[node, 0], nodes[node, 1], node == len(nodes) - 1
        if nodes[node, 2]:
            merge -= 1
            _split(layout, work, sweep, node, merge)
        response, precision = load(sweep.stack, (slot, 0)), load(sweep.stack, (slot, 1))
        a = response * inverse_scale
        b = 0.5 * (response * a - precision)
        end_of_means = len(layout.columns) if is_last else nodes[node + 1, 3]
        end = len(layout.rate) if is_last else nodes[node + 1, 4]
        for term in range(nodes[node, 4], end):
            shape, rate = layout.pull[term] if pulls_differ else 0, layout.rate[term]
            x, weight = load(points, (shape,)), load(points, (rate,))
            variance, slope = _term(layout.variance, term, x, layout.origin, weight, curves, term)
            share = b * variance
            _add(slopes, rate, share)
            _add(shares, rate, precision * variance)
            slope, magnified = b * slope, share + share
            if len(layout.times) and layout.times[term] >= 0:
                _add(slopes, layout.times[term], share / load(points, (layout.times[term],)))
            while mean < end_of_means and (term == end - 1 or layout.segments[mean] == term):
                column, at = layout.columns[mean], len(layout.rate) + mean
                value, rise = _term(layout.design, mean, x, 0.0, fill(1.0), curves, at)
                weight = a * load(solved, (1 + place[column],))
                # The column was divided by exp(-gap x), and it is the mean that stays put.
                slope += weight * (rise - value * layout.gap[column])
                magnified += weight * value
                mean += 1
            if tip >= 0 and term == end - 1:
                _add(slopes, error, b)
                _add(shares, error, precision)
                noise = load(points, (error,)) + layout.known[tip]
                magnified += 1.0 - a * load(sweep.y, (tip,)) + 2.0 * b * noise
            _add(slopes, shape, slope)
            if pulls_differ and node > 0:
                times[slot, shape] += layout.variance[term, 0]
            for shape in range(layout.shapes):
                if times[slot, shape] != 0.0:
                    _add(slopes, shape, magnified * times[slot, shape])
