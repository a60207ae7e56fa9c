"""Diversified sampling: the tips were chosen to keep the oldest splits (Höhna et al. 2011).

Such a tree holds every split down to its youngest, and none after that. So the tree as it stood
just after that split is an ordinary sample, in which a lineage is sampled if it has living
descendants. Every method analyses that tree, and none needs a likelihood of its own for the scheme.
"""

import math
from dataclasses import replace

import numpy as np

from phylopower.models.diversification.birth_death.composite import tree_from_ages
from phylopower.models.diversification.birth_death.constant_rates import fit_birth_death
from phylopower.models.diversification.sample import SampledTree, ages_between_tips, spanning
from phylopower.numerics.arrays import Floats, Ints

_FEWEST_TIPS = 3
_LEAST_SURVIVAL = 0.001  # a lower one would make the methods' fits slow or impossible


def oldest_splits(ages: Floats, tips: int) -> Ints:
    """The places, in a row of node ages, of the splits that join the oldest `tips` lineages."""
    splits = min(tips - 1, len(ages))
    return np.sort(np.argpartition(ages, -splits)[-splits:])


def diversified(ages: Floats, states: Ints | None, tips: int) -> SampledTree:
    """One species of each of the oldest lineages. A row's order is random, so the first will do."""
    kept = oldest_splits(ages, tips)
    states = None if states is None else states[np.append(0, kept + 1)]
    tree, living = tree_from_ages(ages[kept]), len(ages) + 1
    return SampledTree(tree, tree.n_tips / living, states, living=living)


def diversified_share(whole: SampledTree, share: float) -> SampledTree:
    """That share of a complete tree. A subtree younger than every kept split becomes one tip."""
    ages, tips = ages_between_tips(whole.tree), max(_FEWEST_TIPS, round(share * whole.tree.n_tips))
    sample = diversified(ages, whole.states, tips)
    if whole.subtree is None or whole.states is None or sample.states is None:
        return sample
    inside = np.flatnonzero(whole.states)[[0, -1]]
    first, last = np.searchsorted(oldest_splits(ages, tips), inside).tolist()
    sample.states[first : last + 1] = 1
    return sample._replace(subtree=spanning(sample.tree, first, last - first + 1))


def cut_off(sample: SampledTree) -> SampledTree:
    """The tree at the expected age of its oldest missing split, under its own constant rates."""
    tree, missing = sample.tree, sample.living - sample.tree.n_tips
    if missing <= 0:
        return sample
    rates, youngest = fit_birth_death(sample)[1], float(tree.length[tree.tips].min())
    share = rates.share_below(youngest) * missing / (missing + 1)
    cut = min(float(rates.quantiles(np.array(share))), youngest * (1 - 1e-9))
    survival = math.exp((rates.speciation - rates.extinction) * cut) / (1 + rates.growth(cut))
    return sample._replace(
        tree=replace(tree, length=tree.length - cut * tree.is_tip),
        sampling=min(max(survival, _LEAST_SURVIVAL), 1.0),
        cut=cut,
    )


def evidence_for_diversified(sample: SampledTree) -> float:
    """The log-likelihood ratio of diversified to random sampling, for the ages of the splits.

    Both have constant rates, and are conditioned on the tree's age and on the counts of species.
    """
    tree, tips = sample.tree, sample.tree.n_tips
    living = sample.living or round(tips / sample.sampling)
    ages = np.sort(ages_between_tips(tree))[:-1]
    if ages[0] <= 0:
        return -math.inf

    def log_density(scheme: SampledTree, splits: int) -> float:
        """Of the tree's ages being the oldest among `splits` independent ones."""
        rates, left_out = fit_birth_death(scheme)[1], splits - len(ages)
        net, rate = rates.speciation - rates.extinction, rates.speciation * rates.sampling
        growth = np.array([rates.growth(age) for age in ages.tolist()])
        value = float(np.sum(math.log(rate) + net * ages - 2 * np.log1p(growth)))
        value += left_out * math.log(rates.share_below(ages[0]))
        value -= splits * math.log(rates.share_below(tree.height))
        return value + math.lgamma(splits + 1) - math.lgamma(left_out + 1)

    oldest, random = SampledTree(tree, living=living), SampledTree(tree, tips / living)
    return log_density(oldest, living - 2) - log_density(random, tips - 2)
