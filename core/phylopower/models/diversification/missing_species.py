"""Placing a tree's missing species where they best explain it without any shift.

The number of species is held. Clades are given sampling fractions of their own, one at a time, to
maximise the likelihood of constant rates. A quadratic approximation screens every clade, and the
most promising are fitted exactly.
"""

import math

import numpy as np
from scipy.optimize import minimize

from phylopower.models.diversification.birth_death.constant_rates import LOWEST_NET
from phylopower.models.diversification.birth_death.likelihood import (
    branch_rows,
    expand_branches,
    fit_regime,
)
from phylopower.models.diversification.polytomies import without_length
from phylopower.models.diversification.sample import SampledTree, clade_of_nodes
from phylopower.numerics.arrays import Floats

MOST_CLADES = 3
_CANDIDATES = 8
# A further clade must add this to the log-likelihood. The best of many can gain as much by chance.
_LEAST_GAIN = 4.0
_THINNEST = 0.001
_MOST_SIMULATED = 20_000  # tips, before thinning, of a tree that imitates the placement


def place_missing_species(sample: SampledTree) -> tuple[SampledTree, list[int]]:
    """The tree with its most likely fractions, and their clades in the order found."""
    sampling, tips = sample.sampling, sample.tree.n_tips
    bounds = min(_THINNEST, sampling), min(1.0, sampling * max(3.0, _MOST_SIMULATED / tips))
    best, placed, tops = -math.inf, sample, list[int]()
    while len(tops) < MOST_CLADES:
        nodes = _candidates(placed, tops, bounds)
        trials = [(*_fit_fractions(sample, [*tops, node], bounds), node) for node in nodes]
        value, fitted, node = max(trials, key=lambda trial: trial[0], default=(best, placed, 0))
        if not value > best + _LEAST_GAIN:
            break
        best, placed, tops = value, fitted, [*tops, node]
    return placed, tops


def _slopes(sample: SampledTree) -> tuple[float, Floats, Floats]:
    """The maximum, and there each branch's slope and information in the log of its fraction."""
    rows = branch_rows(sample)[1:]
    value, rate, net = fit_regime(rows, float(sample.sampling), LOWEST_NET, False)[1]
    terms = np.vstack([np.zeros(6), expand_branches(rows, math.log(rate), net)])
    return value, terms[:, 1], -terms[:, 3]


def _candidates(sample: SampledTree, tops: list[int], bounds: tuple[float, float]) -> list[int]:
    tree = sample.tree
    slope, information = (tree.count_in_clades(each) for each in _slopes(sample)[1:])
    share = information / information[0]
    slope, information = slope - share * slope[0], information * (1 - share)
    tips = tree.count_in_clades(tree.is_tip)
    species = tree.count_in_clades(tree.is_tip / sample.branch_sampling)
    # A clade's fraction can move until it, or that of the rest, meets a bound.
    fewest = np.maximum(tips / bounds[1], species[0] - (tips[0] - tips) / bounds[0])
    most = np.minimum(tips / bounds[0], species[0] - (tips[0] - tips) / bounds[1])
    with np.errstate(all="ignore"):
        ends = [
            np.log(species / n * (species[0] - n) / (species[0] - species)) for n in (most, fewest)
        ]
        step = np.clip(slope / information, *ends)
        gain = np.nan_to_num(slope * step - information * step**2 / 2, nan=-np.inf)
    gain[[0, *tops]] = gain[without_length(tree)] = -np.inf
    ranked = np.argsort(-gain, kind="stable")[:_CANDIDATES]
    return [node for node in ranked.tolist() if gain[node] > -np.inf]


def _fit_fractions(
    sample: SampledTree, tops: list[int], bounds: tuple[float, float]
) -> tuple[float, SampledTree]:
    """The search is over the logs of the clades' fractions, relative to the overall one."""
    tree, clade = sample.tree, clade_of_nodes(sample.tree, tops)
    share = np.bincount(clade[tree.tips], minlength=1 + len(tops)) / tree.n_tips
    if not share.all():
        return -math.inf, sample

    def placed(logs: Floats) -> SampledTree:
        return sample._replace(fractions=np.clip(sample.sampling * np.exp(logs), *bounds)[clade])

    def loss(logs: Floats) -> tuple[float, Floats]:
        value, slope, _ = _slopes(placed(logs))
        return -value / tree.n_tips, -np.bincount(clade, slope) / tree.n_tips

    held = {
        "type": "eq",
        "fun": lambda logs: share @ np.exp(-logs) - 1,
        "jac": lambda logs: -share * np.exp(-logs),
    }
    limits = [tuple(math.log(end / sample.sampling) for end in bounds)] * len(share)
    start = np.zeros(len(share))
    fit = minimize(loss, start, jac=True, method="SLSQP", bounds=limits, constraints=held, tol=1e-9)
    logs = fit.x if abs(share @ np.exp(-fit.x) - 1) < 1e-4 else start
    return _slopes(placed(logs))[0], placed(logs)
