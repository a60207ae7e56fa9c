"""MEDUSA: a stepwise search, by AICc, for clades with rates of their own (Alfaro et al. 2009)."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.birth_death.likelihood import branch_rows, tree_rates
from phylopower.models.diversification.medusa import cuts
from phylopower.models.diversification.medusa.cuts import NODE, STEM, TIE, best_cut, fit_process
from phylopower.models.diversification.polytomies import without_length
from phylopower.models.diversification.sample import SampledTree
from phylopower.numerics.arrays import Bools, Ints

PROCESSES = {"birth_death": cuts.BIRTH_DEATH, "yule": cuts.YULE, "mixed": cuts.MIXED}


class Cut(NamedTuple):
    node: int
    place: int  # STEM takes the branch above the node too; NODE only those below

    @property
    def is_stem(self) -> bool:
        return self.place == STEM


class RegimeFit(NamedTuple):
    """Branches that share rates. Rates and log-likelihood are in the tree's own units."""

    shift: Cut | None  # None for the root's regime
    branches: Ints
    log_likelihood: float
    speciation: float
    extinction: float
    free_rates: int


class Partition:
    """A model in which the branches are divided among regimes.

    These are the root's, then one for each shift in the order found. `removed` holds the shifts
    that the backward step which led here took out.
    """

    def __init__(self, regimes: tuple[RegimeFit, ...], removed: tuple[Cut, ...] = ()) -> None:
        self.regimes, self.removed = regimes, removed
        self.shifts = [regime.shift for regime in regimes if regime.shift]
        log_likelihood, k, branches = 0.0, -1, 0
        for regime in regimes:
            log_likelihood += regime.log_likelihood
            k += regime.free_rates + 1
            branches += len(regime.branches)
        self.log_likelihood, self.k, self.aicc = log_likelihood, k, math.inf
        if branches > k:
            self.aicc = 2 * (k - log_likelihood + k * (k + 1) / (branches - k))

    def regime_of_nodes(self) -> Ints:
        regime = np.zeros(1 + sum(len(each.branches) for each in self.regimes), dtype=np.int64)
        for index, each in enumerate(self.regimes):
            regime[each.branches] = index
        return regime


def default_threshold(tips: int) -> float:
    """The drop in AICc that a step needs, from turboMEDUSA's curve for 5% false positives."""
    if tips <= 20:
        return 0.0
    return 27.516678664333408 - 35.94105238033265 * (tips - 6.7372587299747) ** -0.10061508340754866


class Search:
    """The steps of a search on one tree, with the fits that later steps can reuse."""

    screened_from = cuts.SCREENED_FROM

    def __init__(self, sample: SampledTree, regimes: str = "birth_death") -> None:
        self.tree, self.sampling = sample.tree, float(sample.sampling)
        self.process = PROCESSES[regimes]
        self.rows = branch_rows(sample)
        self.clade_end = np.arange(self.tree.n_nodes) + self.tree.clade_size
        self.has_length = ~without_length(self.tree)
        self.clade_scores = np.full((self.tree.n_nodes, 2), np.nan)
        self.best_cuts: dict[Cut | None, tuple[RegimeFit, float, Cut]] = {}
        self.one_regime = Partition((self.fit(None, np.arange(1, self.tree.n_nodes)),))

    @cached_property
    def one_shift(self) -> Partition | None:
        return self.forward(self.one_regime)

    def run(self, threshold: float) -> tuple[list[Partition], Partition | None]:
        """The accepted models in order, and the step that fell short if one was left to try."""
        accepted, model = [self.one_regime], self.one_shift
        while model:
            model = self.backward(model)
            if not accepted[-1].aicc - model.aicc >= max(threshold, TIE):
                break
            for shift in {*model.shifts} ^ {*accepted[-1].shifts}:
                above = self.clade_end[: shift.node + 1] > shift.node
                self.clade_scores[: shift.node + 1][above] = np.nan
            accepted.append(model)
            model = self.forward(model)
        return accepted, model

    def first_drop(self) -> float:
        """How far the best single shift lowers AICc. NaN if there is no room for one."""
        return self.one_regime.aicc - self.one_shift.aicc if self.one_shift else math.nan

    def fit(self, shift: Cut | None, branches: Ints) -> RegimeFit:
        sampling, height = self.sampling, self.tree.height
        value, rate, net, free, splits = fit_process(self.rows, branches, sampling, self.process)
        rates = tree_rates(rate, net, sampling, height)
        return RegimeFit(shift, branches, value - splits * math.log(height), *rates, free)

    def forward(self, model: Partition) -> Partition | None:
        allowed = self.has_length.copy()
        for shift in model.shifts:
            allowed[shift.node] = False
        if model.removed:  # a freed node may lie in a regime that did not change
            self.best_cuts.clear()
        for regime in model.regimes:
            if regime.shift not in self.best_cuts or self.best_cuts[regime.shift][0] is not regime:
                self.best_cuts[regime.shift] = regime, *self._best_cut(regime, allowed)
        old, gain, shift = max(
            (self.best_cuts[regime.shift] for regime in model.regimes), key=lambda best: best[1]
        )
        if gain == -math.inf:
            return None
        branches = old.branches
        first, end = branches.searchsorted((shift.node + shift.place, self.clade_end[shift.node]))
        rest = self.fit(old.shift, np.concatenate((branches[:first], branches[end:])))
        regimes = [rest if regime is old else regime for regime in model.regimes]
        model = Partition((*regimes, self.fit(shift, branches[first:end])))
        return model if model.aicc < math.inf else None

    def _best_cut(self, regime: RegimeFit, allowed: Bools) -> tuple[float, Cut]:
        by_node = self.tree.clade_size, allowed, self.clade_scores
        gain, node, cut = best_cut(
            self.rows, regime.branches, *by_node, self.sampling, self.process, self.screened_from
        )
        return gain, Cut(node, cut)

    def backward(self, model: Partition) -> Partition:
        while len(model.regimes) > 2:
            regime_of = model.regime_of_nodes()
            older = range(1, len(model.regimes) - 1)
            best = min((self._without(model, i, regime_of) for i in older), key=lambda m: m.aicc)
            if best.aicc >= model.aicc:
                break
            model = best
        return model

    def _without(self, model: Partition, index: int, regime_of: Ints) -> Partition:
        """The model in which one regime has joined that of the branch just above its cut."""
        regimes: list[RegimeFit] = list(model.regimes)
        gone, parent = regimes[index], self.tree.parent
        assert gone.shift is not None
        node = gone.shift.node
        host = regime_of[parent[node] if gone.shift.is_stem else node]
        branches = np.sort(np.concatenate([regimes[host].branches, gone.branches]), kind="stable")
        regimes[host] = self.fit(regimes[host].shift, branches)
        if gone.shift.is_stem:
            # A node cut just above is left with the sister's clade alone.
            above = int(parent[node])
            sister = above + 1 if node > above + 1 else int(self.clade_end[node])
            if regimes[regime_of[sister]].shift == Cut(above, NODE):
                left = regimes[regime_of[sister]]
                regimes[regime_of[sister]] = left._replace(shift=Cut(sister, STEM))
        del regimes[index]
        return Partition(tuple(regimes), (*model.removed, gone.shift))
