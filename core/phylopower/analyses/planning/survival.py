"""The chance that a simulated data set would survive every challenge.

Running every challenge on every data set would take minutes. So each data set gets only a score,
from the plain test and from those challenges that can be fitted to many data sets at once. The
score is the square root of the least δ among these, with its sign. A sample of the data sets is
then examined, which means put through all the challenges. That shows how much a data set loses to
the other challenges. On the scale of square roots, this loss hardly depends on the score.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylopower.analyses.traits.challenges import likelihood_ratio
from phylopower.analyses.traits.neutral_characters import neutral_retest, repainting_cost
from phylopower.analyses.traits.specs import TestSpec
from phylopower.engine import stages
from phylopower.engine.costs import Cost
from phylopower.fitting.refits import Simulated, Simulation
from phylopower.models.family import Fitter, Model
from phylopower.montecarlo import estimates
from phylopower.montecarlo.challenges import LABEL, Retest
from phylopower.montecarlo.experiments import Experiment, Scenario, Statistic, run_experiments
from phylopower.montecarlo.streams import Key, stream
from phylopower.montecarlo.test import DecisionRule
from phylopower.numerics.arrays import Floats

_PLAIN = "plain"  # the test itself, beside its challenges
_STREAM_ROWS = 16  # data sets whose errors come from one stream; part of what a seed means
_NULLS = 2.0, 6.0  # the fewest and the most replicates of each challenge's null, times the level
_MORE_CHARACTERS = 3  # times as many, where the first leave doubt
_FEWEST_NEIGHBOURS = 8
_MOST_SCORES = 500  # that stand for all those of one experiment
_TEST_BYTES = 100  # of one test's name and δ, as stored
_OVERHEAD = 1e-2, 3e-5  # seconds to make a data set's challenges, and for each tip


@dataclass(frozen=True)
class Fitters:
    """Unlike a cache, it can be stored with a block."""

    models: Sequence[Model]

    def __call__(self, index: int) -> Fitter:
        return self.models[index].fitter()


@dataclass(frozen=True, eq=False)
class WithError(Scenario):
    """The data sets of a simulation as they would be measured."""

    clean: Simulation
    share: float

    def blocks(self, seed: int, key: Key, span: range) -> Iterator[Simulated]:
        clean, start = self.clean, span.start
        assert clean.tree is not None
        models, values = clean.tree.carry(clean.source, clean.values)
        model, fitter = models[clean.source], models[clean.source].fitter()
        for block in fitter.simulate(values, seed, key, span):
            data, skipped = model.data_sets(block), start % _STREAM_ROWS
            rows = np.vstack([np.zeros((skipped, data.shape[1])), data])
            for part in stages.spans(len(rows) if self.share else 0, _STREAM_ROWS):
                rng = stream(seed, *key, "error", (start + part.start) // _STREAM_ROWS)
                rows[part] = model.with_error(rows[part], self.share, rng)
            yield Simulated(fitter.replicates(rows[skipped:]), values, Fitters(models))
            start += len(data)

    @property
    def models(self) -> Sequence[Model]:
        return self.clean.models

    @property
    def tips(self) -> int:
        return self.clean.tips

    def cost(self) -> Cost:
        return self.clean.cost().plus(self.clean.cost())

    def span_size(self, cost: Cost) -> int:
        return self.clean.span_size(cost)

    def setup(self) -> tuple[Hashable, float]:
        return self.clean.setup()


def _unpacked(block: Simulated) -> tuple[Sequence[Model], Floats]:
    assert isinstance(block.fitter, Fitters)
    return block.fitter.models, block.fitter.models[0].data_sets(block.block)


def _root(delta: Floats | float) -> Floats:
    return np.sign(delta) * np.sqrt(np.abs(delta))


def _cost(models: Sequence[Model], tips: int) -> Cost:
    return Cost().plus(*(model.fit_cost((), tips) for model in models))


@dataclass(frozen=True)
class Score(Statistic):
    seconds: Cost
    tips: int

    @staticmethod
    def on(models: Sequence[Model], noisy: Sequence[Model], tips: int) -> "Score":
        """`noisy` are the models with error, if any."""
        unpainted = [*models] * bool(models[1].spec.painted_by)
        return Score(_cost([*models, *noisy, *unpainted], tips), tips)

    @property
    def columns(self) -> int:
        return 1

    def of(self, block: Simulated) -> stages.Plan[Floats]:
        (null, alternative), data = _unpacked(block)
        lower, upper, least = yield from stages.together(
            [
                null.fit_all(data),
                alternative.fit_all(data),
                null.quick_challenges(alternative, data),
            ]
        )
        return _root(np.minimum(2 * (upper.log_likelihood - lower.log_likelihood), least))[:, None]

    def cost(self, scenario: WithError) -> Cost:
        return self.seconds

    def stored_bytes(self) -> float:
        return 300.0 * self.tips


class Examined(NamedTuple):
    """One data set, after the plain test and all its challenges."""

    score: float
    deltas: dict[str, float]  # by test
    nulls: dict[str, Floats]  # δ under each test's fitted null, for some data sets
    beats_characters: bool


def examination_seconds(rule: TestSpec, pairs: Sequence[Sequence[Model]], tips: int) -> float:
    """On average. `pairs` are the plain test's models, and then stand-ins for its challenges'."""
    costs = [_cost(pair, tips) for pair in pairs]
    seconds = _OVERHEAD[0] + _OVERHEAD[1] * tips + sum(each.of(1) for each in costs[:2])
    seconds += sum(each.of(1) + each.of(_null_count(rule)) / 2 for each in costs)
    painted = pairs[0][1]
    if painted.spec.painted_by and not painted.spec.painted_by.clades:
        count = 1.5 * estimates.fewest_replicates(rule.level) * tips / painted.tree.n_tips
        seconds += repainting_cost([painted]).each * count
    return seconds


def examination_bytes(rule: TestSpec, tests: int) -> float:
    """On average, since every second data set keeps its nulls."""
    return tests * (_TEST_BYTES + 8 * _null_count(rule) / 2)


def _null_count(rule: TestSpec) -> int:
    fewest, most = (math.ceil(each / rule.level) for each in _NULLS)
    return min(max(rule.replicates // 16, fewest), most)


def _data_set(experiment: Experiment, row: int) -> tuple[Sequence[Model], Floats]:
    scenario, _, _, seed, key = experiment
    models, data = _unpacked(next(scenario.blocks(seed, key, range(row, row + 1))))
    return models, data[0]


def examine(
    rule: TestSpec, experiment: Experiment, row: int, score: float, key: Key, with_nulls: bool
) -> stages.Plan[Examined | stages.Refused]:
    """One of an experiment's data sets, which is made again."""
    return stages.attempted(_examine(rule, experiment, row, score, key, with_nulls))


def _examine(
    rule: TestSpec, experiment: Experiment, row: int, score: float, key: Key, with_nulls: bool
) -> stages.Plan[Examined]:
    seconds, seed = experiment.scenario.cost().of(1), experiment.seed
    models, y = yield from stages.one_task(LABEL, seconds, _data_set, experiment, row)
    variants, _ = yield from models[0].variants(models[1], y, False)
    tests: dict[str, tuple[Sequence[Model], Floats]] = {_PLAIN: (models, y)}
    tests |= {each.name: (each.models, each.y) for each in variants}
    beats = True
    if characters := tests.pop("neutral_characters", None):
        beats = yield from _beats_characters(
            rule, (yield from neutral_retest(*characters)), seed, key
        )
    # As in a real analysis, a challenge that cannot be fitted is skipped.
    plans = (stages.attempted(likelihood_ratio(*each)) for each in tests.values())
    outcomes = zip(tests, (yield from stages.together(plans)), strict=True)
    retests = {name: each for name, each in outcomes if isinstance(each, Retest)}
    count = _null_count(rule)
    nulls = [
        Experiment(each.scenario, each.statistic, count, seed, key) for each in retests.values()
    ]
    tables = yield from run_experiments(LABEL, nulls * with_nulls)
    deltas = {name: each.observed for name, each in retests.items()}
    drawn = zip(retests.items(), tables, strict=False)
    return Examined(
        score, deltas, {name: table @ each.weights for (name, each), table in drawn}, beats
    )


def _beats_characters(rule: TestSpec, retest: Retest, seed: int, key: Key) -> stages.Plan[bool]:
    """This challenge holds the data fixed, so no two data sets can share its threshold."""
    count, gains = estimates.fewest_replicates(rule.level), np.empty(0)
    for more in count, _MORE_CHARACTERS * (count + 1):
        experiment = Experiment(retest.scenario, retest.statistic, more, seed, (*key, more))
        (table,) = yield from run_experiments(LABEL, [experiment])
        gains = np.append(gains, table)
        if not 0 < np.count_nonzero(gains >= retest.observed - estimates.TIE) <= _MORE_CHARACTERS:
            break
    return rule.rejects(estimates.p_value(retest.observed, gains))


def worth_examining(scores: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """Mostly those that the other challenges could tip either way. In the order of their scores."""
    usual = 2.5  # a little above the root of a usual threshold
    weights = np.nan_to_num(np.where(scores > 1, 1.0, 0.1) / (1 + np.abs(scores - usual)))
    count = min(count, int(np.count_nonzero(weights)))
    if not count:
        return []
    chosen = rng.choice(len(scores), count, False, weights / weights.sum())
    return sorted(map(int, chosen), key=scores.__getitem__)


class Survival:
    """From the data sets that were examined, to the chance that one with a given score survives."""

    def __init__(self, rule: DecisionRule, examined: Sequence[Examined]) -> None:
        self.scores = np.array([each.score for each in examined])
        self.neighbours = max(len(examined) // 3, _FEWEST_NEIGHBOURS)
        with_nulls = [each for each in examined if each.nulls]
        # How far each fell from its score to its worst margin over a threshold. The columns are
        # for the thresholds' estimates, and for the two ends of their intervals.
        self.losses = np.array([_margins(rule, each, with_nulls) - each.score for each in examined])

    def chances(self, scores: Floats) -> tuple[Floats, Floats]:
        """The mean chance for each column of `losses`, and each examined data set's influence.

        The influences give the sampling error that comes from examining only a few data sets.
        """
        step = -(-len(scores) // _MOST_SCORES)
        if not len(self.scores) or not step:
            return np.zeros(3), np.zeros(len(self.scores))
        scores = np.sort(scores)[step // 2 :: step]
        distances = np.abs(scores[:, None] - self.scores)
        nearest = np.argsort(distances, kind="stable")[:, : self.neighbours]
        passes = scores[:, None, None] + self.losses[nearest] > 0
        residuals = passes[..., 0] - passes[..., 0].mean(axis=1, keepdims=True)
        influence = np.bincount(nearest.ravel(), residuals.ravel(), len(self.scores)) / nearest.size
        return passes.mean(axis=(0, 1)), influence


def _margins(rule: DecisionRule, own: Examined, with_nulls: Sequence[Examined]) -> Floats:
    """Each test's threshold comes from the nulls of the data sets most like this one."""
    least = np.full(3, np.inf if own.beats_characters else -np.inf)
    alike = sorted(with_nulls, key=lambda each: abs(each.score - own.score))
    alike = alike[: max(2 * len(alike) // 3, _FEWEST_NEIGHBOURS)]
    for name, delta in own.deltas.items():
        # A challenge that few data sets face may have no nulls of its own.
        source = name if any(name in each.nulls for each in alike) else _PLAIN
        nulls = (each.nulls.get(source, ()) for each in alike)
        found = estimates.threshold(np.concatenate([(), *nulls]), rule.level)
        if found.estimate is not None:
            ends = [found.estimate, found.high, found.low]
            cutoffs = np.array([found.estimate if end is None else end for end in ends])
            least = np.minimum(least, _root(delta) - _root(cutoffs + estimates.TIE))
    return least
