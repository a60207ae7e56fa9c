"""One term of a regression: its test, its coefficients, its power and its pairs of levels."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from phylopower.analyses.regression.inversion import Inversion
from phylopower.analyses.regression.plots import TermPlots, plots_seconds, term_plots
from phylopower.analyses.regression.power import TermPower
from phylopower.analyses.regression.relations import (
    LABEL,
    Relation,
    predictors_of,
    tested,
    with_predictors,
)
from phylopower.analyses.regression.spec import Pairwise, RegressionSpec, TermEffect, TermTest
from phylopower.analyses.traits.adjustment import adjusted
from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan, one_task, together, whole_if_short
from phylopower.fitting.cutoffs import MISS_RATE
from phylopower.fitting.observed import observation, observation_load
from phylopower.models.family import Model
from phylopower.models.parameters import Parameter
from phylopower.models.predictors import levels_of
from phylopower.models.terms import term_name
from phylopower.montecarlo.estimates import Estimate
from phylopower.numerics.arrays import Floats

MOST_PAIRED_LEVELS = 12
_MOST_FLIPS = 20_000  # for an interval, which tests some eighty values
_FLIPS_BEYOND = 10  # of a pair's flips, how many lie beyond its adjusted threshold


class Coefficients(NamedTuple):
    """Those of one model's predictors, by column."""

    spec: RegressionSpec
    model: Model
    y: Floats

    @property
    def indices(self) -> list[int]:
        return [index for index, each in enumerate(self.model.parameters) if each.term]

    def seconds(self, count: int) -> float:
        return count * self._inversion(0).seconds()

    def estimates(self, fitted: Floats, columns: Sequence[int]) -> Plan[dict[str, Estimate]]:
        indices = [self.indices[column] for column in columns]
        found = yield from together(
            _estimate(self._inversion(column), self.model.parameters[index], fitted[index])
            for column, index in zip(columns, indices, strict=True)
        )
        return dict(zip([self.model.parameters[i].name for i in indices], found, strict=True))

    def _inversion(self, column: int) -> Inversion:
        spec, relation = self.spec, Relation.of(self.model, [column])
        flips = min(spec.replicates, _MOST_FLIPS)
        return Inversion(relation, self.y, flips, spec.seed, spec.challenges)


def _estimate(inversion: Inversion, parameter: Parameter, value: float) -> Plan[Estimate]:
    ends = yield from inversion.ends(value)
    low, high = (None if end is None else parameter.to_user(end) for end in ends)
    return Estimate(estimate=parameter.to_user(value), low=low, high=high)


class TermAnalysis(NamedTuple):
    spec: RegressionSpec
    model: Model  # without the interactions that contain the term
    y: Floats
    term: str
    within: list[str]  # those interactions
    effect: TermEffect

    @staticmethod
    def of(
        spec: RegressionSpec, full: Model, y: Floats, term: str, effect: TermEffect
    ) -> "TermAnalysis":
        predictors = predictors_of(full)
        parts = predictors.parts
        within = [name for name in parts if set(parts[term]) < set(parts[name])]
        kept = predictors.columns_of(*(name for name in parts if name not in within))
        model = with_predictors(full, predictors.only(kept)) if within else full
        return TermAnalysis(spec, model, y, term, within, effect)

    def load(self) -> Load:
        relation, pairs = self._relation, self._pairs
        seconds = relation.testing_seconds(self.spec.replicates) + self._drawing_seconds
        if self.within:
            seconds += observation_load(self.model).seconds
            seconds += self._coefficients.seconds(len(self._columns))
        if pairs:
            pair = self._pair(*pairs[0])
            seconds += len(pairs) * (pair.seconds() + pair.relation.testing_seconds(pair.flips))
        return self._power.load().plus(Load(seconds))

    def run(
        self, fitted: Floats, estimates: dict[str, Estimate]
    ) -> Plan[tuple[TermTest, TermPlots]]:
        """From the fit and the coefficients of the model with every term."""
        label = "Testing the terms"
        return whole_if_short(
            label, self.load().seconds, TermAnalysis._run, self, fitted, estimates
        )

    def _run(
        self, fitted: Floats, estimates: dict[str, Estimate]
    ) -> Plan[tuple[TermTest, TermPlots]]:
        spec, relation = self.spec, self._relation
        if self.within:
            fitted = (yield from observation(self.model, self.y)).values
            estimates = yield from self._coefficients.estimates(fitted, self._columns)
        own = {p.name: estimates[p.name] for p in self.model.parameters if p.term == self.term}
        drawn = self.model, self.y, fitted, self.term, len(spec.predictors)
        test, (at_effect, detectable), pairwise, plots = yield from together(
            [
                tested(spec, relation, self.y, fitted, spec.replicates, spec.seed),
                self._power.run(fitted),
                self._pairwise(fitted),
                one_task(LABEL, self._drawing_seconds, term_plots, *drawn),
            ]
        )
        result = TermTest(
            term=self.term,
            variables=[variable.name for variable in predictors_of(self.model).parts[self.term]],
            verdict=test.verdict(spec, at_effect.power, spec.challenges),
            p_value=test.p_value(spec.challenges),
            plain_p_value=test.plain,
            nominal_p_value=test.nominal,
            challenges=test.challenges(spec) if spec.challenges else [],
            masked_by=test.masking(spec) if spec.challenges else None,
            only_origin=test.only_origin if spec.challenges else None,
            missing_parts=self._missing_parts,
            estimate=next(iter(own.values())) if len(own) == 1 else None,
            coefficients=own,
            partial_r2=test.partial_r2,
            power=at_effect.power,
            effect=self.effect,
            detectable=detectable,
            within=self.within,
            levels=self._levels,
            pairwise=pairwise,
            failed=at_effect.failed,
        )
        return result, plots

    @property
    def _columns(self) -> list[int]:
        return predictors_of(self.model).columns_of(self.term)

    @property
    def _relation(self) -> Relation:
        return Relation.of(self.model, self._columns)

    @property
    def _drawing_seconds(self) -> float:
        relation = self._relation
        return plots_seconds(relation) + relation.null.fit_cost().of(1)

    @property
    def _coefficients(self) -> Coefficients:
        return Coefficients(self.spec, self.model, self.y)

    @property
    def _power(self) -> TermPower:
        return TermPower(self.spec, self._relation.null, self.model, self.term, self.effect)

    @property
    def _missing_parts(self) -> list[str]:
        parts = predictors_of(self.model).parts
        own, present = parts[self.term], set(map(frozenset, parts.values()))
        lower = combinations(own, len(own) - 1)
        return [term_name(each) for each in lower if each and frozenset(each) not in present]

    @property
    def _levels(self) -> list[str]:
        predictors = predictors_of(self.model)
        variable, *others = predictors.parts[self.term]
        return [] if others else levels_of(predictors.variables[variable])

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        """The levels' places. Each level but the first has a column."""
        count = len(self._levels)
        return list(combinations(range(count), 2)) * (count <= MOST_PAIRED_LEVELS)

    def _pair(self, baseline: int, level: int) -> Inversion:
        """The null merges the two levels."""
        spec, predictors, count = self.spec, predictors_of(self.model), len(self._pairs)
        values, column = predictors.values.copy(), self._columns[level - 1]
        if baseline:
            values[:, self._columns[baseline - 1]] += values[:, column]
        merged = with_predictors(self.model, predictors._replace(values=values))
        needed = math.ceil(_FLIPS_BEYOND * count / min(spec.level, MISS_RATE)) * (count > 1)
        flips = min(max(spec.replicates, needed), _MOST_FLIPS)
        relation = Relation.of(merged, [column])
        return Inversion(relation, self.y, flips, spec.seed, spec.challenges, MISS_RATE / count)

    def _pairwise(self, fitted: Floats) -> Plan[list[Pairwise]]:
        spec, pairs, levels = self.spec, self._pairs, self._levels
        indices = [self._coefficients.indices[column] for column in self._columns]
        parameters = [self.model.parameters[index] for index in indices]
        means = [0.0, *map(Parameter.to_user, parameters, fitted[indices])]

        def one(baseline: int, level: int) -> Plan[tuple[Estimate, Estimate]]:
            pair, parameter = self._pair(baseline, level), parameters[level - 1]
            test = yield from tested(spec, pair.relation, self.y, fitted, pair.flips, spec.seed)
            difference = parameter.to_standard(means[level] - means[baseline])
            return test.p_value(spec.challenges), (
                yield from _estimate(pair, parameter, difference)
            )

        found = yield from together(one(*pair) for pair in pairs)
        by_holm = adjusted([p_value for p_value, _ in found], "holm")
        return [
            Pairwise(
                level=levels[level],
                baseline=levels[baseline],
                estimate=estimate,
                p_value=p_value,
                adjusted_p_value=held,
                differs=spec.rejects(held),
            )
            for (baseline, level), (p_value, estimate), held in zip(
                pairs, found, by_holm, strict=True
            )
        ]
