"""The test of a relation: whether some columns add to a null model. It flips contrasts' signs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from phylopower.engine.costs import Cost
from phylopower.engine.stages import Plan, one_task
from phylopower.fitting.refits import Simulated, Simulation
from phylopower.models.family import Model
from phylopower.models.predictors import Predictors, new_columns
from phylopower.montecarlo import estimates
from phylopower.montecarlo.challenges import Challenge
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.experiments import Statistic
from phylopower.montecarlo.test import DecisionRule, Verdict
from phylopower.numerics.arrays import Floats
from phylopower.trees.clades import Clade, clade_at

if TYPE_CHECKING:
    from phylopower.models.continuous.fitter import GaussianFitter
    from phylopower.models.continuous.sign_flips import Residuals

LABEL = "Flipping the contrasts' signs"
# For a simulated data set: its flips, and at a strict level how many must lie beyond the threshold.
_FLIPS, _FLIPS_BEYOND = 399, 4
_MOSTLY_GONE = 0.25  # of what a term explains, once one branch has a jump of its own
# Seconds for each tip of a data set: for each column of its design, and for each flip of a column.
_PROJECTING, _FLIPPING = 1.2e-8, 2e-11
_OVERHEAD_TIPS = 100


def differ_in_predictors(null: Model, alternative: Model) -> bool:
    """Whether they are the same model, but for predictors that only the alternative has."""
    if alternative.predictors is None:
        return False
    apart = {"predictors", "name", "simulate_at"}
    same = null.spec.model_dump(exclude=apart) == alternative.spec.model_dump(exclude=apart)
    return same and bool(new_columns(null.predictors, alternative.predictors))


def predictors_of(model: Model) -> Predictors:
    """Of a model that has some."""
    assert model.predictors is not None
    return model.predictors


def with_predictors(model: Model, predictors: Predictors | None) -> Model:
    terms = list(dict.fromkeys(predictors.terms)) if predictors else []
    spec = model.spec.model_copy(update={"predictors": terms})
    return replace(model, spec=spec, predictors=predictors)


class Relation(NamedTuple):
    null: Model
    columns: Floats  # (tips, columns): what the alternative adds, in standard units

    @staticmethod
    def between(null: Model, alternative: Model) -> "Relation":
        predictors = predictors_of(alternative)
        return Relation(null, predictors.standardised[:, new_columns(null.predictors, predictors)])

    @staticmethod
    def of(model: Model, columns: Sequence[int]) -> "Relation":
        """Some of a model's columns, given its others."""
        predictors = predictors_of(model)
        others = [column for column in range(len(predictors.names)) if column not in columns]
        null = with_predictors(model, predictors.only(others))
        return Relation(null, predictors.standardised[:, columns])

    def p_values(self, data: Floats, flips: int, seed: int) -> Floats:
        """Of data sets of shape (sets, tips), with columns as `SignFlips` has."""
        from phylopower.models.continuous.sign_flips import p_values  # which loads the kernels

        fitter = cast("GaussianFitter", self.null.fitter())
        return p_values(fitter, fitter.block(data), self.columns, flips, seed)

    def residuals(self, y: Floats, values: Floats | None) -> tuple["GaussianFitter", "Residuals"]:
        """With `y` in every lane, at the covariance of `values` or else at the null's own fit.

        `values` may be the alternative's, since the means come last and do not matter.
        """
        from phylopower.models.continuous.sign_flips import in_every_lane, residuals

        fitter = cast("GaussianFitter", self.null.fitter())
        values = fitter.fit(fitter.block(y[None])).values[0] if values is None else values
        fitter.prune_at(np.resize(values, len(self.null.parameters)))
        return fitter, residuals(fitter, in_every_lane(y), self.columns)

    def cost(self, flips: int) -> Cost:
        return self.null.fit_cost().plus(self.flipping(flips))

    def flipping(self, flips: int) -> Cost:
        return _flipping(self.null, self.columns.shape[1], self.null.tree.n_tips, flips)

    def testing_seconds(self, flips: int) -> float:
        """Of `tested`, which whitens twice and fits once."""
        return self.null.fit_cost().of(1) + 2 * self.flipping(flips).shared


def _flipping(null: Model, columns: int, tips: int, flips: int) -> Cost:
    """Besides the null's fit. One data set costs as much as sixteen."""
    design = len(null.having("mean")) + 2 * columns + 2
    each = _PROJECTING * design * (tips + _OVERHEAD_TIPS) + _FLIPPING * columns * tips * flips
    return Cost(16 * each, each)


@dataclass(frozen=True)
class SignFlips(Statistic):
    """Of data simulated with two models, the null first.

    Its columns are p-values: of the plain test, and the larger of that and its challenge's.
    """

    seed: int
    level: float = 0.05  # which sets how many flips are needed

    @property
    def columns(self) -> int:
        return 2

    @property
    def flips(self) -> int:
        return max(_FLIPS, math.ceil(_FLIPS_BEYOND / self.level) - 1)

    def of(self, block: Simulated) -> Plan[Floats]:
        from phylopower.models.continuous.sign_flips import p_values  # which loads the kernels

        yield from ()
        null, alternative = (cast("GaussianFitter", block.fitter(index)) for index in (0, 1))
        columns = Relation.between(null.model, alternative.model).columns
        return p_values(null, block.block, columns, self.flips, self.seed)

    def cost(self, scenario: Simulation) -> Cost:
        null, alternative = scenario.models[:2]
        added = len(alternative.having("mean")) - len(null.having("mean"))
        flipping = _flipping(null, max(added, 1), scenario.tips, self.flips)
        return null.fit_cost((), scenario.tips).plus(flipping)


def flip_power(rule: DecisionRule, p_values: Floats) -> Estimate:
    """From a column of `SignFlips`."""
    return estimates.share(estimates.succeeded(p_values) <= rule.level * (1 + 1e-9))


class Tested(NamedTuple):
    """A relation in the user's own data."""

    statistic: float
    threshold: Estimate
    plain: Estimate  # the p-value
    challenge: Challenge
    either_way: Estimate  # the challenge's p-value, but counting a relation that it reverses
    left: float  # the share of what the term explains that is left beside the challenge's jump
    nominal: float  # the p-value of the usual F test
    partial_r2: float

    def p_value(self, challenged: bool) -> Estimate:
        both = [self.plain, self.challenge.p_value][: 1 + challenged]
        return max(both, key=lambda each: each.estimate or 0.0)

    def without_support(self) -> "Tested":
        """For an alternative that fits worse than its null, which no flip does."""
        flips = 1 + self.challenge.replicates
        certain = estimates.proportion(flips, flips)
        challenge = self.challenge.model_copy(update={"p_value": certain, "survived": False})
        return self._replace(plain=certain, challenge=challenge, either_way=certain, left=1.0)

    def challenges(self, rule: DecisionRule) -> list[Challenge]:
        """The challenge, if there is a rejection for it to explain.

        One jump can outweigh all other contrasts so far that no flips reject. That it alone makes
        the usual test reject is still the thing to know.
        """
        is_carried = self.nominal <= rule.level and self.left < _MOSTLY_GONE
        explains = is_carried and not self.challenge.survived
        return [self.challenge] * (rule.rejects(self.plain) or explains)

    def masking(self, rule: DecisionRule) -> Challenge | None:
        """The test with a jump, if that jump hides a relation which the rest of the tree shows."""
        if rule.rejects(self.p_value(challenged=True)) or not rule.rejects(self.either_way):
            return None
        return self.challenge.model_copy(update={"p_value": self.either_way, "survived": True})

    @property
    def only_origin(self) -> Clade | None:
        """Where the term's one change lies, if a jump there leaves nothing of it to test."""
        is_gone = self.left == 0 and self.either_way.estimate == 1
        return self.challenge.clade if is_gone else None

    def verdict(self, rule: DecisionRule, power: Estimate, challenged: bool) -> Verdict:
        if challenged and self.challenges(rule) and not self.challenge.survived:
            return "explained otherwise"
        if challenged and self.masking(rule):
            return "this tree cannot tell"
        return rule.verdict(self.plain, power)


def tested(
    rule: DecisionRule, relation: Relation, y: Floats, fitted: Floats, flips: int, seed: int
) -> Plan[Tested]:
    """`fitted` holds the alternative's estimates, at which the usual test is made."""
    seconds = relation.testing_seconds(flips)
    return one_task(LABEL, seconds, _tested, rule, relation, y, fitted, flips, seed)


def _tested(
    rule: DecisionRule, relation: Relation, y: Floats, fitted: Floats, flips: int, seed: int
) -> Tested:
    from scipy.special import fdtrc

    from phylopower.models.continuous.sign_flips import NO_NODE, flip_test

    usual, count = relation.residuals(y, fitted)[1], relation.columns.shape[1]
    share, freedom = min(usual.explained[0] / usual.squares[0], 1 - 1e-15), usual.freedom - count
    fitter, found = relation.residuals(y, None)
    flipped = np.concatenate(
        [each[:, 0] / found.variance[0] for each in found.flipped(flips, seed)]
    )
    _, *counts, node, left = (each[0].item() for each in flip_test(fitter, found, flips, seed))
    with_jump, either_way = (estimates.proportion(1 + each, 1 + flips) for each in counts)
    challenge = Challenge(
        name="one_clade",
        p_value=with_jump,
        survived=rule.rejects(with_jump),
        replicates=flips,
        clade=None if node == NO_NODE else clade_at(relation.null.tree, node),
    )
    return Tested(
        statistic=(statistic := float(found.explained[0] / found.variance[0])),
        threshold=estimates.threshold(flipped, rule.level),
        plain=estimates.p_value(statistic, flipped),
        challenge=challenge,
        either_way=either_way,
        left=left,
        nominal=float(fdtrc(count, freedom, freedom * share / (count * (1 - share)))),
        partial_r2=float(share),
    )
