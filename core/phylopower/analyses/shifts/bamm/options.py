"""BAMM's keys in a spec, and the model and the run that they ask for."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from phylopower.analyses.shifts.clades import find_clades
from phylopower.analyses.shifts.keys import CladeNames
from phylopower.analyses.shifts.method import Options
from phylopower.errors import InputError
from phylopower.models.diversification.bamm.chains import Schedule
from phylopower.models.diversification.bamm.model import BammModel, Priors, build_model
from phylopower.numerics.arrays import Floats
from phylopower.schema import Hint
from phylopower.trees.tree import Tree

LEAST_SAMPLING = 0.001  # BAMM's model bars extinction probabilities above 0.9999
_PRIOR_RANGE = 1000  # how far a prior's scale may lie from the one that suits the tree
_STEEPEST_TREND = 100  # the prior deviation of k, times the tree's height

ExpectedShifts = Annotated[float, Field(ge=0.001, le=100)]


def check_sampling(sampling: float) -> None:
    if sampling < LEAST_SAMPLING:
        raise InputError(f"BAMM needs a sampling of at least {LEAST_SAMPLING}.", "sampling")


class BammOptions(Options):
    """BAMM's priors, in the tree's units, and the length of its chains."""

    expected_shifts: ExpectedShifts = 1.0
    """The prior mean of the number of shifts."""
    speciation_prior: float | None = Field(default=None, gt=0)
    """The rate of the exponential prior on a regime's first speciation rate (lambdaInitPrior).
    Left out, it is set from the tree, as setBAMMpriors does."""
    extinction_prior: float | None = Field(default=None, gt=0)
    """The rate of the exponential prior on extinction (muInitPrior). Left out, it is set from the
    tree."""
    trend_prior: float | None = Field(default=None, gt=0)
    """The standard deviation of the normal prior on k, the change of speciation through time
    (lambdaShiftPrior). Left out, it is set from the tree."""
    time_variable: float = Field(default=1.0, ge=0, le=1)
    """The prior probability that a regime's speciation changes through time. With 0 all regimes
    have constant rates, as in MEDUSA."""
    min_clade_size: int = Field(default=1, ge=1, title="Smallest clade")
    """Shifts are barred from branches that lead to fewer tips."""
    core_threshold: float = Field(default=5.0, gt=0)
    """The odds ratio from which a branch's shift counts in a configuration."""
    chains: int = Field(default=4, ge=2, le=16)
    """Independent chains. Half start with shifts, and half without."""
    ess: int = Field(default=200, ge=50, le=5000, title="Effective sample size")
    """The effective sample size that the log-likelihood and the shift count must both pass."""
    max_generations: int = Field(default=10_000_000, ge=1000, le=10**9, title="Most generations")
    """A chain that has not converged stops at this length, and the run is marked unconverged."""
    generations: int | None = Field(default=None, ge=1000, le=10**9)
    """A fixed length for each chain, such as 2000000, in place of stopping on convergence."""
    other_expected_shifts: Annotated[list[ExpectedShifts], Hint(needs="tree")] = Field(
        default=[0.1, 0.5, 2.0, 10.0], max_length=12
    )
    """Your own tree is analysed again under each of these priors, to show whether they matter."""
    clades: list[CladeNames] = Field(default=[], max_length=50)
    """Clades of your own tree to report rates for. Each is a list: a node's label, or tips whose
    most recent common ancestor it is."""

    hints = {"clades": Hint(parts=("Clade", "Add a clade"), needs="tree")}

    @model_validator(mode="before")
    @classmethod
    def _no_sampling(cls, given: Any) -> Any:
        """Every spec that release 0.2.0 wrote out has the key, mostly with an empty list."""
        if not isinstance(given, dict):
            return given
        if given.get("clade_sampling"):
            raise InputError(
                "'clade_sampling' applies to every method. Move it out of BAMM's options, to "
                "stand beside 'sampling'.",
                "clade_sampling",
            )
        return {key: value for key, value in given.items() if key != "clade_sampling"}

    def priors(self, height: float, species: float) -> Priors:
        usual = Priors.scaled_to(height, species)
        priors = Priors(
            self.expected_shifts,
            self.speciation_prior or usual.speciation_rate,
            self.extinction_prior or usual.extinction_rate,
            self.trend_prior or usual.trend_sd,
            self.time_variable,
        )
        for index, key in enumerate(("speciation_prior", "extinction_prior", "trend_prior"), 1):
            value, suits = priors[index], usual[index]
            too_steep = key == "trend_prior" and value * height > _STEEPEST_TREND
            if too_steep or not 1 / _PRIOR_RANGE <= value / suits <= _PRIOR_RANGE:
                raise InputError(
                    f"BAMM's {key} of {value:g} is far from the {suits:.3g} that suits a tree of "
                    f"height {height:.4g}. Give it in the tree's units, or leave it out.",
                    f"bamm.{key}",
                )
        return priors

    def model(self, tree: Tree, sampling: float | Floats) -> BammModel:
        check_sampling(float(np.min(sampling)))
        species = tree.n_tips * float(np.mean(1 / sampling))
        priors = self.priors(tree.height, species)
        model = build_model(tree, priors, sampling, min_clade_size=self.min_clade_size)
        if not model.nodes["room"].any():
            raise InputError(
                f"No branch leads to {self.min_clade_size:,} tips, so none could hold a shift. "
                "Lower BAMM's 'min_clade_size'.",
                "bamm.min_clade_size",
            )
        return model

    def clade_nodes(self, tree: Tree) -> list[int]:
        return find_clades(tree, self.clades, "bamm.clades")

    def schedule(self, tips: int, *, brief: bool) -> Schedule:
        """A brief run keeps fewer samples, and first checks for convergence sooner."""
        samples, rounds = (500, 1) if brief or tips > 1000 else (2000, 3)
        samples = max(samples, 2 * math.ceil(3 * self.ess / self.chains))
        cap = self.generations or self.max_generations
        thinning = math.ceil(cap / samples)
        if self.generations is None:
            thinning = min(thinning, (25 if brief else 50) + min(tips // 50, 30))
        return Schedule(
            self.chains, samples, thinning, cap, self.ess, self.generations is None, rounds
        )
