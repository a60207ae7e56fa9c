"""The spec keys that trait analyses share, and the models that they name."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from phylopower.analyses.base import Spec
from phylopower.analyses.traits.predictors import PredictorTable, terms_of
from phylopower.analyses.traits.sample import Sample, family_of, prepare
from phylopower.errors import InputError, listing
from phylopower.fitting.intervals import IntervalMethod
from phylopower.io.account import Account
from phylopower.io.dataset import Dataset, Matched
from phylopower.io.trees.newick import write_newick
from phylopower.models.families import AnyModel, models_for
from phylopower.models.family import ModelSpec
from phylopower.models.predictors import Values
from phylopower.montecarlo.test import DecisionRule
from phylopower.schema import Hint
from phylopower.trees.tree import Tree

MOST_MODELS = 20
_OPTIONAL = "Planning needs no trait. With one, the values that you leave open are fitted to it."
EITHER_TRAIT = {"trait": Hint(names="trait")}  # for a kind that takes characters too
OPTIONAL_TRAIT = {
    "trait": Hint(names="trait", place=8, first=None, help=_OPTIONAL),
    "transform": Hint(place=8),
    "se": Hint(place=8),
}
_TRAIT = Hint(names="measurement", place=-1, blank="", help="The column to analyse.")
_TRANSFORM = Hint(choices={"": "None"}, needs="traits", place=-1, role="measurement")
_ERRORS = Hint(title="Standard errors", names="standard_error", place=-1)


class TraitSpec(Spec):
    trait: Annotated[str | None, _TRAIT] = None
    """The column to analyse. It may be left out if the table has only one that suits the models.

    Recovery and planning need no trait. There, give "" to leave the table's trait unused.
    """
    transform: Annotated[Literal["log", "log10"] | None, _TRANSFORM] = None
    """Analyse the trait's logarithm, as is usual for sizes."""
    se: Annotated[str | None, _ERRORS] = None
    """A column of standard errors (not variances), on the scale of the untransformed trait."""
    interval: IntervalMethod = Field(default="calibrated", title="Intervals")
    """How to find each parameter's 95% interval. Calibrated intervals are adjusted by simulation to
    hold the true value 95% of the time. Percentile intervals span the central 95% of the estimates
    from simulated data, as in Boettiger et al. (2012), and can miss it more often."""

    @property
    def interval_method(self) -> IntervalMethod | None:
        return self.interval if self.replicates else None

    @property
    def has_standard_errors(self) -> bool:
        """From a column, or from the scatter among each species' rows."""
        return bool(self.se) or self.repeated_rows == "mean_se"

    def keyed_models(self) -> Mapping[str, ModelSpec]:
        """The models, by the spec key that holds each."""
        raise NotImplementedError

    def given_columns(self, tree: Tree) -> Mapping[str, Values]:
        """Columns that predictors may name besides the table's, with a value for each tip."""
        return {}

    def _taken(self, data: Dataset, *others: str) -> list[str]:
        """The columns that hold predictors, regimes or standard errors."""
        terms = terms_of(self.keyed_models(), data, self.given_columns(data.tree)).values()
        others += tuple(variable.column for each in terms for term in each for variable in term)
        paintings = [model.painted_by for model in self.keyed_models().values()]
        taken = [self.se, *others, *(p.column for p in paintings if p and not p.file)]
        return list(filter(None, taken))

    def candidate_traits(self, data: Dataset, *others: str) -> list[str]:
        """The measurements, or the characters, that the spec does not use for something else."""
        if self.reads_states:
            return data.default_characters()
        return data.default_traits(self._taken(data, *others))

    @property
    def reads_states(self) -> bool:
        return family_of(self.keyed_models()).reads_states

    def read(self, data: Dataset, tree: Tree, trait: str | None, se: str | None) -> Matched:
        """A column as the models need it: as numbers, or as states."""
        if not self.reads_states:
            return data.continuous(tree, trait, transform=self.transform, se=se)
        for key, given in ("transform", self.transform), ("se", se):
            if given:
                raise InputError(f"A character has states, not numbers: leave out '{key}'.", key)
        return data.character(tree, trait)

    def _only_trait(self, data: Dataset) -> str | None:
        """A table may have columns only for the other sort of model."""
        taken = self._taken(data)
        characters = [name for name in data.character_columns() if name not in taken]
        if self.reads_states and not characters and (numbers := data.trait_columns()):
            # Six numbered states or more pass for a measurement, unless the model says otherwise.
            few = [each.name for each in data.number_columns(taken) if each.states]
            if len(numbers) == 1 and numbers[0] in few:
                return numbers[0]
            fault = f"The table has no character, only measurements: {listing(numbers)}."
            remedy = " If a column holds numbered states, name it as the 'trait'." * bool(few)
            raise InputError(f"{fault} {models_for(states=False)}{remedy}", "trait")
        if self.reads_states:
            return None
        try:
            return data.only_trait(taken)
        except InputError as error:
            if not characters or taken or error.field != "trait" or data.trait_columns():
                raise
            remedy = f"It has characters: {listing(characters)}. {models_for(states=True)}"
            raise InputError(f"{error} {remedy}", "trait") from None

    def match(self, data: Dataset, tree: Tree) -> Matched:
        if self.trait == "":
            raise InputError("This analysis needs a 'trait'.", "trait")
        matched = self.read(data, tree, self.trait or self._only_trait(data), self.se)
        # Once the predictors are read, the account can say which species lack them.
        PredictorTable.read(self.keyed_models(), data, tree, matched, self.given_columns(tree))
        return matched

    def sample(self, data: Dataset, needs_trait: bool = True) -> tuple[Sample, Account | None]:
        """A kind that needs no trait still uses one that is named, or a table's only one.

        Numbers must be a measurement: beside other numbers, or as IDs, nobody chose them.
        """
        wanted = needs_trait or bool(self.trait) or self.se is not None
        if not wanted and self.trait is None and data.inputs.traits is not None:
            roles = [each.role for each in data.number_columns(self._taken(data))]
            is_alone = len(data.character_columns()) == 1
            wanted = is_alone if self.reads_states else roles == ["measurement"]
        matches = [self.match(data, data.tree)] if wanted else []
        matched, given = matches[0] if wanted else None, self.given_columns(data.tree)
        sample = prepare(self.keyed_models(), data, data.tree, matched, given)
        return sample, data.account(*matches)


class TestSpec(DecisionRule, TraitSpec):
    challenges: bool = True
    """Count a result as supported only if it still holds once ordinary nuisances are allowed for,
    such as measurement error or an outlier. False gives the plain test of Boettiger et al. (2012).
    """

    @model_validator(mode="after")
    def _enough_replicates(self) -> Self:
        self.check_replicates(self.replicates)
        return self


class VerdictSpec(TestSpec):
    effect: Annotated[dict[str, float], Hint(names="parameter_or_alias")] = {}
    """The smallest effect that you would care about. If the test finds nothing, its power to find
    this effect decides between "not supported" and "this tree cannot tell".

    Give one parameter's value, such as `half_life`, `lambda`, `error_variance`, `drift` or one
    regime's rate. Or give a size. `gap` is the distance between the lowest and the highest optimum,
    in the trait's units. `gap_sd` is that distance in stationary standard deviations. One of these
    is √(σ² / 2α), the spread of species around an optimum in the long run. `sigma2_ratio`,
    `alpha_ratio` and `q_ratio` are the highest rate, pull or rate of change over the lowest.
    `correlation[mass]` is the trait's correlation with the predictor mass.

    By default a half-life of half the tree's height, λ = 0.5, a `gap_sd` of 2, a ratio of 3, or a
    correlation of 0.3.
    """
    calibrate: bool = True
    """If the null model has a parameter such as alpha or λ, whose estimate is uncertain, repeat the
    test at its other plausible values and report the largest p-value."""

    @model_validator(mode="after")
    def _effect_as_parameters(self) -> Self:
        for model in self.keyed_models().values():
            model.resolve_aliases(self.effect, "effect")
        return self


class PairSpec(TraitSpec):
    null: Annotated[AnyModel, Hint(title="Null model", first="BM")]
    """The simpler model, which stands unless the data reject it."""
    alternative: Annotated[AnyModel, Hint(title="Alternative model", first="OU")]
    """The model to test against it. The null need not be a special case of it."""

    hints = EITHER_TRAIT

    def keyed_models(self) -> Mapping[str, ModelSpec]:
        return {"null": self.null, "alternative": self.alternative}


class SetSpec(TraitSpec):
    models: list[AnyModel] = Field(min_length=1, max_length=MOST_MODELS)
    """The models to fit."""

    hints = EITHER_TRAIT | {
        "models": Hint(parts=("Candidate", "Add a model"), first=["BM", "OU", "lambda"])
    }

    def keyed_models(self) -> Mapping[str, ModelSpec]:
        return {f"models.{index}": model for index, model in enumerate(self.models)}


def numbered(labels: Sequence[str]) -> list[str]:
    """Tell apart labels that are the same."""
    return [
        label if labels.count(label) == 1 else f"{label} #{labels[: i + 1].count(label)}"
        for i, label in enumerate(labels)
    ]


def labels_of(sample: Sample) -> list[str]:
    return numbered([model.spec.label for model in sample.models])


def provenance(spec: Spec, account: Account | None, sample: Sample | None) -> dict[str, Any]:
    """The keys that every result starts with."""
    files = {} if sample is None else {"tree.nwk": write_newick(sample.tree)}
    return {"kind": spec.kind, "seed": spec.seed, "spec": spec, "data": account, "files": files}
