"""Trees like the user's with and without a slowdown, and their lineages through time."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from phylopower.analyses.shifts.scenarios import (
    ConstantRates,
    MatchedTrees,
    Replicate,
    ages_sampled_like,
)
from phylopower.engine.costs import Cost
from phylopower.engine.stages import Plan
from phylopower.errors import InputError
from phylopower.models.diversification.birth_death.design import solve_size
from phylopower.models.diversification.sample import SampledTree, Whole
from phylopower.models.diversification.time_varying.lineages import gamma, lineages, split_ages
from phylopower.models.diversification.time_varying.process import ChangingRates
from phylopower.montecarlo.experiments import Statistic
from phylopower.numerics.arrays import Floats
from phylopower.trees.birth_death import draw_node_ages

AGES = np.linspace(1, 0, 201)  # at which lineages are counted, as shares of the crown age
_LONE_TIPS, _LONE_SPECIES = 0.25, 0.33  # shares of the tips, and of the missing species


@dataclass(frozen=True)
class Rescaled(ConstantRates):
    """Grown to the user's size in whatever time that takes, and then given the user's age.

    The rates fitted to a tree that slowed are too low for its age and size together. Trees that
    were forced to have both would have to grow fast at first, and so would look slowed as well.
    """

    def draw(self, rng: Generator) -> SampledTree:
        tips, age, _ = self.like.whole
        ages = draw_node_ages(rng, self.rates, tips, None)
        return _sampled_like(self.like, ages / ages.max() * age, rng)


@dataclass(frozen=True)
class Slowdown(MatchedTrees):
    fold: float  # the root's speciation rate over the present one
    turnover: float  # extinction over the present speciation rate

    @property
    def label(self) -> str:
        return f"a {self.fold:g}-fold fall in the speciation rate from the root to the present"

    def draw(self, rng: Generator) -> SampledTree | None:
        whole = self.like.whole
        process = _slowing(whole, self.fold, self.turnover)
        return process and _sampled_like(self.like, process.draw_node_ages(rng, whole.tips), rng)


def has_one_tip_for_each_group(sample: SampledTree) -> bool:
    """Whether many tips stand alone for a group, and those groups lack many of the species."""
    tree, fractions = sample.tree, sample.branch_sampling
    own = fractions[tree.tips]
    alone, missing = own < fractions[tree.parent[tree.tips]], 1 / own - 1
    return bool(
        alone.mean() >= _LONE_TIPS and missing[alone].sum() >= _LONE_SPECIES * missing.sum()
    )


def _sampled_like(like: SampledTree, ages: Floats, rng: Generator) -> SampledTree:
    """Genera and families are old lineages, so a tree of one tip for each has few young splits.

    Clades that were matched by size alone would leave more, and the real tree would seem slowed.
    """
    if not has_one_tip_for_each_group(like):
        return ages_sampled_like(like, ages, rng)
    counted = like._replace(fractions=None, richness=np.ones(like.tree.n_tips))
    oldest = ages_sampled_like(counted, ages, rng)
    fractions = np.full(oldest.tree.n_nodes, like.whole.sampling)
    fractions[oldest.tree.tips] /= oldest.richness
    return SampledTree(oldest.tree).with_fractions(fractions)


@lru_cache(maxsize=64)
def _slowing(whole: Whole, fold: float, turnover: float) -> ChangingRates | None:
    """The rates that make this size the mean."""

    def process(rate: float) -> ChangingRates:
        return ChangingRates(rate, rate * turnover, math.log(fold), whole.age, whole.sampling)

    try:
        return process(
            solve_size(lambda rate: process(rate).mean_tips(), whole.tips, 1 / whole.age)
        )
    except InputError:
        return None


class GammaAndLineages(Statistic):
    columns = 1 + len(AGES)

    def of(self, block: Replicate) -> Plan[Floats]:
        yield from ()
        if block.sample is None:
            return np.full((1, self.columns), np.nan)
        ages = split_ages(block.sample)
        return np.append(gamma(ages), lineages(ages, AGES * ages[0]))[None]

    def cost(self, scenario: MatchedTrees) -> Cost:
        return Cost(each=1e-4 + 4e-7 * scenario.like.tree.n_tips)
