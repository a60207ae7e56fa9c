"""Data like the user's, with or without a shift: the same age, size, sampling and polytomies."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from phylopower.engine.costs import Cost
from phylopower.errors import InputError
from phylopower.models.diversification.birth_death.design import (
    Design,
    by_age,
    by_ratio,
    solve_size,
)
from phylopower.models.diversification.polytomies import rungs, unresolved_like
from phylopower.models.diversification.sample import UNKNOWN, SampledTree, ages_between_tips
from phylopower.models.diversification.sse.process import BisseProcess
from phylopower.montecarlo.experiments import Scenario
from phylopower.montecarlo.streams import Key, stream
from phylopower.numerics.arrays import Floats, Ints
from phylopower.trees.birth_death import BirthDeath, draw_node_ages

DEFAULT_SUBTREE_AGE = 0.4

Pair = tuple[int, int]


class Replicate(NamedTuple):
    sample: SampledTree | None  # None if bounded rejection gave up
    seed: int
    key: Key  # of its random stream, to which a method adds its name for a stream of its own


class TreeScenario(Scenario):
    """Draws a tree at a time. No method is in the key, so all methods see the same trees."""

    @abstractmethod
    def draw(self, rng: Generator) -> SampledTree | None: ...

    def blocks(self, seed: int, key: Key, span: range) -> Iterator[Replicate]:
        return (Replicate(self.draw(stream(seed, *key, row)), seed, (*key, row)) for row in span)


@dataclass(frozen=True)
class MatchedTrees(TreeScenario):
    like: SampledTree

    @property
    @abstractmethod
    def label(self) -> str: ...

    def cost(self) -> Cost:
        tree = self.like.tree
        unresolving = 5e-7 * tree.n_tips + 6e-6 * rungs(tree).total() if rungs(tree) else 0.0
        species, clades = self.like.whole.tips, len(self.like.sampled_clades)
        thinning = 3e-4 + 1.5e-6 * species + clades * (2e-5 + 4e-9 * species) if clades else 0.0
        cutting = 2e-4 + 2e-6 * tree.n_tips if self.like.living else 0.0
        drawing = 1e-4 + 2e-7 * species + 5e-7 * tree.n_tips
        return Cost(each=drawing + unresolving + thinning + cutting)

    def setup(self) -> tuple[Hashable, float]:
        return self.label, 0.0


class RateShift(NamedTuple):
    asymmetry: float  # the new speciation rate over the old
    subtree_age: float | None  # of the clade that shifts, as a share of the tree's age
    subtree_species: int = 0  # if given, the clade has this size, and its age follows from its rate

    @property
    def name(self) -> str:
        return f"asymmetry_{self.asymmetry!r}" + "_by_size" * bool(self.subtree_species)


@dataclass(frozen=True)
class ConstantRates(MatchedTrees):
    rates: BirthDeath
    label = "trees with constant rates"

    def draw(self, rng: Generator) -> SampledTree:
        tips, age, _ = self.like.whole
        return ages_sampled_like(self.like, draw_node_ages(rng, self.rates, tips, age), rng)


@dataclass(frozen=True)
class ShiftedClade(MatchedTrees):
    """Composite trees, in which a trait marks the clade that shifts."""

    rates: BirthDeath
    shift: RateShift

    @property
    def share(self) -> float:
        return self.shift.subtree_age or DEFAULT_SUBTREE_AGE

    @property
    def label(self) -> str:
        asymmetry, _, species = self.shift
        size = f"of {species:,} {'tips' if self.like.richness is None else 'species'}"
        clade = size if species else f"{100 * self.share:.3g}% as old as the tree"
        return f"a {asymmetry:g}-fold speciation rate in a clade {clade}"

    def draw(self, rng: Generator) -> SampledTree | None:
        from phylopower.models.diversification.birth_death.composite import (
            composite_ages,
            composite_tree,
        )

        like, (tips, age, _) = self.like, self.like.whole
        inside = round(self.shift.subtree_species * tips / like.species)
        design = _design(
            _per_speciation(self.rates), tips, self.shift.asymmetry, self.share, inside
        )
        if design is None:
            return None
        design = design.at_age(age)
        if like.richness is None:
            sample = composite_tree(rng, design)
            return sample and sampled_like(like, sample, rng)
        ages, _, grafted = composite_ages(rng, design)
        return ages_sampled_like(like, ages, rng) if grafted else None


@dataclass(frozen=True)
class FittedBisse(MatchedTrees):
    process: BisseProcess
    label = "trees and states under the fitted null model"

    def draw(self, rng: Generator) -> SampledTree | None:
        return _bisse_like(rng, self.like, self.process, 0.01, (1, self.like.whole.tips))


@dataclass(frozen=True)
class NeutralTraits(MatchedTrees):
    process: BisseProcess
    label = "neutral traits on this tree"

    def draw(self, rng: Generator) -> SampledTree | None:
        from phylopower.models.diversification.sse.simulation import neutral_trait

        *_, q01, q10 = self.process.rates
        rarer = about_as_rare(self.like.state_counts[:2])
        return neutral_trait(rng, self.like, (q01, q10), self.process.root_in_state_0, rarer)


@dataclass(frozen=True)
class ShiftedState(MatchedTrees):
    """State 1 has another speciation rate, yet is about as common as in the user's data."""

    neutral: BisseProcess
    asymmetry: float
    SETUP_SECONDS = 0.5  # to find its rates

    @property
    def label(self) -> str:
        trait, state = self.like.trait, self.like.state_names[1]
        return f"a {self.asymmetry:g}-fold speciation rate where '{trait}' is '{state}'"

    def setup(self) -> tuple[Hashable, float]:
        return self.label, self.SETUP_SECONDS

    @cached_property
    def _base(self) -> BisseProcess:
        """The neutral process, but with the transitions and the root of model III.

        That model lets the states differ in speciation. If they really do, a neutral fit mistakes
        the faster state's many tips for frequent change towards it.
        """
        from phylopower.models.diversification.sse.bisse import Likelihood

        by_state = self.neutral.sampling
        likelihood = Likelihood(self.like, sampling=by_state if np.ptp(by_state) else None)
        if (fit := likelihood.fit_models(["III"]).get("III")) is None:
            return self.neutral
        return self.neutral._replace(
            rates=(*self.neutral.rates[:4], *fit.rates[4:].tolist()),
            root_in_state_0=likelihood.root_in_state_0(fit.rates),
        )

    def draw(self, rng: Generator) -> SampledTree | None:
        zeros, ones, _ = self.like.state_counts
        scale = self.like.whole.tips / (zeros + ones)
        tips = round(scale * zeros), round(scale * ones)
        process = _shifted_process(self._base, self.asymmetry, tips)
        return process and _bisse_like(rng, self.like, process, 0.05, about_as_rare(tips))


def _per_speciation(rates: BirthDeath) -> BirthDeath:
    """The fitted ratio of extinction to speciation, up to 1, beyond which clades stop growing."""
    return BirthDeath(1.0, min(1.0, rates.extinction / rates.speciation), rates.sampling)


@lru_cache(maxsize=16)
def _design(
    base: BirthDeath, tips: int, asymmetry: float, share: float, inside: int
) -> Design | None:
    """Tried once, so that no replicate waits for a hopeless rejection."""
    from phylopower.models.diversification.birth_death.composite import composite_ages

    tolerance = round(tips / 100)  # on a small tree, one tip more or less moves AICc a long way
    try:
        if inside:
            design = by_ratio(base, asymmetry, tips / inside - 1, tips, tolerance)
        else:
            design = by_age(base, asymmetry, share, tips, tolerance)
        return design if composite_ages(stream(0, "trial"), design.check())[2] else None
    except InputError:
        return None


@lru_cache(maxsize=64)
def _shifted_process(neutral: BisseProcess, asymmetry: float, tips: Pair) -> BisseProcess | None:
    """Scale speciation, and bias the transitions, until each state has its `tips` on average."""
    from scipy.optimize import least_squares

    speciation, _, extinction, _, q01, q10 = neutral.rates
    turnover = _per_speciation(BirthDeath(speciation, extinction)).extinction

    def process(rate: float, bias: float) -> BisseProcess:
        extinctions = [rate * turnover] * 2
        return neutral._replace(
            rates=(rate, rate * asymmetry, *extinctions, q01 * bias, q10 / bias)
        )

    def misfit(logs: Floats) -> Floats:
        means = [
            process(*np.exp(logs) * [unit, 1]).mean_tips(state) for state in ((1, 1e-9), (1e-9, 1))
        ]
        return np.log(np.divide(means, tips))

    try:
        unit = solve_size(lambda rate: process(rate, 1).mean_tips(), sum(tips), 1 / neutral.age)
    except InputError:
        return None
    fit = least_squares(misfit, [0.01, 0.01], bounds=(-4, 4), diff_step=0.01, max_nfev=20)
    return process(*np.exp(fit.x) * [unit, 1])


@lru_cache(maxsize=64)
def _aimed(process: BisseProcess, sizes: Pair, rarer: Pair) -> BisseProcess | None:
    """Tilted to this size, and tried once, so that no replicate waits for a hopeless rejection."""
    from phylopower.models.diversification.sse.simulation import bisse_tree

    process = process.aimed_at(sum(sizes) // 2)
    return process if bisse_tree(stream(0, "trial"), process, sizes, rarer) else None


def _bisse_like(
    rng: Generator,
    like: SampledTree,
    process: BisseProcess,
    tolerance: float,
    rarer: Pair,
) -> SampledTree | None:
    from phylopower.models.diversification.sse.simulation import bisse_tree

    tips = like.whole.tips
    sizes = tips - int(tolerance * tips), tips + int(tolerance * tips)
    aimed = _aimed(process, sizes, rarer)
    sample = aimed and bisse_tree(rng, aimed, sizes, rarer)
    return sample and sampled_like(like, sample, rng)


def about_as_rare(tips: Pair) -> Pair:
    """From half to twice the rarer state's tips. Only such a trait is a fair comparison."""
    return math.ceil(min(tips) / 2), 2 * min(tips)


def sampled_like(like: SampledTree, drawn: SampledTree, rng: Generator) -> SampledTree:
    """A tree that was drawn for `like.whole`, with as much left out and unknown as `like` has."""
    if like.fractions is None and like.richness is None and not like.living:
        return _as_uncertain_as(like, drawn, rng)
    return ages_sampled_like(like, ages_between_tips(drawn.tree), rng, drawn.states)


def ages_sampled_like(
    like: SampledTree, ages: Floats, rng: Generator, states: Ints | None = None
) -> SampledTree:
    """As `sampled_like`, from the tree's row of node ages and its tips' states."""
    from phylopower.models.diversification.birth_death.composite import tree_from_ages
    from phylopower.models.diversification.diversified import cut_off, diversified, oldest_splits
    from phylopower.models.diversification.thinning import thinned_like

    if like.living:
        sample = diversified(ages, states, like.tree.n_tips)
    elif like.fractions is not None:
        sample = thinned_like(rng, like, ages, states)
    elif like.richness is not None:
        kept = oldest_splits(ages, like.tree.n_tips)
        richness = np.diff(kept, prepend=-1, append=len(ages)).astype(float)
        sample = SampledTree(tree_from_ages(ages[kept]), like.sampling, richness=richness)
    else:
        sample = SampledTree(tree_from_ages(ages), like.sampling, states)
    return cut_off(_as_uncertain_as(like, sample, rng))


def _as_uncertain_as(like: SampledTree, sample: SampledTree, rng: Generator) -> SampledTree:
    """With the user's polytomies and as many unknown states. One tip of each state stays known."""
    sample = sample._replace(tree=unresolved_like(rng, like.tree, sample.tree))
    hidden = like.state_counts[2]
    if hidden == 0 or sample.states is None:
        return sample
    order = rng.permutation(len(sample.states))
    _, spared = np.unique(sample.states[order], return_index=True)
    sample.states[np.delete(order, spared)[:hidden]] = UNKNOWN
    return sample
