"""What a family of models gives to every analysis of a trait.

A family is three classes. Its `ModelSpec` is what users write. Its `Model` is such a spec on one
tree. Its `Fitter` simulates and fits. Only the abstract methods are needed: the others let a family
be faster or more exact than the defaults. Values are in standard units (see `Parameter`).
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from phylopower.engine.costs import Cost
from phylopower.engine.stages import TASK_SECONDS, Plan, one_task
from phylopower.errors import InputError, listing
from phylopower.models.parameters import Held, Parameter, Role, Sizes, restricted
from phylopower.models.predictors import Predictors
from phylopower.models.unit_tree import UnitContrasts
from phylopower.montecarlo.challenges import ChallengeName
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.streams import Key
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.numerics.axes import AnyAxis, SignedAxis
from phylopower.schema import Hint, Schema
from phylopower.trees.clades import Clade
from phylopower.trees.painting_spec import PaintingSpec
from phylopower.trees.reshape import canonical, prune
from phylopower.trees.tree import Painting, Tree

MORE = "More options"  # the fold of a model's rarer fields


class ModelSpec(Schema):
    """A model of a trait. Values are in the units of the tree and the analysed trait."""

    model: str  # a family narrows this to the names of its models
    bounds: dict[str, tuple[float, float]] = {}
    """The lowest and the highest value to search, by parameter."""
    fixed: dict[str, float] = {}
    """Parameters to hold at a value, in fitting too."""
    simulate_at: dict[str, float] = {}
    """Values used only to simulate, in recovery and planning. Besides parameters it takes the size
    of an effect: `gap_sd`, `gap`, `sigma2_ratio`, `alpha_ratio`, `q_ratio` or correlation[mass]."""
    name: str | None = Field(default=None, min_length=1, max_length=60)
    """What to call the model in reports."""

    hints = {
        "bounds": Hint(names="parameter", fold=MORE),
        "fixed": Hint(title="Fixed parameters", names="parameter_or_alias", fold=MORE),
        "simulate_at": Hint(title="True values", names="parameter_or_alias", fold=MORE),
        "name": Hint(fold=MORE),
    }

    synonyms: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # other programs' names, as keys

    @model_validator(mode="before")
    @classmethod
    def _named(cls, keys: Any) -> Any:
        return cls.spelt_out(keys)

    @classmethod
    def spelt_out(cls, keys: Any) -> Any:
        """The keys with the model's name as it is listed, whatever its case or its synonym."""
        if not isinstance(keys, Mapping):
            return keys
        names = {name: {"model": name} for name in get_args(cls.model_fields["model"].annotation)}
        for name, meant in (names | dict(cls.synonyms)).items():
            if name.lower() == str(keys.get("model")).lower():
                for key, value in meant.items():
                    if key != "model" and keys.get(key) not in (None, value):
                        raise InputError(f"{name} already sets '{key}', to {listing(value)}.", key)
                return {**keys, **meant}
        return keys

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        self.resolve_aliases(self.fixed, "fixed")
        self.resolve_aliases(self.simulate_at, "simulate_at")
        for name, (low, high) in self.bounds.items():
            if not low < high:
                raise InputError(
                    f"The bounds of '{name}' must be a low value and then a higher one, not "
                    f"{low:g} and {high:g}. To hold it at one value, use 'fixed'.",
                    "bounds",
                )
            if not low <= self.fixed.get(name, low) <= high:
                raise InputError(f"'{name}' is fixed outside its bounds.", "fixed")
        return self

    @property
    def parameters(self) -> list[Parameter]:
        """As they are before the model meets a tree, its regimes or a trait."""
        raise NotImplementedError

    def parameter(self, name: str) -> Parameter:
        """A regime's own, such as `theta[large]`, is described by the plain one."""
        return next(each for each in self.parameters if each.name == name.partition("[")[0])

    @property
    def aliases(self) -> list[str]:
        """The other names that `resolve_aliases` takes."""
        return []

    def resolve_aliases(self, values: dict[str, float], key: str) -> None:
        """Rewrite any of the spec key's values that give a parameter by another name."""

    @property
    def painted_by(self) -> PaintingSpec | None:
        return None

    @property
    def details(self) -> list[str]:
        """The family's own options, as they read in the label."""
        return []

    @property
    def short_name(self) -> str:
        return self.model

    @property
    def label(self) -> str:
        details = [*self.details, *(f"{name} = {value:g}" for name, value in self.fixed.items())]
        return self.name or self.short_name + (f" ({', '.join(details)})" if details else "")

    @property
    def description(self) -> str:
        """A phrase for a paper's methods."""
        return self.model

    def citations(self, with_errors: bool) -> list[str]:
        """Keys for `citations.cite`."""
        return []

    def remarks(self, intervals: Mapping[str, Estimate]) -> list[str]:
        """Sentences that explain the calibrated intervals of a fit."""
        return []


class Trait(NamedTuple):
    """The data, in the order of the tree's tips and the user's units."""

    name: str
    values: Floats
    se: Floats | None  # known standard errors
    # A character's. A value then has a bit set for each state that it allows, or is 0 if missing.
    states: tuple[str, ...] = ()


class Block(NamedTuple):
    """Data sets, laid out as their family likes, and which of them count."""

    y: Floats
    rows: Ints


class Fits(NamedTuple):
    """Leading axes are the replicates'. A failed fit has NaN for its log-likelihood."""

    log_likelihood: Floats
    values: Floats  # (..., parameters)
    on_bound: Bools  # (..., parameters)

    def of(self, chosen: Bools) -> "Fits":
        return Fits(self.log_likelihood[chosen], self.values[chosen], self.on_bound[chosen])


class Variant(NamedTuple):
    """The models and the data of a test, with a nuisance allowed for."""

    name: ChallengeName
    models: Sequence["Model"]  # the null first
    y: Floats  # in these models' standard units
    left_out: str | None = None  # a tip
    clade: Clade | None = None


class Variants(NamedTuple):
    found: list[Variant]  # the nuisance that the data show most comes first
    skipped: dict[ChallengeName, str]  # with the reason


class Ratio(NamedTuple):
    """One parameter over another, which data may determine where they determine neither."""

    parameter: Parameter  # the ratio itself
    numerator: int
    denominator: int
    # The same model, with the ratio in the numerator's place. None if either part is fixed.
    model: "Model | None"


class Fitter(ABC):
    """It may hold scratch space, so each thread makes its own."""

    def block(self, data: Floats) -> Block:
        """Data sets of shape (replicates, tips)."""
        return Block(data, np.arange(len(data)))

    def replicates(self, data: Floats) -> Block:
        """The same for simulated ones, whose fits may be searched for with less effort."""
        return self.block(data)

    @abstractmethod
    def simulate(self, values: Floats, seed: int, key: Key, span: range) -> Iterator[Block]:
        """The replicates of a span. A block may be overwritten by the next."""

    @abstractmethod
    def fit(self, block: Block) -> Fits: ...

    @abstractmethod
    def profile(self, indices: Ints, values: Floats, block: Block) -> Fits:
        """A fit with each parameter held in turn at its value. Leading axes are (values, rows)."""

    def searched_axes(self) -> dict[int, AnyAxis]:
        """Where a parameter's search covers less than the model's own axis."""
        return {}


@dataclass(frozen=True, eq=False)
class Model(ABC):
    spec_type: ClassVar[type[ModelSpec]]
    has_contrasts: ClassVar[bool] = False  # without them, a fit's adequacy is not tested
    reads_states: ClassVar[bool] = False  # its trait is a character, and not a measurement

    spec: ModelSpec
    tree: Tree  # canonical and in the user's units, with this model's painting
    se: Floats | None = None  # known standard errors, in the user's units
    predictors: Predictors | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @classmethod
    def of(cls, spec: Any, tree: Tree, trait: Trait | None, compared: Sequence[Any]) -> Self:
        """All the `compared` specs must get the same standard units."""
        return cls(spec, tree, trait.se if trait else None)

    @abstractmethod
    def fitter(self) -> Fitter: ...

    @abstractmethod
    def fit_cost(self, held: tuple[int, ...] = (), tips: int = 0) -> Cost:
        """Of a fit, or of one with each `held` parameter held in turn. 0 `tips` are its own."""

    def careful_seconds(self) -> float:
        """What it adds to a fit, if the user's own data get a wider search than a replicate."""
        return 0.0

    def profile_cost(self, index: int) -> Cost:
        """Of fits to one data set, for each value at which the parameter is held."""
        return self.fit_cost((index,))

    def simulation_cost(self, tips: int) -> Cost:
        return Cost(0.0, 1e-7 * tips)

    def span_size(self, tips: int, cost: Cost) -> int:
        """Replicates to a task."""
        return cost.count(TASK_SECONDS)

    def on_tips(self, keep: Bools) -> Self:
        tree, order = canonical(prune(self.tree, keep))
        tips = np.flatnonzero(keep)[order]
        se = None if self.se is None else self.se[tips]
        predictors = self.predictors and self.predictors.on_tips(tips)
        return replace(self, tree=tree, se=se, predictors=predictors)

    def on_tree(self, tree: Tree) -> Self:
        """On a tree of other species."""
        return replace(self, tree=tree)

    def repainted(self, painting: Painting) -> Self:
        return replace(self, tree=replace(self.tree, painting=painting))

    def fit_all(self, data: Floats) -> Plan[Fits]:
        """As one task. `data` has shape (data sets, tips)."""
        return one_task("Fitting", self.fit_cost().of(len(data)), Model._fit_all, self, data)

    def _fit_all(self, data: Floats) -> Fits:
        fitter = self.fitter()
        return fitter.fit(fitter.replicates(data))

    def with_fixed(self, values: Mapping[int, float]) -> Self:
        named = {self.parameters[i].name: self.parameters[i].to_user(v) for i, v in values.items()}
        return replace(self, spec=self.spec.model_copy(update={"fixed": self.spec.fixed | named}))

    def variants(self, alternative: Self, y: Floats, may_log: bool) -> Plan[Variants]:
        """The challenges to a test of this null. `may_log` says that the trait is untransformed."""
        yield from ()
        return Variants([], {})

    def usual_variants(self, alternative: Self) -> list[Sequence[Self]]:
        """Stand-ins for their models, from which to estimate the work."""
        return []

    def quick_challenges(self, alternative: Self, data: Floats) -> Plan[Floats]:
        """For each of many data sets, the least δ of the challenges that can fit them together."""
        yield from ()
        return np.full(len(data), np.inf)

    def error_variant(self, alternative: Self) -> Sequence[Self] | None:
        """Both models with a measurement error added, if that can be told from what they have."""
        return None

    @property
    def allows_error(self) -> bool:
        """Whether it has a measurement error, or a parameter that looks just like one."""
        return bool(self.having("error"))

    def data_sets(self, block: Block) -> Floats:
        """The reverse of `Fitter.block`."""
        return block.y[block.rows]

    def with_error(self, data: Floats, share: float, rng: np.random.Generator) -> Floats:
        """Data sets as measured, with an error that makes up this share of each one's variance."""
        return data

    def unit_contrasts(
        self, fitter: Fitter, values: Floats, block: Block
    ) -> Iterator[UnitContrasts]:
        """Of a block's data sets, a few at a time, each at its own row of `values`."""
        raise NotImplementedError

    def standardised(self, values: Floats) -> Floats:
        return values

    def log_likelihood_in_user_units(self, standard: Any) -> Any:
        return standard

    def check(self, y: Floats | None) -> None:
        """Refuse a model that the tree, or the trait if there is one, cannot determine."""
        if len(self.free) > self.tree.n_tips:
            raise InputError(
                f"{self.spec.label} has {len(self.free)} parameters, but there are only "
                f"{self.tree.n_tips} tips with data: more parameters than tips cannot be estimated."
            )

    @property
    def observations(self) -> int:
        """The n of the information criteria."""
        return self.tree.n_tips

    def saturated(self, values: Floats) -> list[int]:
        """The rates of a fit that ran to the end of their search, where the tree is forgotten."""
        return []

    def check_fit(self, values: Floats) -> None:  # noqa: B027
        """Refuse a fit to the user's data that has degenerated."""

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return restricted(self.spec.parameters, self.spec.bounds, self.spec.fixed)

    @cached_property
    def free(self) -> list[int]:
        """The estimated parameters, whose number is the k of the information criteria."""
        return [i for i, parameter in enumerate(self.parameters) if parameter.fixed is None]

    def having(self, *roles: Role) -> list[int]:
        return [i for i, parameter in enumerate(self.parameters) if parameter.role in roles]

    @cached_property
    def structural(self) -> list[int]:
        """The free parameters on whose values the distribution of a likelihood ratio depends."""
        return [index for index in self.having("shape") if index in self.free]

    @property
    def searched(self) -> int:
        """About how many parameters have no closed form."""
        return len(self.structural)

    def axis(self, index: int, low: float, high: float) -> AnyAxis:
        """The scale along which a parameter's profile is smooth, between these values."""
        return SignedAxis(max(low, -1e4), min(high, 1e4))

    @cached_property
    def axes(self) -> list[AnyAxis]:
        return [self.axis(index, *each.bounds) for index, each in enumerate(self.parameters)]

    def profiled_together(self, indices: Sequence[int]) -> list[tuple[int, ...]]:
        """The parameters in order, in groups that one call of `Fitter.profile` can hold."""
        return [(index,) for index in indices]

    @property
    def default_effect(self) -> Held | None:
        """A free parameter's usual effect, or its mirror image if only that is in bounds."""
        for index in self.free:
            each = self.parameters[index]
            if each.effect is not None and each.neutral is not None:
                sizes = each.effect, 2 * each.neutral - each.effect
                inside = (Held(index, s) for s in sizes if each.bounds[0] <= s <= each.bounds[1])
                return next(inside, None)
        return None

    @property
    def measures(self) -> Sequence[Parameter]:
        """Sizes of an effect that are no parameters, such as the gap between the optima.

        Each sets the parameters that have its role and its term or, with no term, a regime.
        """
        return ()

    @property
    def settable(self) -> list[Parameter]:
        """What `simulate_at` can name."""
        return [*self.parameters, *self.measures]

    def set_by(self, measure: Parameter) -> list[int]:
        peers = ((index, self.parameters[index]) for index in self.having(measure.role))
        return [i for i, p in peers if p.term == measure.term and (p.term or p.regime is not None)]

    def measures_beyond(self, null: "Model") -> list[Parameter]:
        """Those of differences between regimes, or of predictors, that the null lacks."""
        is_alike = null.spec.painted_by == self.spec.painted_by
        shared = {each.name for each in null.measures if each.term or is_alike}
        return [each for each in self.measures if each.name not in shared]

    def at_sizes(self, values: Floats, sizes: Sizes, given: Collection[int] = ()) -> Floats:
        """The values with these measures at these sizes. One with a term may need a task.

        A shape that is not `given` may change too, if it is NaN or would undo the effect.
        """
        return values

    @cached_property
    def ratios(self) -> list[Ratio]:
        """The stationary variances, which get intervals as the parameters do."""
        return []

    @property
    def uses_the_tree(self) -> bool:
        return True

    def has_as_a_limit(self, null: Any) -> bool:
        """Whether its shape parameter can take it to a null that has the same other parameters."""
        return True

    # How calibrated intervals can be found with less work, and when their ends mean nothing.

    @property
    def is_pivotal(self) -> bool:
        """Whether `shareable` drops all but the structural parameters."""
        return False

    def shareable(self, values: Floats, scanned: int | None, steps: int) -> Floats:
        """Fits rounded so that many coincide, without changing the distributions of their tests."""
        return values

    @property
    def following_the_shape(self) -> list[int]:
        """Parameters whose cutoff is that at the structural values which fit best with them."""
        return []

    def is_set_by_a_bound(
        self, index: int, side: int, best: Floats, axes: Mapping[int, AnyAxis]
    ) -> bool:
        """Whether an interval ends on a side (0 is low) only because another's search does.

        `best` is the fit there.
        """
        return False

    def open_ends(self, fits: Fits, share: float) -> list[tuple[int, int]]:
        """Each parameter and side (0 is low) where this share of the fits ran into a limit."""
        return []
