"""The birth-death model with constant rates (Nee, May & Harvey 1994)."""

import math

import numpy as np

from phylopower.models.diversification.birth_death.likelihood import (
    BOTTOM,
    TOP,
    branch_rows,
    fit_regime,
    tree_rates,
)
from phylopower.models.diversification.polytomies import polytomy_of_rungs
from phylopower.models.diversification.sample import SampledTree, unit_ages
from phylopower.numerics.arrays import Floats
from phylopower.trees.birth_death import BirthDeath

LOWEST_NET = -100.0  # per tree height
_REFITS = 5


def with_missing_species(sample: SampledTree) -> SampledTree:
    """A diversified sample that is not yet cut off, as a complete tree with the same likelihood.

    Every missing split is younger than the tree's youngest (Höhna et al. 2011). Up to a constant,
    that is as likely as all of them lying within one tip below that split.
    """
    if not sample.living or sample.cut:
        return sample
    tree, richness = sample.tree, np.ones(sample.tree.n_tips)
    richness[tree.length[tree.tips].argmin()] += sample.living - tree.n_tips
    return SampledTree(tree, richness=richness)


def fit_birth_death(sample: SampledTree, *, yule: bool = False) -> tuple[float, BirthDeath]:
    """The conditioned maximum. Extinction may exceed speciation."""
    height, tips = sample.tree.height, sample.tree.n_tips
    fitted = with_missing_species(sample)
    value, rates = _fit_rows(branch_rows(fitted), fitted.sampling, height, yule)
    # This is log (n - 1)!, and the ways to share any missing species among the n tips.
    missing = 0 if fitted is sample else sample.living - tips
    ways = math.lgamma(tips + missing) - math.lgamma(1 + missing)
    return value + ways - (tips - 2) * math.log(height), rates


def _fit_rows(rows: Floats, sampling: float, height: float, yule: bool) -> tuple[float, BirthDeath]:
    _, (value, rate, net) = fit_regime(rows[1:], float(sampling), LOWEST_NET, yule)
    return value, BirthDeath(*tree_rates(rate, net, sampling, height), sampling)


def rates_to_simulate(sample: SampledTree) -> BirthDeath:
    """The fitted rates, with the sampling of `sample.whole`, and allowing for polytomies.

    The splits within a polytomy are really younger than it, by unknown amounts. Taking them all as
    equally old hides extinction, and a null with too little extinction is too easy to reject. So
    their ages are spread over the fitted distribution of ages, and the fit is repeated.
    """
    tree, rates = sample.tree, fit_birth_death(sample)[1]
    polytomies: dict[int, list[int]] = {}
    for rung, top in polytomy_of_rungs(tree).items():
        polytomies.setdefault(top, []).append(rung)
    fitted, age = with_missing_species(sample), unit_ages(tree) * tree.height
    youngest = tree.length[tree.tips].min() if sample.living else 0.0
    for _ in range(_REFITS if polytomies and sample.richness is None else 0):
        for top, rungs in polytomies.items():
            own = rates._replace(sampling=fitted.branch_sampling[top])
            low, high = own.share_below(youngest), own.share_below(age[top])
            age[rungs] = own.quantiles(
                low + (high - low) * (np.arange(len(rungs)) + 0.5) / len(rungs)
            )
        # The likelihood is a sum over the splits' ages, so their order in the tree does not matter.
        rows = branch_rows(fitted)
        rows[:, TOP], rows[:, BOTTOM] = age[tree.parent] / tree.height, age / tree.height
        rates = _fit_rows(rows, fitted.sampling, tree.height, False)[1]
    return rates._replace(sampling=sample.whole.sampling)
