"""What a user asks of `regression`, and what its result holds."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from phylopower.analyses.base import Result
from phylopower.analyses.regression.formula import parse_formula
from phylopower.analyses.regression.plots import Plots
from phylopower.analyses.traits.estimates import Fit
from phylopower.analyses.traits.predictors import KEY, written_terms
from phylopower.analyses.traits.specs import TestSpec
from phylopower.errors import InputError
from phylopower.models.continuous.processes.base import COEFFICIENT
from phylopower.models.continuous.spec import ContinuousSpec
from phylopower.models.families import AnyModel, models_for
from phylopower.models.family import ModelSpec
from phylopower.montecarlo.challenges import Challenge, Challenged
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.test import Verdict
from phylopower.schema import Hint, Schema
from phylopower.trees.clades import Clade


class RegressionSpec(TestSpec):
    """Test whether a trait is related to other traits, or differs between groups."""

    kind: Literal["regression"] = "regression"
    formula: str | None = None
    """The trait and its predictors as in R, such as "log(brain) ~ log(mass) * diet". It stands for
    `trait`, `transform` and `predictors`. Put awkward names in backticks."""
    predictors: list[str] = []
    """Terms on which the trait may depend: a column, log(NAME), log10(NAME), or an interaction,
    written A:B. A column of text is a factor, whose values are groups."""
    model: AnyModel = Field(default_factory=lambda: ContinuousSpec(model="lambda"))
    """The model of the residuals, which are what the predictors leave unexplained. By default
    Pagel's λ."""
    effect: dict[str, float] = {}
    """The smallest effect that you would care about. If a term is not supported, the power to find
    this effect decides whether the verdict is "not supported" or "this tree cannot tell".

    Give `correlation` for every term, `correlation[TERM]` for one, or a coefficient such as
    `beta[mass]`. By default a correlation of 0.3, once the other terms are allowed for.
    """
    challenges: bool = True
    """Count a term as supported only if it does not rest on a single event. The test is repeated
    with a jump in the trait allowed on the most influential branch. False gives the plain test."""

    hints = {
        "formula": Hint(unused=True),
        "predictors": Hint(names="term", parts=("Predictor", "Add a predictor"), place=0),
        "model": Hint(title="Model of the residuals", first="lambda", place=1, without=[KEY]),
        "effect": Hint(parts=("Measure", "Size")),
    }

    @field_validator("predictors", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _in_plain_keys(self) -> Self:
        """The formula becomes the keys that it stands for, so that a stored spec has one form."""
        if KEY not in type(self.model).model_fields:
            raise InputError(
                f"{self.model.model} takes no predictors. {models_for(states=False)} To relate two "
                "characters, run 'correlated_evolution'.",
                "model",
            )
        sources = [self.formula is not None, bool(self.predictors), bool(written_terms(self.model))]
        if sum(sources) != 1:
            fault = "only once" if any(sources) else "at least one predictor"
            raise InputError(
                f"Give {'the predictors ' * any(sources)}{fault}: under 'predictors', or in a "
                "'formula' such as \"log(brain) ~ log(mass) + diet\".",
                KEY,
            )
        if self.formula is not None:
            self._take(self.formula)
        self.formula, self.predictors = None, self.predictors or list(written_terms(self.model))
        self.model = self.model.model_copy(update={KEY: []})
        for key in "fixed", "bounds":
            if any(name.partition("[")[0] == COEFFICIENT.name for name in getattr(self.model, key)):
                raise InputError(
                    f"A regression tests every coefficient, so none can be under '{key}'. To test "
                    "a value other than 0, see whether the interval holds it.",
                    f"model.{key}",
                )
        return self

    def _take(self, formula: str) -> None:
        trait, self.predictors = parse_formula(formula)
        if trait is None:
            return
        for key, value in ("trait", trait.column), ("transform", trait.transform):
            if getattr(self, key) not in (None, value):
                raise InputError(f"The formula's left is {trait.name}, so leave '{key}' out.", key)
            setattr(self, key, value)

    def keyed_models(self) -> Mapping[str, ModelSpec]:
        return {"model": self.model.model_copy(update={KEY: self.predictors})}


class Pairwise(Schema):
    """Two levels of a factor."""

    level: str
    baseline: str
    estimate: Estimate
    """The level less the baseline. The intervals of all the pairs hold together 95% of the time."""
    p_value: Estimate
    adjusted_p_value: Estimate
    """By Holm's method, for the number of pairs."""
    differs: bool


class TermEffect(Schema):
    parameter: str
    value: float


class Detectable(Schema):
    """The least effect that this tree finds with the target power."""

    correlation: Estimate
    """Null if none is found that often."""
    coefficients: dict[str, float]
    """The same effect in the user's units. A factor's levels keep their fitted pattern."""


class TermTest(Challenged):
    """A term, given all the others apart from any interactions that contain it."""

    term: str
    variables: list[str]
    """More than one make an interaction."""
    verdict: Verdict
    p_value: Estimate
    """The larger of `plain_p_value` and the challenge's."""
    plain_p_value: Estimate
    """From flipping the signs of the contrasts."""
    nominal_p_value: float
    """From the usual F or t test of PGLS, which assumes one rate everywhere."""
    estimate: Estimate | None
    """Its coefficient, if it has only one."""
    coefficients: dict[str, Estimate]
    partial_r2: float
    """The share that it explains of what the other terms leave."""
    power: Estimate
    """At `effect`."""
    effect: TermEffect
    detectable: Detectable
    within: list[str]
    """The interactions that contain it. It is tested and estimated without them."""
    levels: list[str]
    """If it is a factor. The first is the baseline."""
    pairwise: list[Pairwise]
    masked_by: Challenge | None
    """A jump that hides a relation which the rest of the tree shows."""
    only_origin: Clade | None
    """The clade on whose branch the term changed, if it changed on no other."""
    missing_parts: list[str]
    """Of an interaction: its parts that the model lacks, whose effects can pass for its own."""
    failed: int
    """Replicates that the power leaves out, because a fit failed."""

    @property
    def is_interaction(self) -> bool:
        return len(self.variables) > 1


class RegressionResult(Result):
    spec: RegressionSpec
    terms: list[TermTest]
    fit: Fit
    """Of the model with every term. Its coefficients' calibrated intervals invert the same test."""
    plots: Plots
