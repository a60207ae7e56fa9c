"""What the time of an analysis depends on, found cheaply and without the kernels."""

import math
from typing import NamedTuple

import numpy as np

from phylopower.models.diversification.birth_death.design import Design
from phylopower.models.diversification.polytomies import rungs
from phylopower.models.diversification.sample import UNKNOWN, SampledTree, unit_ages


class Workload(NamedTuple):
    tips: int
    sampling: float
    turnover: float  # the speciation rate times the tree's height
    depth: float  # the mean number of nodes from a node to the root: about tips / 2 on a ladder
    unresolved: float = 0.0  # the share of splits that lie within polytomies
    pieces: int = 1  # one, and one more for each clade with a sampling fraction of its own
    changes: float = math.inf  # roughly, of the trait's state on the whole tree

    @staticmethod
    def of_sample(sample: SampledTree) -> "Workload":
        tree = sample.tree
        depth, unresolved = float(tree.clade_size.mean()), rungs(tree).total() / tree.n_tips
        pieces = 1 + len(sample.sampled_clades)
        turnover, changes = _turnover(sample), _changes(sample)
        return Workload(tree.n_tips, sample.sampling, turnover, depth, unresolved, pieces, changes)

    @staticmethod
    def of_design(design: Design, tips: int, changes: float) -> "Workload":
        turnover = design.base.speciation * design.base_age
        return Workload(tips, design.base.sampling, turnover, usual_depth(tips), changes=changes)

    def simulated_like(self, sample: SampledTree) -> "Workload":
        """Simulated trees have the sample's polytomies, and are otherwise of the usual shape."""
        ladders = sum(count**2 for count in rungs(sample.tree).values()) / (2 * self.tips)
        return self._replace(depth=usual_depth(self.tips) + ladders)


def usual_depth(tips: int) -> float:
    """That of a birth-death tree."""
    return 2 * math.log(tips)


def _changes(sample: SampledTree) -> float:
    """A change marks a clade, which is a run of tips with two ends."""
    if sample.states is None:
        return math.inf
    return max(1.0, np.count_nonzero(np.diff(sample.states[sample.states != UNKNOWN])) / 2)


def _turnover(sample: SampledTree) -> float:
    """A rough birth-death fit to 100 quantiles of the nodes' ages, on a grid of rates."""
    ages = np.quantile(unit_ages(sample.tree)[~sample.tree.is_tip], np.arange(0.005, 1, 0.01))
    net = np.linspace(0.25, 29.75, 60)[:, None, None]
    speciation = np.maximum(np.geomspace(1, 1e8, 65)[:, None], net)
    rate = sample.sampling * speciation
    # The ages' density is F'(t) / F(1), with F as in `trees.birth_death`.
    density = net * ages - 2 * np.log1p(rate * np.expm1(net * ages) / net)
    fit = density.mean(axis=2, keepdims=True) + np.log(rate + net / np.expm1(net))
    return float(speciation.flat[fit.argmax()])
