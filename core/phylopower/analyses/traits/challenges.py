"""Running the challenges to a test of a trait. The family of models says which there are."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from phylopower.analyses.traits.neutral_characters import neutral_retest, repainting_cost
from phylopower.analyses.traits.specs import TestSpec
from phylopower.engine import stages
from phylopower.engine.costs import Cost, Load
from phylopower.fitting.observed import observation
from phylopower.fitting.refits import Refit, Refits, Simulation
from phylopower.models.family import Model, Variant
from phylopower.montecarlo.challenges import (
    LABEL,
    USUAL_REPLICATES,
    Challenge,
    Challenged,
    ChallengeName,
    Retest,
    run_challenge,
    unfitted,
)
from phylopower.montecarlo.streams import Key
from phylopower.montecarlo.test import DecisionRule
from phylopower.numerics.arrays import Floats

_BOTH = Refits((Refit(0), Refit(1)))
_FITS_TO_THE_DATA = 3  # for each challenge, to find its nuisance and then to test it


def likelihood_ratio(models: Sequence[Model], y: Floats) -> stages.Plan[Retest]:
    null, alternative = yield from stages.together(observation(model, y) for model in models)
    delta = 2 * (alternative.log_likelihood - null.log_likelihood)
    return Retest(delta, Simulation(models, 0, null.values), _BOTH, weights=(-2.0, 2.0))


def _refitting_cost(models: Sequence[Model]) -> Cost:
    simulation = Simulation(models, 0, np.empty(0))
    return simulation.cost().plus(_BOTH.cost(simulation))


def _added_error(null: Model, y: Floats) -> dict[str, Any]:
    for error in (null.parameters[index] for index in null.having("error")):
        share = error.bounds[1] / float(y.var())
        return {"with_error": True, "most_error": share if error.bounded and share < 1 else None}
    return {}


class Challenges(NamedTuple):
    """Of one test. Its functions are module-level ones, so that a task can hold them."""

    spec: TestSpec
    models: Sequence[Model]  # the null, and the alternative that it was rejected for
    y: Floats
    key: Key
    # The test on other models and data, and what one of its replicates costs.
    retest: Callable[[Sequence[Model], Floats], stages.Plan[Retest]] = likelihood_ratio
    cost: Callable[[Sequence[Model]], Cost] = _refitting_cost
    besides: Collection[ChallengeName] = ()  # those whose nuisance is the hypothesis itself
    # If given, stop at the first challenge that fails even by this rule.
    stop: DecisionRule | None = None

    def load(self) -> Load:
        """If the result survives them all, as a clear one does."""
        null, alternative = self.models
        variants = null.usual_variants(alternative)
        fitting = _FITS_TO_THE_DATA * sum(pair[1].fit_cost().of(1) for pair in variants)
        fitting += sum(model.careful_seconds() for pair in variants for model in pair)
        costs = list(map(self.cost, variants))
        painting = alternative.spec.painted_by
        costs += [repainting_cost([alternative])] if painting and not painting.clades else []
        count = min(USUAL_REPLICATES * 0.05 / self.spec.level, self.spec.replicates)
        return Load(fitting + sum(4 * each.shared + count * each.each for each in costs))

    def run(self) -> stages.Plan[Challenged]:
        return stages.whole_if_short(LABEL, self.load().seconds, Challenges._run, self)

    def _run(self) -> stages.Plan[Challenged]:
        null, alternative = self.models
        found, skipped = yield from null.variants(alternative, self.y, not self.spec.transform)
        plans = {v.name: stages.attempted(self._challenge(v)) for v in found}
        plans = {name: plan for name, plan in plans.items() if name not in self.besides}
        outcomes = (yield from stages.together(plans.values())) if self.stop is None else []
        for plan in plans.values() if self.stop else ():
            outcomes.append(last := (yield from plan))
            if self.stop and isinstance(last, Challenge) and not self.stop.rejects(last.p_value):
                break
        for name, outcome in zip(plans, outcomes, strict=False):
            if isinstance(outcome, stages.Refused):
                skipped[name] = unfitted(outcome.reason)
        return Challenged(
            challenges=[each for each in outcomes if isinstance(each, Challenge)],
            skipped_challenges={
                name: why for name, why in skipped.items() if name not in self.besides
            },
        )

    def _challenge(self, variant: Variant) -> stages.Plan[Challenge]:
        name, models, y, left_out, clade = variant
        retest = yield from (neutral_retest if name == "neutral_characters" else self.retest)(
            models, y
        )
        # All share their random numbers, so that two which are the same test agree.
        spec, key = self.spec, (*self.key, "challenge")
        described: dict[str, Any] = {"name": name, "left_out": left_out, "clade": clade}
        if name != "unpainted" and not self.models[0].having("error"):
            described |= _added_error(models[0], y)
        return (
            yield from run_challenge(spec, retest, spec.replicates, spec.seed, key, **described)
        )
