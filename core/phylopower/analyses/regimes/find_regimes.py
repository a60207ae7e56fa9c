"""`find_regimes`: where a trait's optimum or rate shifts, and whether that could be chance."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from phylopower.analyses.base import Kind
from phylopower.analyses.regimes import power
from phylopower.analyses.regimes.report import describe, growing_scores, score_histogram
from phylopower.analyses.regimes.selection import (
    Regimes,
    as_alternative,
    merged,
    settled,
    with_nuisances,
)
from phylopower.analyses.regimes.shifts import painting_for, shift_result
from phylopower.analyses.regimes.spec import FindRegimesResult, FindRegimesSpec
from phylopower.analyses.regimes.statistic import BestShifts, observe, replicate_cost, retest
from phylopower.analyses.traits.adequacy import adequacy, adequacy_load
from phylopower.analyses.traits.challenges import Challenges
from phylopower.analyses.traits.estimates import Fit, fit_result
from phylopower.analyses.traits.specs import provenance
from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan, estimated, together
from phylopower.errors import InputError
from phylopower.fitting.intervals import Intervals
from phylopower.fitting.refits import Simulation
from phylopower.io.dataset import Dataset
from phylopower.models.continuous.model import GaussianModel
from phylopower.models.continuous.regimes.placements import Placed
from phylopower.models.continuous.regimes.stepwise import lettered, painted, with_regimes
from phylopower.montecarlo import estimates
from phylopower.montecarlo.challenges import Challenged, ChallengeName
from phylopower.montecarlo.experiments import Experiment, run_experiments
from phylopower.montecarlo.test import magnitude, monte_carlo_test
from phylopower.numerics.arrays import Floats
from phylopower.report.tree_figure import draw_tree

FEWEST_TIPS = 8
_SIMULATING = "Simulating and searching"


class Finding(NamedTuple):
    """What the data show, before any question of power."""

    null_fit: Regimes
    score: float
    replicates: Floats  # the rows of `BestShifts` under one regime
    rejects: bool
    outcome: Challenged
    placed: list[Placed]  # if the test does not reject, the best candidate
    regimes: Regimes
    explained: int
    reached_limit: bool


def _null_experiment(spec: FindRegimesSpec, null: GaussianModel, values: Floats) -> Experiment:
    scenario = Simulation([null], 0, values)
    return Experiment(scenario, BestShifts(spec.scope), spec.replicates, spec.seed, ("null",))


def _challenges(spec: FindRegimesSpec, models: list[GaussianModel], y: Floats) -> Challenges:
    besides: list[ChallengeName] = [] if spec.seeks_optima else ["clade_rate"]
    again, cost = partial(retest, spec.scope), partial(replicate_cost, spec.scope)
    return Challenges(spec, models, y, (), retest=again, cost=cost, besides=besides)


def find(spec: FindRegimesSpec, null: GaussianModel, y: Floats) -> Plan[Finding]:
    scope, outcome, explained = spec.scope, Challenged(), 0
    fit, score, nodes = yield from observe(null, scope, y)
    reached_limit = len(nodes) == scope.steps(null.tree)
    (table,) = yield from run_experiments(
        _SIMULATING,
        [_null_experiment(spec, null, fit.values)],
        lambda so_far: [growing_scores(so_far[0][:, 0], score)],
    )
    rejects = spec.rejects(estimates.p_value(score, table[:, 0]))
    threshold = magnitude(estimates.threshold(table[:, 0], spec.level)) if rejects else math.inf
    # Where no branch gains anything, as when errors swamp the trait, any is as good a candidate.
    nodes = (nodes if rejects else nodes[:1]) or scope.branches(null.tree)[:1].tolist()
    placed = yield from settled(null, scope, y, nodes, threshold)
    nodes = [each.node for each in placed]
    if rejects and spec.challenges:
        alternative = yield from as_alternative(null, scope, y, nodes, threshold)
        outcome = yield from _challenges(spec, [null, alternative], y).run()
    if outcome.challenges and not outcome.explanation and len(nodes) > 1:
        # That some shift survives the challenges does not vouch for them all.
        wary = with_nuisances(null, outcome.challenges)
        kept = [each.node for each in (yield from settled(wary, scope, y, nodes, threshold))]
        if explained := len(nodes) - len(kept):
            placed = yield from settled(null, scope, y, kept, threshold)
    regimes = yield from merged(null, y, [each.node for each in placed])
    found = outcome, placed, regimes, explained, rejects and reached_limit
    return Finding(Regimes({}, null, fit), score, table, rejects, *found)


def _check_tree(spec: FindRegimesSpec, null: GaussianModel) -> None:
    tree, smallest = null.tree, spec.scope.smallest_regime
    if tree.n_tips < FEWEST_TIPS:
        raise InputError(
            f"A search for shifts needs at least {FEWEST_TIPS} species with data, not "
            f"{tree.n_tips}. To test regimes of your own choosing, use 'compare'.",
            "tree",
        )
    if len(spec.scope.branches(tree)) == 0:
        if smallest == 1:
            raise InputError("The tree has no clade that could have a shift.", "tree")
        raise InputError(
            f"No branch of this tree has at least {smallest:,} species on each side, so there is "
            "nowhere for a shift. Lower 'smallest_regime'.",
            "smallest_regime",
        )
    power.stated_pull(spec, null)


def _load(
    spec: FindRegimesSpec, null: GaussianModel, y: Floats, classes: list[power.SizeClass]
) -> Load:
    simulating = _null_experiment(spec, null, np.empty(0)).load()
    each = replicate_cost(spec.scope, [null])
    powers = [
        Load(each.of(size.replicates), 24 * size.replicates).times(len(size.nodes))
        for size in classes
    ]
    # Challenges run only where the test rejects.
    models = [null, painted(null, lettered(classes[-1].nodes[:1]))]
    challenges = _challenges(spec, models, y).load()
    fits = Load(3 * null.fit_cost().of(1)).plus(adequacy_load(null).times(2))
    return simulating.plus(*powers, fits, challenges.times(0.5 * spec.challenges))


def _fit(spec: FindRegimesSpec, y: Floats, name: str, regimes: Regimes) -> Plan[Fit]:
    fit = fit_result(
        f"{regimes.model.spec.model} ({name})", regimes.model, regimes.fit, Intervals(), None
    )
    fit.adequacy = yield from adequacy(regimes.model, y, regimes.fit.values, spec.seed, (name,))
    return fit


def analyse(spec: FindRegimesSpec, data: Dataset) -> Plan[FindRegimesResult]:
    sample, account = spec.sample(data)
    (null,), y, tree = sample.models, sample.trait, sample.tree
    assert isinstance(null, GaussianModel)
    _check_tree(spec, null)
    classes = power.size_classes(spec, tree)
    load = _load(spec, null, y, classes)
    data.limits.check_result(load.size, "Ask for fewer replicates.")
    yield estimated(load.seconds)

    found = yield from find(spec, null, y)
    regimes, scores = found.regimes, found.replicates[:, 0]
    models = {"one regime": found.null_fit} | ({"with shifts": regimes} if found.rejects else {})
    *_, best = models.values()
    stated, before, after = power.stated_shift(spec, null, best.in_the_background())
    experiments = power.power_experiments(spec, null, classes, before, after)
    tables = power.by_class(classes, (yield from run_experiments("Finding the power", experiments)))
    effects = [table[:, 0] for table, size in zip(tables, classes, strict=True) if size.decides]
    test = monte_carlo_test(spec, found.score, [scores], effects)
    points = [
        power.clade_power(tree, *each, test.threshold) for each in zip(classes, tables, strict=True)
    ]

    fits = yield from together(_fit(spec, y, *each) for each in models.items())

    is_alone = len(found.placed) == 1
    shifts = [
        shift_result(
            each, regimes, test.p_value if is_alone else estimates.p_value(each.gain, scores)
        )
        for each in found.placed
    ]
    numbers = {each.node: str(number) for number, each in enumerate(found.placed, 1)}
    trait = account.used[0].column if account else None
    return FindRegimesResult(
        **provenance(spec, account, sample),
        **dict(test) | {"verdict": found.outcome.challenged(test.verdict)},
        **dict(found.outcome),
        score=found.score,
        shifts=shifts if found.rejects else [],
        painting=painting_for(sample.whole, regimes, trait) if found.rejects else None,
        best_candidate=None if found.rejects else shifts[0],
        shifts_explained_otherwise=found.explained,
        reached_limit=found.reached_limit,
        fits=fits,
        effect=stated,
        power_by_clade_size=points,
        failed=estimates.failures(scores) + sum(each.failed for each in points),
        histogram=score_histogram(scores),
        drawing=draw_tree(with_regimes(tree, regimes.of_shifts), pins=numbers)
        if found.rejects
        else draw_tree(tree, pins=dict.fromkeys(numbers, "best candidate")),
        draws={
            "replicate": np.arange(1, len(scores) + 1, dtype=np.int32),
            "score": scores,
            "shifts": found.replicates[:, 1].astype(np.int32),
        },
    )


KIND = Kind("Find where a trait's optimum or rate shifts", FindRegimesResult, analyse, describe)
