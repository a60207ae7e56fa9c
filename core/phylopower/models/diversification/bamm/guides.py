"""Guides: normal approximations to a regime's posterior, from which moves are proposed.

A guide depends on its key alone: the regime's branch, and those of the shifts that take a good
share of its tips. It never depends on the chain's past, so using one keeps a move reversible, and
remembering one only saves time.

A regime's `point` is k, √λ at the mean age of its key's nodes, and √μ. In these coordinates its
posterior is close to normal. A guide maps the point to scores z = T·(point - centre), with T lower
triangular. As k comes first, holding it at 0 leaves the others with their conditional distribution.
"""

import math
from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.bamm.flow import relative_speciation
from phylopower.models.diversification.bamm.likelihood import TABULATE, Arrays, after, renew
from phylopower.models.diversification.bamm.model import BammModel, Priors, Records, record
from phylopower.numerics.arrays import Floats
from phylopower.numerics.kernels import inner_kernel

Triple = tuple[float, float, float]

GUIDE = record(fitted=bool, key=int, centre=(float, 3), factor=(float, (3, 3)))

_PROBES = 8
_SCRAMBLE = 0x4F1BBCDCBFA53E0B
_GOOD_SHARE = 0.1
_TYPICAL_U = 1.25  # taken as the u = 1/(1 - E) of the neighbouring regimes
_MOST_STEPS = 100
_NUDGE = 0.01  # of a score, for derivatives


class Guides(NamedTuple):
    known: Records  # a slot for each node, a hash table for other keys, and the prior's guide
    regimes: Records  # scratch: the state that a guide is fitted to
    values: Floats  # scratch: the objective, stepped along each pair of axes; axis 3 is no step
    priors: Priors
    prior_only: bool


def unfitted_guides(model: BammModel) -> Records:
    known, priors = np.zeros(4 * len(model.nodes) + 2**15, GUIDE), model.priors
    # The square root of an exponential variable of rate 1 has mean 0.89 and deviation 0.46.
    x, y = math.sqrt(priors.speciation_rate), math.sqrt(priors.extinction_rate)
    known[-1]["centre"] = 0.0, 0.89 / x, 0.89 / y
    known[-1]["factor"] = np.diag([1 / priors.trend_sd, x / 0.46, y / 0.46])
    return known


@inner_kernel
def _mean_age(nodes: Records, key: int) -> float:
    total, splits, sign = 0.0, 0.0, 1.0
    while sign > 0 or key > 0:
        key, node = divmod(key, len(nodes))
        total += sign * nodes[node]["age_sum"]
        splits += sign * (nodes[node]["tips"] - 1)
        sign = -1.0
    return total / (splits + 1)


@inner_kernel
def set_point(nodes: Records, regime: Records, priors: Priors, point: Triple) -> None:
    """Set the rates of a regime that has its key, and their prior density in these coordinates."""
    trend, x, y = point
    regime["point"][0], regime["point"][1], regime["point"][2] = point
    regime["stale"] = TABULATE
    share = relative_speciation(trend, regime["age"] - _mean_age(nodes, regime["key"]))
    regime["speciation"] = x * x / share
    density = 4 * x * y * priors.speciation_rate * priors.extinction_rate / share
    exponent = priors.speciation_rate * regime["speciation"] + priors.extinction_rate * y * y
    if regime["varies"]:
        density /= math.sqrt(2 * math.pi) * priors.trend_sd
        exponent += (trend / priors.trend_sd) ** 2 / 2
    regime["log_prior"] = math.log(density) - exponent if x > 0 and y > 0 else -math.inf


@inner_kernel
def point_of(regime: Records) -> Triple:
    return regime["point"][0], regime["point"][1], regime["point"][2]


@inner_kernel
def to_scores(guide: Records, regime: Records) -> Triple:
    t, centre, point = guide["factor"], guide["centre"], regime["point"]
    a, b, c = point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]
    return t[0, 0] * a, t[1, 0] * a + t[1, 1] * b, t[2, 0] * a + t[2, 1] * b + t[2, 2] * c


@inner_kernel
def to_point(guide: Records, varies: bool, z: Triple) -> Triple:
    t, centre = guide["factor"], guide["centre"]
    a = z[0] / t[0, 0] if varies else -centre[0]
    b = (z[1] - t[1, 0] * a) / t[1, 1]
    c = (z[2] - t[2, 0] * a - t[2, 1] * b) / t[2, 2]
    return centre[0] + a, centre[1] + b, centre[2] + c


@inner_kernel
def determinant(guide: Records, varies: bool) -> float:
    t = guide["factor"]
    return t[1, 1] * t[2, 2] * (t[0, 0] if varies else 1.0)


@inner_kernel
def key_of(nodes: Records, regimes: Records, index: int) -> int:
    """A number whose digits, in base len(nodes), are the key's branches; the regime's own is last.

    Shifts with few tips are left out until it fits in 64 bits.
    """
    top = regimes[index]["node"]
    end, owned, child = nodes[top]["end"], nodes[top]["tips"], index + 1
    while regimes[child]["node"] < end:
        owned -= nodes[regimes[child]["node"]]["tips"]
        child = after(nodes, regimes, child)
    least = max(_GOOD_SHARE * owned, 1.0)
    while True:
        key, place, child = top, len(nodes), index + 1
        while regimes[child]["node"] < end:
            node = regimes[child]["node"]
            if nodes[node]["tips"] >= least:
                if place > 2**62 // len(nodes):
                    break
                key, place = key + place * node, place * len(nodes)
            child = after(nodes, regimes, child)
        else:
            return key
        least *= 1.5


@inner_kernel
def _objective(arrays: Arrays, guides: Guides, point: Triple) -> float:
    regime = guides.regimes[0]
    set_point(arrays.nodes, regime, guides.priors, point)
    if guides.prior_only:
        return regime["log_prior"]
    # A literal 0 would compile `renew` a second time.
    value = regime["log_prior"] + renew(arrays, guides.regimes, int(np.int64(0)))
    return value - 2 * math.log(regime["u"] + _TYPICAL_U - 1) if regime["node"] > 0 else value


@inner_kernel
def _lay_out(nodes: Records, regimes: Records, key: int) -> tuple[float, float]:
    """Put the key's shifts on their branches. Returns the regime's splits and its length."""
    count, splits, length = 0, 0.0, 0.0
    while count == 0 or key > 0:
        key, node = divmod(key, len(nodes))
        branch, sign = nodes[node], -1.0 if count else 1.0
        share = 0.25 if count and node == regimes[0]["node"] else 0.5
        stem = share * branch["window"]
        regimes[count]["node"], regimes[count]["age"] = node, branch["age"] + stem
        regimes[count]["u"] = _TYPICAL_U
        splits += sign * (branch["tips"] - 1)
        length += sign * (branch["below"] + stem)
        count += 1
    regimes[count]["node"] = len(nodes)
    return splits, length


@inner_kernel
def _newton_step(guide: Records, values: Floats, trend_sd: float) -> Triple:
    """Update the guide's factor from the curvature in its own scores. Returns the way to the peak.

    Working in scores keeps the differences accurate on the narrow ridge where λ is close to μ.
    """
    t, here = guide["factor"], values[3, 3]
    for i in range(3):
        slope = (4 * values[i, 3] - values[i, i] - 3 * here) / (2 * _NUDGE)
        for j in range(i + 1):
            values[i, j] = (values[i, 3] + values[j, 3] - values[j, i] - here) / _NUDGE**2
        values[3, i] = slope
    # A Cholesky factor from the last row up, in place. Row 3 becomes the step.
    for i in range(2, -1, -1):
        # Where the surface is flat or bent the wrong way, the prior sets a scale.
        least = 1 / guide["centre"][i] ** 2 if i > 0 else 0.5 / trend_sd**2
        values[i, i] = pivot = math.sqrt(max(abs(values[i, i]), least / t[i, i] ** 2))
        values[3, i] /= pivot
        for j in range(i - 1, -1, -1):
            values[i, j] /= pivot
        for j in range(i):
            values[3, j] -= values[i, j] * values[3, i]
            for column in range(j + 1):
                values[j, column] -= values[i, j] * values[i, column]
        for column in range(i + 1):
            t[i, column] *= pivot
            for j in range(column, i):
                t[i, column] += values[i, j] * t[j, column]
    return values[3, 0], values[3, 1], values[3, 2]


@inner_kernel
def _fit(arrays: Arrays, guides: Guides, guide: Records, key: int) -> bool:
    """Laplace's approximation, by damped Newton steps from the Yule estimate.

    `numerics.optimiser` would find the peak, but not the curvature's factor, which is the guide.
    """
    priors, values, centre = guides.priors, guides.values, guide["centre"]
    splits, length = _lay_out(arrays.nodes, guides.regimes, key)
    varies = priors.time_variable > 0
    guides.regimes[0]["key"], guides.regimes[0]["varies"] = key, varies
    speciation = (splits + 0.5) / (length + priors.speciation_rate)
    extinction = 0.5 / (length / 8 + priors.extinction_rate + 1 / speciation)
    point = 0.0, math.sqrt(speciation), math.sqrt(extinction)
    for i in range(3):
        for j in range(3):
            guide["factor"][i, j] = (i == j) * math.sqrt(splits + 1) / (point[i] or priors.trend_sd)
    z, best = (0.0, 0.0, 0.0), -math.inf
    for _ in range(_MOST_STEPS):
        value = _objective(arrays, guides, point)
        if value > best:
            values[3, 3] = best = value
            centre[0], centre[1], centre[2] = point
            for i in range(3):
                for j in range(i, 4):
                    nudges = (i == 0) + (j == 0), (i == 1) + (j == 1), (i == 2) + (j == 2)
                    z = _NUDGE * nudges[0], _NUDGE * nudges[1], _NUDGE * nudges[2]
                    values[i, j] = _objective(arrays, guides, to_point(guide, varies, z))
                    if not math.isfinite(values[i, j]):  # E passed its cap: keep this guide
                        return True
            z = _newton_step(guide, values, priors.trend_sd)
            if not z[0] ** 2 + z[1] ** 2 + z[2] ** 2 > 0.05:
                break
        else:
            z = z[0] / 2, z[1] / 2, z[2] / 2
        point = to_point(guide, varies, z)
    return math.isfinite(best)


@inner_kernel
def guide_for(arrays: Arrays, guides: Guides, key: int) -> Records:
    """The guide of a key. The next call may overwrite it."""
    known, n = guides.known, len(arrays.nodes)
    slot = key
    if key >= n:
        for probe in range(_PROBES):
            slot = n + ((key * _SCRAMBLE >> 32) + probe) % (len(known) - n - 1)
            if known[slot]["key"] == key or not known[slot]["fitted"]:
                break
    if not (known[slot]["fitted"] and known[slot]["key"] == key):
        if not _fit(arrays, guides, known[slot], key):
            known[slot] = known[-1]
        known[slot]["fitted"], known[slot]["key"] = True, key
    return known[slot]
