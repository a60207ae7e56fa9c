"""The trees on which power is worked out: the user's own, simulated ones and distorted ones."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from phylopower.analyses.planning.columns import KEY as COLUMNS
from phylopower.analyses.planning.columns import (
    Column,
    ColumnSpec,
    columns_used,
    resolved,
    stand_in,
    with_columns,
)
from phylopower.analyses.planning.true_values import Truth, carried
from phylopower.analyses.traits.predictors import check_predictors
from phylopower.analyses.traits.sample import Sample, prepare
from phylopower.analyses.traits.specs import OPTIONAL_TRAIT, PairSpec, TestSpec, numbered
from phylopower.checksums import digest
from phylopower.engine.packing import pack
from phylopower.engine.stages import Plan, Stage, Task
from phylopower.errors import InputError
from phylopower.fitting.refits import BUILDING, Simulation
from phylopower.io.account import Account
from phylopower.io.dataset import Dataset
from phylopower.models.discrete.spec import CharacterSpec
from phylopower.models.family import Model
from phylopower.models.parameters import Sizes
from phylopower.models.predictors import Values
from phylopower.montecarlo.streams import Key, stream
from phylopower.numerics.arrays import Floats
from phylopower.schema import Hint, Schema
from phylopower.trees.birth_death import birth_death_tree
from phylopower.trees.painting_spec import PaintingSpec
from phylopower.trees.reshape import canonical
from phylopower.trees.tree import Tree

DRAWS = 20  # of the simulated columns, on each tree of a curve
MOST_ERROR = 0.95  # as a share of the variance
_STAND_IN_TIPS = 8
_TIPS_FOR_COLUMNS = 200  # enough for the most coefficients that a model can have
_MOST_COLUMNS = 20
_MOST_ATTEMPTS = 10
_NOT_OF_COLUMNS = [
    "painting",
    "varies",
    "predictors",
    "bounds",
    "fixed",
    "name",
    "rate_classes",
    "signal",
]
_MOST_TIPS_CHECKED = 1000


class TreeProcess(Schema):
    """Birth-death trees, scaled to one height, so that only the ratio of the two rates matters."""

    relative_extinction: float = Field(default=0.0, ge=0, lt=1)
    """The rate of extinction divided by that of speciation. 0 gives pure-birth (Yule) trees."""
    height: float | None = Field(default=None, gt=0)
    """The time from the root to the tips. By default that of your tree, or 1 if there is none."""

    @property
    def label(self) -> str:
        extinction = self.relative_extinction
        return f"Birth-death (μ/λ = {extinction:g})" if extinction else "Yule"

    def draw(self, tips: int, height: float, seed: int, key: Key) -> Tree:
        rng = stream(seed, "tree", *key)
        tree = birth_death_tree(rng, speciation=1.0, extinction=self.relative_extinction, tips=tips)
        return canonical(tree.scaled((self.height or height) / tree.height))[0]


class SimulatedTrees(TreeProcess):
    tips: list[Annotated[int, Field(ge=4)]] = Field(min_length=1, max_length=12)
    """The numbers of species. One tree is drawn of each size."""


class Reference(NamedTuple):
    """The models on the user's tree or, with none, on a small one that only sets the units."""

    sample: Sample
    account: Account | None
    columns: tuple[Column, ...]


class PlanningSpec(TestSpec, PairSpec):
    simulated_trees: TreeProcess | None = None
    simulated_columns: dict[str, ColumnSpec] = Field(default={}, max_length=_MOST_COLUMNS)
    """Predictors and paintings to simulate anew on each tree, by the name that the models use.

    A continuous model, such as BM, gives a column of numbers. A model of a discrete character, such
    as ER, gives a column of groups.
    """
    error_share: float | None = Field(default=None, ge=0, le=MOST_ERROR, title="Measurement error")
    """The share of the variance among species that is measurement error. It is added to the data
    for the realistic answer, which counts only the results that survive the challenges.

    By default it is estimated from the trait. With no trait it is 0.05.
    """

    hints = OPTIONAL_TRAIT | {
        "simulated_trees": Hint(place=3),
        "simulated_columns": Hint(parts=("Column", "Model"), without=_NOT_OF_COLUMNS, place=3),
        "error_share": Hint(place=5, role="measurement"),
    }

    @model_validator(mode="after")
    def _error_has_a_use(self) -> Self:
        if self.error_share and self.reads_states:
            message = "A character has states, not measurements: leave out 'error_share'."
            raise InputError(message, "error_share")
        if self.error_share and not self.challenges:
            raise InputError(
                "'error_share' belongs to the realistic answer, which needs 'challenges'. For the "
                "plain test with error, give the models 'measurement_error'.",
                "error_share",
            )
        return self

    def given_columns(self, tree: Tree) -> Mapping[str, Values]:
        return {name: stand_in(name, spec, tree) for name, spec in self.simulated_columns.items()}

    def reference(self, data: Dataset) -> Reference:
        self._check_paintings()
        observed = [*(data.titles() if self.simulated_columns and data.inputs.traits else ())]
        observed += [p.column for p in self._paintings if p.file and p.column]
        unseen = {k: spec for k, spec in self.simulated_columns.items() if k not in observed}
        sample, account = self.model_copy(update={COLUMNS: unseen})._sample(data)
        columns = resolved(self.simulated_columns, sample.models, observed)
        used = (name for model in sample.models for name in columns_used(model))
        if self.simulated_trees and (real := [n for n in used if n not in self.simulated_columns]):
            raise InputError(
                f"Simulated trees have no values of '{real[0]}'. Simulate it too, as in "
                f"""'{COLUMNS}': {{"{real[0]}": {{"model": "BM"}}}}, or with ER for groups.""",
                "simulated_trees",
            )
        return Reference(sample, account, columns)

    @property
    def _paintings(self) -> list[PaintingSpec]:
        return [model.painted_by for model in self.keyed_models().values() if model.painted_by]

    def _check_paintings(self) -> None:
        simulated = self.simulated_columns
        if self.simulated_trees and any(each.column not in simulated for each in self._paintings):
            raise InputError(
                "A painting does not apply to simulated trees, unless it is by a column of "
                f"""'{COLUMNS}', such as {{"group": {{"model": "ER", "origins": 5}}}}.""",
                "simulated_trees",
            )
        for name in (each.column for each in self._paintings if each.column in simulated):
            if name and not isinstance(simulated[name], CharacterSpec):
                message = f"'{name}' must hold groups, so its model must be ER."
                raise InputError(message, f"{COLUMNS}.{name}.model")

    def _sample(self, data: Dataset) -> tuple[Sample, Account | None]:
        process = self.simulated_trees
        if data.inputs.tree is not None:
            sample, account = self.sample(data, needs_trait=False)
            if process is not None and sample.models[0].se is not None:
                raise InputError(
                    "Species' standard errors do not apply to simulated trees. Use "
                    "'measurement_error' with an 'error_variance' under 'simulate_at'.",
                    "simulated_trees",
                )
            return sample, account
        if process is None:
            raise InputError("Give a 'tree', or 'simulated_trees'.", "tree")
        if self.trait is not None or data.inputs.traits is not None:
            raise InputError("A trait can be fitted only on its own 'tree'.", "tree")
        tips = _TIPS_FOR_COLUMNS if self.simulated_columns else _STAND_IN_TIPS
        tree = process.draw(tips, 1.0, self.seed, ())
        return prepare(self.keyed_models(), data, tree, None, self.given_columns(tree)), None


def check_size(tips: int, data: Dataset, field: str) -> None:
    if tips > data.limits.tips:
        raise InputError(
            f"{tips:,} tips are more than the limit of {data.limits.tips:,} (PHYLOPOWER_MAX_TIPS).",
            field,
        )


@dataclass(frozen=True)
class TreeRecipe:
    """How to make one tree and put the models on it. Only tasks do so: trees can be huge.

    With a `process` the tree is simulated. Otherwise it is the reference tree, or a subsample.
    """

    reference: Sequence[Model] = field(compare=False)
    process: TreeProcess | None = field(compare=False)
    digest: str  # of those two, by which a process knows a tree that it has just built
    seed: int
    tips: int
    number: int = 0  # among the trees of this size
    distortion: float = 1.0
    draw: int = 0  # of the columns on this tree
    columns: Sequence[Column] = field(default=(), compare=False)
    sizes: Sizes = field(default_factory=dict, compare=False)  # see `Truth`
    label: str = field(default="", compare=False)

    @staticmethod
    def of(reference: Reference, process: TreeProcess | None, seed: int) -> "TreeRecipe":
        """With as many tips as the reference tree."""
        sample, _, columns = reference
        key = digest(pack((sample.models, process, columns)))
        return TreeRecipe(sample.models, process, key, seed, sample.tree.n_tips, columns=columns)

    @property
    def is_reference(self) -> bool:
        is_whole = self.tips == self.reference[0].tree.n_tips
        return is_whole and not self.process and not self.columns and self.distortion == 1

    @property
    def seconds(self) -> float:
        pruned = 0 if self.process else self.reference[0].tree.n_tips / 10
        seconds = (1 + len(self.columns)) * (2e-3 + BUILDING * (self.tips + pruned))
        return 0.0 if self.is_reference else seconds

    def check(self) -> None:
        """Refuse at once what no simulated tree like this one can identify."""
        for column in (each for each in self.columns if self.tips < each.fewest_tips):
            raise InputError(
                f"'{column.name}' needs at least {column.fewest_tips:,} species for its groups and "
                f"their origins, not {self.tips:,}. Lower 'origins', or use larger trees.",
                f"{COLUMNS}.{column.name}",
            )
        if self.process and not self.columns:
            replace(self, tips=min(self.tips, _MOST_TIPS_CHECKED))._build()

    def _build(self) -> list[Model]:
        models, whole = list(self.reference), self.reference[0].tree
        if self.process:
            tree = self.process.draw(self.tips, whole.height, self.seed, (self.tips, self.number))
            models = [model.on_tree(tree) for model in models]
        elif self.tips < whole.n_tips:
            keep = stream(self.seed, "subsample", self.number).permutation(whole.n_tips) < self.tips
            models = [model.on_tips(keep) for model in models]
        if self.distortion != 1:
            models = [replace(m, tree=distorted(m.tree, self.distortion)) for m in models]
        # Nobody would study columns that cannot be told apart, so such a draw is repeated.
        for attempt in range(1, _MOST_ATTEMPTS if self.columns else 0):
            with suppress(InputError):
                return self._with_columns(models, attempt)
        return self._with_columns(models, 0)

    def _with_columns(self, models: list[Model], attempt: int) -> list[Model]:
        key, tree = ("column", self.tips, self.number, self.draw, attempt), models[0].tree
        if drawn := {
            c.name: (c, c.draw(self.reference, tree, self.seed, key)) for c in self.columns
        }:
            models = [with_columns(model, drawn) for model in models]
        for model in models:
            check_predictors(model, None)
            model.check(None)
        return models

    def built(self) -> Sequence[Model]:
        with _building:  # threads that need the same tree wait for the first to build it
            return self.reference if self.is_reference else _recent_models(self)

    def carry(self, source: int, values: Floats) -> tuple[Sequence[Model], Floats]:
        models = self.built()
        values = carried(values, self.reference[source], models[source])
        return models, models[source].at_sizes(values, self.sizes)

    def simulation(self, source: int, true: Truth) -> Simulation:
        return Simulation(self.reference, source, true.values, replace(self, sizes=true.sizes))

    @property
    def draws(self) -> list["TreeRecipe"]:
        """One draw of a column must not decide the answer, so a tree that has any gets several."""
        return [replace(self, draw=draw) for draw in range(DRAWS)] if self.columns else [self]


_building = threading.Lock()
_recent_models = lru_cache(maxsize=2)(TreeRecipe._build)


def heights(recipes: Sequence[TreeRecipe]) -> Plan[Sequence[float]]:
    return (yield Stage("Measuring the trees", [Task(_height, (s,), s.seconds) for s in recipes]))


def _height(recipe: TreeRecipe) -> float:
    return recipe.built()[0].tree.height


class CurveSpec(PlanningSpec):
    simulated_trees: SimulatedTrees | None = None
    """Also work on simulated trees of these sizes."""
    distortions: list[Annotated[float, Field(gt=0, le=1)]] = Field(
        default=[1.0], min_length=1, max_length=8
    )
    """To see how the shape of a tree affects power, also reshape it by these values of Pagel's λ.
    Lower values push its nodes towards the root, so that it is more like a star. 1 changes nothing.
    """

    hints = {"simulated_trees": Hint(first_without_tree={"tips": [20, 50, 200]})}

    @model_validator(mode="after")
    def _once_each(self) -> Self:
        self.distortions = list(dict.fromkeys(self.distortions))
        return self

    def recipes(self, data: Dataset, reference: Reference) -> list[TreeRecipe]:
        trees = [] if data.inputs.tree is None else [TreeRecipe.of(reference, None, self.seed)]
        if process := self.simulated_trees:  # they can hold groups that the user's tree cannot
            trees = [own for own in trees if all(own.tips >= c.fewest_tips for c in own.columns)]
        for own in trees:
            own.check()
        if process:
            check_size(max(process.tips), data, "simulated_trees.tips")
            first = TreeRecipe.of(reference, process, self.seed)
            replace(first, tips=min(process.tips), distortion=min(self.distortions)).check()
            for place, tips in enumerate(process.tips):
                trees.append(replace(first, tips=tips, number=process.tips[:place].count(tips)))
        recipes = [replace(tree, distortion=each) for tree in trees for each in self.distortions]
        labels = numbered([self._label(recipe) for recipe in recipes])
        return [replace(each, label=label) for each, label in zip(recipes, labels, strict=True)]

    def _label(self, recipe: TreeRecipe) -> str:
        label = f"{recipe.process.label if recipe.process else 'Your tree'}, {recipe.tips:,} tips"
        return label if self.distortions == [1.0] else f"{label}, λ = {recipe.distortion:g}"


def distorted(tree: Tree, pagels_lambda: float) -> Tree:
    """Internal branches shrink, and the tips keep their depths."""
    regained = np.where(tree.is_tip, tree.depth, 0.0) * (1 - pagels_lambda)
    return replace(tree, length=tree.length * pagels_lambda + regained)
