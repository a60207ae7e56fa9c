"""The best way to cut one MEDUSA regime in two.

A cut's clade is fitted once and remembered. The rest of the regime differs for every cut, and
fitting each would cost O(n^2). So one Newton step from the regime's own rates, taken from running
sums in O(1), caps what the rest can gain, and only cuts that could still win are fitted.

Fitting every clade takes O(n log n) on a balanced tree, but O(n^2) on a ladder.
"""

import math

import numpy as np

from phylopower.models.diversification.birth_death.likelihood import (
    BOTTOM,
    NOWHERE,
    TOP,
    Expansion,
    Optimum,
    Packed,
    blocks_for,
    expand_each,
    fit_packed,
    free_step,
    pack,
    yule_step,
)
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.numerics.kernels import inline_kernel, inner_kernel, kernel

BIRTH_DEATH, YULE, MIXED = range(3)
STEM, NODE = range(2)

TIE = 1e-7
SCREENED_FROM = 24  # fewer other branches are cheap to fit, and their likelihood is not quadratic


@inline_kernel
def _chosen(pure_birth: Optimum, general: Optimum, process: int) -> tuple[float, float, float, int]:
    """The log-likelihood, rate, net rate and number of free rates. AIC settles a mixed regime."""
    if process == YULE or (process == MIXED and general[0] - pure_birth[0] <= 1):
        return pure_birth[0], pure_birth[1], pure_birth[2], 1
    return general[0], general[1], general[2], 2


@inner_kernel
def _fit(
    blocks: Floats, packed: Packed, sampling: float, process: int, near: Optimum
) -> tuple[float, float, float, int]:
    pure_birth, general = fit_packed(blocks, packed, sampling, 0.0, process == YULE, near)
    return _chosen(pure_birth, general, process)


@kernel
def fit_process(
    rows: Floats, branches: Ints, sampling: float, process: int
) -> tuple[float, float, float, int, float]:
    """As `_chosen`, and then the number of splits."""
    blocks = np.empty(blocks_for(len(branches)))
    packed = pack(rows, branches, (0, 0), blocks)
    value, rate, net, free = _fit(blocks, packed, sampling, process, NOWHERE)
    return value, rate, net, free, packed.splits


@inline_kernel
def _gain_cap(at: Expansion, net: float, no_extinction: bool, yule: bool) -> float:
    """Twice the gain that Newton's step predicts, or no cap if both step and gain are large."""
    du, gain = yule_step(at, net)
    dr = net * du
    if not (yule or (no_extinction and at[2] + at[4] * du + at[5] * dr >= 0)):
        du, dr, gain = free_step(at, net)
    return 2 * gain + 0.05 if gain < 0.25 or abs(du) + abs(dr) < 0.5 else math.inf


@kernel
def best_cut(
    rows: Floats,
    branches: Ints,
    clade_size: Ints,
    allowed: Bools,
    clade_scores: Floats,
    sampling: float,
    process: int,
    screened_from: int,
) -> tuple[float, int, int]:
    """The most that two parts score above the whole, and the node and cut. The first tie wins.

    `branches` is the regime in preorder; the other arrays are by node. A score is a log-likelihood
    less its number of rates. `clade_scores[node, cut]` is filled where it is NaN.
    """
    count = len(branches)
    blocks = np.empty(blocks_for(count))
    regime = pack(rows, branches, (0, 0), blocks)
    pure_birth, general = fit_packed(blocks, regime, sampling, 0.0, process == YULE, NOWHERE)
    (whole, _, _, free), (_, rate, net) = _chosen(pure_birth, general, process), general
    sums = np.zeros((count + 1, 7))
    expand_each(rows, branches, math.log(rate), net, blocks, sums[1:])
    ends = np.empty(count, np.int64)  # the index that follows each branch's clade
    for row in range(count):
        node, back = branches[row], count - 1 - row
        sums[row + 1, 6] = rows[node, TOP] - rows[node, BOTTOM] > 1e-8
        for k in range(7):
            sums[row + 1, k] += sums[row, k]
        end = back + 1
        while end < count and branches[end] < branches[back] + clade_size[branches[back]]:
            end = ends[end]
        ends[back] = end

    caps, rest = np.full(2 * count, -math.inf), np.empty(7)
    previous = general
    for index in range(2 * count):
        row, cut = index // 2, index % 2
        node, first, end = branches[row], row + cut, ends[row]
        for k in range(7):
            rest[k] = sums[count, k] - sums[end, k] + sums[first, k]
        if not (allowed[node] and 0 < rest[6] < sums[count, 6]):
            continue
        if math.isnan(clade_scores[node, cut]):
            packed = pack(rows, branches[first:end], (0, 0), blocks)
            # In preorder the last clade to be fitted is often this one with a branch more.
            clade = _fit(blocks, packed, sampling, process, previous)
            clade_scores[node, cut], previous = clade[0] - clade[3], clade[:3]
        caps[index] = math.inf
        if count - (end - first) >= screened_from and rate > 0:
            at = rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]
            caps[index] = clade_scores[node, cut] + rest[0] - (2 if process == BIRTH_DEATH else 1)
            caps[index] += _gain_cap(at, net, net == pure_birth[2], process == YULE)

    best, winner = -math.inf, 0
    while True:
        index = int(caps.argmax())
        if caps[index] <= best - TIE:
            return best - whole + free, branches[winner // 2], winner % 2
        caps[index] = -math.inf
        row, cut = index // 2, index % 2
        packed = pack(rows, branches, (row + cut, ends[row]), blocks)
        fit = _fit(blocks, packed, sampling, process, general)
        score = clade_scores[branches[row], cut] + fit[0] - fit[3]
        if score > best + TIE or (score > best - TIE and index < winner):
            best, winner = score, index
