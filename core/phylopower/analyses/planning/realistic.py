"""The realistic answer: power on data with measurement error, counting only what is supported."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np

from phylopower.analyses.planning import survival
from phylopower.analyses.planning.power import ANY_TRUTH, PlainTest, Point, mean_power
from phylopower.analyses.planning.survival import Examined, Score, Survival, WithError
from phylopower.analyses.planning.trees import MOST_ERROR, PlanningSpec, TreeRecipe
from phylopower.analyses.planning.true_values import TrueValues, Truth, carried
from phylopower.analyses.regression.relations import flip_power
from phylopower.analyses.traits.sample import Sample
from phylopower.engine import stages
from phylopower.engine.costs import Load
from phylopower.fitting.observed import observation, observation_load
from phylopower.montecarlo import challenges, estimates
from phylopower.montecarlo.estimates import Z95, Estimate
from phylopower.montecarlo.experiments import Experiment, run_experiments
from phylopower.montecarlo.streams import Key, stream
from phylopower.numerics.arrays import Floats
from phylopower.schema import Schema

USUAL_ERROR = 0.05  # as a share of the variance
LABEL = "Simulating realistic data"
_EXAMINED_TIPS = 100_000  # in all the data sets that are examined together
_MOST_EXAMINED = 400
_AT_ONCE = 64

ErrorSource = Literal["option", "fit", "default", "model", "character"]


class Realistic(Schema):
    """The answer for data with measurement error, whose test must survive every challenge."""

    error_share: float
    """Of the variance among species."""
    error_from: ErrorSource
    """With `model` none is added: the alternative has an error, or a parameter just like one.
    Nor is any with `character`, since states are not measured."""
    simulated_at: dict[str, float]
    """The alternative's values. Fitted ones come from a fit that allows for error."""
    examined: int
    """How many data sets were put through every challenge."""


class Run(NamedTuple):
    """The data sets of one truth on one tree."""

    experiment: Experiment
    scores: Floats  # by sign flips, the p-value after the challenge


class Realism:
    """Works out the realistic power, once `prepare` has found what to simulate."""

    def __init__(self, spec: PlanningSpec, sample: Sample) -> None:
        null, alternative = models = sample.models
        self.spec, self.models = spec, models
        self.by_flips = PlainTest.of(spec, models).by_flips
        self.challenges = null.usual_variants(alternative) if spec.challenges else []
        self.noisy = (null.error_variant(alternative) if self else None) or []
        self.true, self.examined = TrueValues.before_fitting(sample), 0
        self.source: ErrorSource = "default"
        self.share = USUAL_ERROR
        mimics = alternative.allows_error and (sample.y is not None or not null.allows_error)
        if alternative.reads_states:
            self.source, self.share = "character", 0.0
        elif spec.error_share is not None:
            self.source, self.share = "option", spec.error_share
        elif mimics or alternative.having("error"):
            self.source, self.share = "model", 0.0

    def __bool__(self) -> bool:
        """False for the plain answer alone, or a family that has no challenges."""
        return bool(self.challenges)

    def prepare(self, true: TrueValues) -> stages.Plan[None]:
        """A fit that ignores error takes it for an effect, so the values come from one with it."""
        self.true, y = true, true.sample.y
        if y is None or not self.noisy:
            return
        model = self.noisy[1]
        fit = yield from stages.attempted(observation(model, y))
        if isinstance(fit, stages.Refused):
            return
        self.true = true._replace(
            fitted=[true.fitted[0], carried(fit.values, model, self.models[1])]
        )
        if self.source == "default":
            share = float(fit.values[model.having("error")].sum() / y.var())
            self.source, self.share = "fit", min(share, MOST_ERROR)

    def keys(self, varied: Mapping[str, float] = {}) -> dict[str, Any]:
        """Those of `Realistic`."""
        return {
            "error_share": self.share,
            "error_from": self.source,
            "simulated_at": self.true.of(1, varied).stated,
            "examined": self.examined,
        }

    def count(self, trees: int) -> int:
        """Data sets on each of so many trees. They cost more than the plain test's do."""
        fraction = 1 if self.by_flips else 4 if trees == 1 else 2
        return -(-self.spec.replicates // (trees * fraction))

    def sample_size(self, tips: int, share: float = 1.0) -> int:
        count = self.spec.replicates
        usual = round(share * min(max(count // 40, min(count // 20, 20)), _MOST_EXAMINED))
        return 0 if self.by_flips else max(min(usual, max(_EXAMINED_TIPS // tips, 8)), 2)

    def experiment(self, tree: TreeRecipe, true: Truth, trees: int, key: Key) -> Experiment:
        scenario = WithError(tree.simulation(1, true), self.share)
        if self.by_flips:  # on the plain test's own data sets, so that chance cannot put it ahead
            plain = PlainTest(self.spec, True).experiment(tree, 1, true, self.count(trees), key)
            return plain._replace(scenario=scenario)
        score = Score.on(self.models, self.noisy, tree.tips)
        return Experiment(scenario, score, self.count(trees), tree.seed, ("realistic", *key))

    def fitting_load(self) -> Load:
        is_fitted = self.true.sample.y is not None and self.noisy
        return observation_load(self.noisy[1]) if is_fitted else Load()

    def load(self, tree: TreeRecipe, trees: int, truths: int, share: float = 1.0) -> Load:
        """Of so many trees like this one, with that share of the usual sample to examine."""
        if not self:
            return Load()
        each = self.experiment(tree, ANY_TRUTH, trees, ()).load().times(truths)
        kept = survival.examination_bytes(self.spec, 1 + len(self.challenges))
        examining = Load(self._examination_seconds(tree), kept)
        examining = examining.times(self.sample_size(tree.tips, share))
        return each.plus(Load(tree.seconds)).times(trees).plus(examining)

    def _examination_seconds(self, tree: TreeRecipe) -> float:
        pairs = [self.models, *self.challenges]
        return tree.seconds + survival.examination_seconds(self.spec, pairs, tree.tips)

    def examine(
        self, runs: Sequence[Run], tree: TreeRecipe, key: Key, share: float = 1.0
    ) -> stages.Plan[list[Examined]]:
        """A sample of the runs' data sets, which are on trees like this one."""
        scores = np.concatenate([[], *(run.scores for run in runs)])
        rng, count = stream(self.spec.seed, "examined", *key), self.sample_size(tree.tips, share)
        starts = [0, *accumulate(len(run.scores) for run in runs)]
        seconds, plans = self._examination_seconds(tree), []
        ranks = enumerate(survival.worth_examining(scores, count, rng))
        for rank, index in sorted(ranks, key=lambda each: each[1]):  # tree by tree
            number = int(np.searchsorted(starts, index, "right")) - 1
            chosen = runs[number].experiment, index - starts[number], float(scores[index])
            given = self.spec, *chosen, ("examined", *key, rank), rank % 2 == 0
            plans.append(stages.whole_if_short(challenges.LABEL, seconds, survival.examine, *given))
        outcomes = yield from stages.side_by_side(challenges.LABEL, plans, _AT_ONCE)
        examined = [each for each in outcomes if isinstance(each, Examined)]
        self.examined += len(examined)
        return examined

    def point(self, value: float, runs: Sequence[Run | None], chance: Survival) -> Point:
        """The mean over trees or draws. None stands for a tree that has no power."""
        scores = [np.empty(0) if run is None else run.scores for run in runs]
        failed, trials = sum(map(estimates.failures, scores)), len(runs) * self.count(len(runs))
        if self.by_flips:
            powers = [flip_power(self.spec, each).estimate or 0.0 for each in scores]
            return Point(value=value, power=mean_power(powers, trials), failed=failed)
        found = [chance.chances(estimates.succeeded(each)) for each in scores]
        chances, influence = (np.array(each) for each in zip(*found, strict=True))
        plain = mean_power(chances[:, 0].tolist(), trials)
        mean, least, most = chances.mean(axis=0)
        # The errors of the data sets, of the thresholds and of the sample are independent.
        half = Z95 * float(np.linalg.norm(influence.mean(axis=0)))
        low = mean - math.hypot(mean - (plain.low or 0.0), mean - least, half)
        high = mean + math.hypot((plain.high or 0.0) - mean, most - mean, half)
        power = Estimate(estimate=mean, low=max(low, 0.0), high=min(high, 1.0))
        return Point(value=value, power=power, failed=failed)


def scored(experiments: Sequence[Experiment]) -> stages.Plan[list[Run]]:
    tables = yield from run_experiments(LABEL, experiments)
    return [Run(each, table[:, -1]) for each, table in zip(experiments, tables, strict=True)]
