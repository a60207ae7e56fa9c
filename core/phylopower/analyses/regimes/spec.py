"""What `find_regimes` takes and gives."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from phylopower.analyses.base import Result
from phylopower.analyses.traits.estimates import Fit
from phylopower.analyses.traits.specs import TestSpec
from phylopower.errors import InputError
from phylopower.models.continuous.regimes.stepwise import MOST_SHIFTS, Scope
from phylopower.models.continuous.spec import ContinuousSpec
from phylopower.models.family import ModelSpec
from phylopower.montecarlo.challenges import Challenged
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.histogram import Histogram
from phylopower.montecarlo.test import MonteCarloTest, PowerPoint
from phylopower.report.tree_figure import TreeDrawing
from phylopower.schema import Hint, Schema
from phylopower.trees.clades import Clade
from phylopower.trees.painting_spec import PaintingSpec

_CHOICES = {"theta": "The optimum, under OU", "sigma2": "The rate, under BM"}


class ShiftEffect(Schema):
    """A shift in one clade."""

    gap_sd: float | None = Field(default=None, gt=0, title="Gap, in standard deviations")
    """How far the optimum moves, in stationary standard deviations. One of these is √(σ² / 2α),
    the spread of species around an optimum in the long run. By default 4."""
    gap: float | None = Field(default=None, gt=0, title="Gap, in the trait's units")
    """How far the optimum moves, in the units of the analysed trait. Give this or `gap_sd`."""
    half_life: float | None = Field(default=None, gt=0, title="Half-life")
    """The time that the trait takes to move halfway to a new optimum, in the tree's units. By
    default the fitted half-life, or half the tree's height if that is shorter."""
    sigma2_ratio: float | None = Field(default=None, ge=1e-3, le=1000, title="Ratio of rates")
    """The clade's rate over the rate around it, in a search for rates. By default 4."""


class FindRegimesSpec(TestSpec):
    """Search the tree for clades where a trait's optimum or rate shifts, and test them."""

    kind: Literal["find_regimes"] = "find_regimes"
    varies: Annotated[
        Literal["theta", "sigma2"], Hint(title="What shifts", choices=_CHOICES, place=1)
    ] = "theta"
    """The optimum of an OU process (`theta`), or the rate of Brownian motion (`sigma2`)."""
    measurement_error: bool = False
    """Allow for measurement error, by estimating one error variance that all species share."""
    most_shifts: int = Field(default=20, ge=1, le=MOST_SHIFTS)
    """The most shifts to look for. The search also stops at one shift for every four species."""
    smallest_regime: int = Field(default=1, ge=1)
    """The fewest species that must lie inside a shifted clade, and also in the regime around it."""
    effect: Annotated[ShiftEffect, Hint(title="The shift to detect")] = Field(
        default_factory=ShiftEffect
    )
    """The smallest shift that you would care about. If the search finds nothing, its power to find
    this shift decides between "not supported" and "this tree cannot tell"."""

    hints = {"interval": Hint(unused=True)}

    @field_validator("varies", mode="before")
    @classmethod
    def _as_in_a_model(cls, given: Any) -> Any:
        return given[0] if isinstance(given, list) and len(given) == 1 else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in self.effect.model_dump(exclude_none=True):
            if (key == "sigma2_ratio") == self.seeks_optima:
                sought = "optima" if self.seeks_optima else "rates"
                message = f"A search for {sought} has no '{key}'. Leave it out, or change 'varies'."
                raise InputError(message, f"effect.{key}")
        if self.effect.gap and self.effect.gap_sd:
            raise InputError("Give the effect a 'gap' or a 'gap_sd', not both.", "effect.gap")
        return self

    @property
    def seeks_optima(self) -> bool:
        return self.varies == "theta"

    @property
    def interval_method(self) -> None:
        """Intervals would be too narrow for regimes that the same data chose."""

    @property
    def scope(self) -> Scope:
        return Scope(self.most_shifts, self.smallest_regime, of_rates=not self.seeks_optima)

    def keyed_models(self) -> Mapping[str, ModelSpec]:
        """No key holds the model, and what it can refuse is the tree."""
        name = "OU" if self.seeks_optima else "BM"
        return {"tree": ContinuousSpec(model=name, measurement_error=self.measurement_error)}


class Placement(Schema):
    """Another branch for a shift, with the other shifts kept where they are."""

    clade: Clade
    loss: float
    """How much less it gains."""
    exact: bool
    """It makes the same model, so no data could tell the two apart."""


class Shift(Schema):
    clade: Clade
    """The shift lies at the start of the branch that leads to it."""
    name: str
    regime: str
    previous_regime: str
    size: float
    """The new optimum less the previous one, or the new rate over the previous one."""
    displacement: float | None
    """For an optimum, how far the shift has moved its species on average. Under a weak pull the
    data determine this, but not `size`."""
    gain: float
    """Twice the log-likelihood that it adds to the other shifts."""
    p_value: Estimate
    """How often a search of one-regime data scores as much."""
    placements: list[Placement]
    """Those within two units of log-likelihood: any exact ones, and the best few others."""


class CladePower(PowerPoint):
    """The power to find the stated shift in clades of about one size."""

    tips: float
    """Their mean size."""
    fewest_tips: int
    most_tips: int
    located: Estimate
    """How often the test rejected, and the search's first choice was the very branch."""
    decides: bool
    """The result's `power` is this one."""


class FindRegimesResult(Challenged, MonteCarloTest, Result):
    """Its test is that of one regime against any number of shifts."""

    spec: FindRegimesSpec
    score: float
    """The gain of the search's best shifts, less a penalty for each after the first."""
    shifts: list[Shift]
    """The clearest first. There are none unless the plain test rejects."""
    painting: PaintingSpec | None
    """Those shifts, for a model's `painting`. Testing it on the same data would be circular."""
    best_candidate: Shift | None
    """Where the test does not reject, the shift that came nearest."""
    shifts_explained_otherwise: int
    """Further shifts, left out because measurement error or a clade's rate accounts for them."""
    reached_limit: bool
    """The search found as many shifts as it may, so there could be more."""
    fits: list[Fit]
    """With one regime, and then with any shifts."""
    effect: ShiftEffect
    """The shift at which the power was found, with the defaults filled in."""
    power_by_clade_size: list[CladePower]
    failed: int
    """Replicates that are left out, because a fit failed."""
    histogram: Histogram
    drawing: TreeDrawing
