"""The power to find a stated shift, in clades of each size."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phylopower.analyses.regimes.spec import CladePower, FindRegimesSpec, ShiftEffect
from phylopower.analyses.regimes.statistic import BestShifts
from phylopower.errors import InputError
from phylopower.fitting.refits import Simulated, Simulation
from phylopower.models.continuous.model import GaussianModel
from phylopower.models.continuous.regimes.stepwise import BACKGROUND, lettered, painted
from phylopower.models.family import Fitter
from phylopower.montecarlo import estimates
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.experiments import Experiment
from phylopower.montecarlo.streams import Key
from phylopower.numerics.arrays import Floats
from phylopower.trees.tree import Tree

_MOST_SIZES, _CLADES_OF_A_SIZE = 6, 5
_DECIDING_SHARE = 0.2  # of the tips
_FEWEST_REPLICATES = 20
_USUAL_GAP_SD, _USUAL_RATIO = 4.0, 4.0


class SizeClass(NamedTuple):
    nodes: list[int]  # a few clades that stand for all of about this size
    replicates: int  # for each
    decides: bool


def size_classes(spec: FindRegimesSpec, tree: Tree) -> list[SizeClass]:
    """From the smallest clades to those with half of the tips, in equal ratios."""
    tips, nodes = tree.count_in_clades(tree.is_tip), spec.scope.branches(tree)
    nodes = nodes[tips[nodes] <= max(tree.n_tips / 2, tips[nodes].min())]
    # In order of size and then of age, so that the few which are taken span both.
    nodes = nodes[np.lexsort((tree.depth[tree.parent[nodes]].round(9), tips[nodes]))]
    heights = np.log(tips[nodes] / tips[nodes[0]])
    rank = np.ceil(heights / max(math.log(2), heights[-1] / (_MOST_SIZES - 1)) - 1e-9)
    deciding = rank[np.abs(np.log(tips[nodes] / (_DECIDING_SHARE * tree.n_tips))).argmin()]
    classes = []
    for each in np.unique(rank):
        own = nodes[rank == each]
        count = min(len(own), _CLADES_OF_A_SIZE)
        chosen = own[((np.arange(count) + 0.5) * len(own) / count).astype(int)]
        total = max(spec.replicates // (4 if each == deciding else 10), _FEWEST_REPLICATES)
        classes.append(SizeClass(chosen.tolist(), -(-total // count), bool(each == deciding)))
    return classes


def stated_pull(spec: FindRegimesSpec, null: GaussianModel) -> float | None:
    """The alpha that the spec asks for, in standard units."""
    if spec.effect.half_life is None:
        return None
    alpha = null.parameters[0].to_standard(math.log(2) / spec.effect.half_life)
    if not 1e-3 <= alpha <= 1e3:
        raise InputError(
            f"A half-life of {spec.effect.half_life:g} is out of all proportion to the "
            f"tree's height, {null.tree.height:g}. Give it in the tree's units.",
            "effect.half_life",
        )
    return alpha


def stated_shift(
    spec: FindRegimesSpec, null: GaussianModel, fit: Floats
) -> tuple[ShiftEffect, Floats, float]:
    """Also the one-regime values before it, and the new optimum or rate, in standard units.

    With no pull an optimum has no effect, so a weak one is raised to a usual one.
    """
    if not spec.seeks_optima:
        ratio = spec.effect.sigma2_ratio or _USUAL_RATIO
        return ShiftEffect(sigma2_ratio=ratio), fit, fit[0] * ratio
    pull, values, unit = null.parameters[0], fit.copy(), null.units.spread
    values[0] = stated_pull(spec, null) or max(fit[0], pull.effect or 0.0)
    sd = unit * math.sqrt(values[1] / (2 * values[0]))
    gap = spec.effect.gap or sd * (spec.effect.gap_sd or _USUAL_GAP_SD)
    half_life = math.log(2) / pull.to_user(values[0])
    stated = ShiftEffect(gap_sd=gap / sd, gap=gap, half_life=half_life)
    return stated, values, values[-1] + gap / unit


@dataclass(frozen=True, eq=False, kw_only=True)
class WithShift(Simulation):
    """One clade has another optimum or rate. Tasks paint it, so the plan holds no painted trees."""

    node: int
    after: float

    def blocks(
        self, seed: int, key: Key, span: range, fitter: Callable[[int], Fitter] | None = None
    ) -> Iterator[Simulated]:
        null: Any = self.models[0]
        model = painted(null, lettered([self.node]))
        before = {
            each.name: value for each, value in zip(null.parameters, self.values, strict=True)
        }
        values = [
            before[p.name.partition("[")[0]] if p.regime in (None, BACKGROUND) else self.after
            for p in model.parameters
        ]
        return Simulation([null, model], 1, np.array(values)).blocks(seed, key, span)


def power_experiments(
    spec: FindRegimesSpec,
    null: GaussianModel,
    classes: Sequence[SizeClass],
    before: Floats,
    after: float,
) -> list[Experiment]:
    """One for each clade of each class."""
    return [
        Experiment(
            WithShift([null], 0, before, node=node, after=after),
            BestShifts(spec.scope),
            replicates,
            spec.seed,
            ("effect", node),
        )
        for nodes, replicates, _ in classes
        for node in nodes
    ]


def by_class(classes: Sequence[SizeClass], tables: Sequence[Floats]) -> list[Floats]:
    """The experiments' rows, joined for each class."""
    waiting = iter(tables)
    return [np.vstack([next(waiting) for _ in each.nodes]) for each in classes]


def clade_power(tree: Tree, size: SizeClass, table: Floats, threshold: Estimate) -> CladePower:
    tips = tree.count_in_clades(tree.is_tip)[size.nodes]
    scores, first = table[:, 0], table[:, 2].astype(int)
    true = np.repeat(size.nodes, size.replicates)
    # The two branches at the root divide the tips in the same way.
    is_twin = (tree.parent[first] == 0) & (tree.parent[true] == 0) & (tree.n_children[0] == 2)
    is_located = (first == true) | is_twin | np.isnan(scores)
    return CladePower.of(
        scores,
        threshold,
        tips=tips.mean(),
        fewest_tips=tips.min(),
        most_tips=tips.max(),
        located=estimates.power(np.where(is_located, scores, -np.inf), threshold),
        decides=size.decides,
    )
