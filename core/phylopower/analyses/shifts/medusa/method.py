"""MEDUSA as a method of `shift_test` and `shift_power`."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from phylopower.analyses.shifts.medusa import report, schemas
from phylopower.analyses.shifts.method import Finding, Fitted, Method, subtree_rates
from phylopower.engine.stages import Plan, one_task
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.workload import Workload
from phylopower.report.tree_figure import TreeDrawing, draw_tree
from phylopower.trees.tree import Painting, Tree

if TYPE_CHECKING:
    from phylopower.models.diversification.medusa.search import Cut, Partition, RegimeFit, Search

_MOST_COLOURS = 7


class Medusa(Method[schemas.MedusaOptions, schemas.MedusaResult]):
    name, title, tests = "medusa", "MEDUSA", ("medusa",)
    locates_shifts, is_random = True, False
    default_replicates = 1000
    citations = ("alfaro2009",)
    describe, methods_text = staticmethod(report.describe), staticmethod(report.methods_text)
    statistic_name = "drop in AICc from the best single shift"
    scoring_note = (
        "MEDUSA's rates are length-weighted means inside and outside the true subtree, a choice "
        "on which the paper is silent."
    )

    def fit(self, sample: SampledTree, seed: int) -> Plan[Fitted[schemas.MedusaResult]]:
        seconds = self.fit_seconds(Workload.of_sample(sample))
        return one_task("Fitting", seconds, _fit, self.options, sample)

    def examine(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[Finding | None]:
        return one_task("Fitting", self.seconds(load), _finding, self.options, sample)

    def statistic(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[float]:
        return one_task("Fitting", self.seconds(load), _statistic, self.options, sample)

    def seconds(self, load: Workload) -> float:
        """Every clade is fitted, so a ladder takes quadratic time."""
        return 1e-4 + 9e-8 * load.tips * load.depth * (1 - 0.4 * math.log(load.sampling))

    def fit_seconds(self, load: Workload) -> float:
        return 0.01 + 3e-5 * load.tips + self.seconds(load)


def _search(options: schemas.MedusaOptions, sample: SampledTree) -> "tuple[Search, float]":
    """With the drop in AICc that a step needs."""
    from phylopower.models.diversification.medusa.search import Search, default_threshold

    given, usual = options.threshold, default_threshold(sample.tree.n_tips)
    return Search(sample, options.regimes), usual if given is None else given


def _statistic(options: schemas.MedusaOptions, sample: SampledTree) -> float:
    return _search(options, sample)[0].first_drop()


def _finding(options: schemas.MedusaOptions, sample: SampledTree) -> Finding | None:
    search, threshold = _search(options, sample)
    if math.isnan(drop := search.first_drop()):
        return None
    final, tree = search.run(threshold)[0][-1], sample.tree
    speciation = np.array([regime.speciation for regime in final.regimes])
    nodes = [shift.node for shift in final.shifts]
    # A stem cut on either child of the root divides the tree in the same way.
    basal = [1, 1 + int(tree.clade_size[1])]
    if any(shift.node in basal and shift.is_stem for shift in final.shifts):
        nodes += basal
    rates = subtree_rates(sample, speciation[final.regime_of_nodes()])
    return Finding((bool(nodes),), (drop,), rates, nodes)


def _fit(options: schemas.MedusaOptions, sample: SampledTree) -> Fitted[schemas.MedusaResult]:
    search, threshold = _search(options, sample)
    accepted, rejected = search.run(threshold)
    tree, final = sample.tree, accepted[-1]
    result = schemas.MedusaResult(
        log_likelihood=final.log_likelihood,
        aicc=final.aicc,
        k=final.k,
        threshold=threshold,
        shifts=[_shift(sample, shift) for shift in final.shifts],
        best_shift=search.one_shift and _best_shift(sample, search.one_shift),
        regimes=[_regime(sample, regime) for regime in final.regimes],
        steps=[_step(sample, model) for model in accepted],
        rejected_step=_step(sample, rejected) if rejected else None,
        drawing=_drawing(tree, final),
    )
    return Fitted(result, search.first_drop())


def _drawing(tree: Tree, model: "Partition") -> TreeDrawing:
    """Coloured by regime, or by net diversification where colours could not be told apart."""
    regime, rates = model.regime_of_nodes(), None
    if len(model.regimes) > _MOST_COLOURS:
        rates = np.array([each.speciation - each.extinction for each in model.regimes])[regime]
    names = ["Background", *(f"Shift {i}" for i in range(1, len(model.regimes)))]
    return draw_tree(
        replace(tree, painting=Painting.of_branches(names, regime)),
        values=rates,
        pins={shift.node: str(i) for i, shift in enumerate(model.shifts, start=1)},
        crowns=[shift.node for shift in model.shifts if not shift.is_stem],
    )


def _shift(sample: SampledTree, shift: "Cut") -> schemas.Shift:
    return schemas.Shift(**dict(sample.clade(shift.node)), cut="stem" if shift.is_stem else "node")


def _best_shift(sample: SampledTree, model: "Partition") -> schemas.BestShift:
    outside, inside = model.regimes
    return schemas.BestShift(
        **dict(_shift(sample, model.shifts[0])),
        speciation=(outside.speciation, inside.speciation),
        extinction=(outside.extinction, inside.extinction),
    )


def _regime(sample: SampledTree, regime: "RegimeFit") -> schemas.Regime:
    from phylopower.models.diversification.birth_death.profiles import regime_intervals

    tips = np.isin(sample.tree.tips, regime.branches)
    rates, yule = (regime.speciation, regime.extinction), regime.free_rates == 1
    return schemas.Regime(
        tips=tips.sum(),
        species=tips.sum() if sample.richness is None else int(sample.richness[tips].sum()),
        log_likelihood=regime.log_likelihood,
        parameters=regime_intervals(sample, regime.branches, rates, 0.0, yule),
    )


def _step(sample: SampledTree, model: "Partition") -> schemas.Step:
    return schemas.Step(
        added=_shift(sample, model.shifts[-1]) if model.shifts else None,
        removed=[_shift(sample, shift) for shift in model.removed],
        log_likelihood=model.log_likelihood,
        aicc=model.aicc,
        k=model.k,
    )
