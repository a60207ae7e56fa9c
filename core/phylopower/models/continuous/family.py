"""The Gaussian models as a family: what the analyses ask of them, besides the likelihood."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from phylopower.engine.costs import Cost
from phylopower.errors import DataError
from phylopower.models.continuous import costs, effects, identifiability, nuisances, realistic
from phylopower.models.continuous.model import GaussianModel, Units
from phylopower.models.continuous.processes.ornstein_uhlenbeck import stationary_variance
from phylopower.models.continuous.spec import ContinuousSpec
from phylopower.models.family import Block, Fits, Fitter, Ratio, Trait
from phylopower.models.parameters import Held
from phylopower.models.unit_tree import UnitContrasts
from phylopower.numerics.arrays import Bools, Floats
from phylopower.numerics.axes import AnyAxis, spaced
from phylopower.trees.paint import keep_regimes
from phylopower.trees.tree import Painting, Tree

_NEAR_THE_FLOOR = 100  # times the lowest alpha, which is still as good as none


class ContinuousModel(GaussianModel):
    spec_type = ContinuousSpec
    has_contrasts = True

    fit_cost = costs.fit_cost
    profile_cost = costs.profile_cost
    check_fit = identifiability.check_fit
    variants = nuisances.variants
    usual_variants = nuisances.usual_variants
    measures = property(effects.measures)
    at_sizes = effects.at_sizes
    allows_error = property(realistic.allows_error)
    error_variant = realistic.error_variant
    quick_challenges = realistic.quick_challenges
    data_sets = realistic.data_sets
    with_error = realistic.with_error

    @classmethod
    def of(
        cls,
        spec: ContinuousSpec,
        tree: Tree,
        trait: Trait | None,
        compared: Sequence[ContinuousSpec],
    ) -> Self:
        if trait is None:
            return cls(spec, _with_used_regimes(spec, tree), units=_assumed_units(compared, tree))
        units = Units(float(trait.values.mean()), float(trait.values.std()))
        if not 1e-100 < units.spread < 1e100:
            raise DataError(f"Rescale '{trait.name}': its spread is {units.spread:g}.", "trait")
        return cls(spec, _with_used_regimes(spec, tree), trait.se, units=units)

    def fitter(self) -> Fitter:
        from phylopower.models.continuous.fitter import GaussianFitter  # which loads the kernels
        from phylopower.models.continuous.shuffling import ShufflingFitter

        return (
            GaussianFitter(self) if self.shuffled is None else ShufflingFitter(self, self.shuffled)
        )

    def unit_contrasts(
        self, fitter: Fitter, values: Floats, block: Block
    ) -> Iterator[UnitContrasts]:
        from phylopower.models.continuous.unit_tree import unit_contrasts  # which loads the kernels

        return unit_contrasts(fitter, values, block)

    def simulation_cost(self, tips: int) -> Cost:
        return costs.simulation_cost(tips)

    def span_size(self, tips: int, cost: Cost) -> int:
        return costs.span_size(tips, cost)

    def on_tips(self, keep: Bools) -> Self:
        """A regime that is left with no branch goes."""
        model = super().on_tips(keep)
        return replace(model, tree=_with_used_regimes(self.spec, model.tree))

    def repainted(self, painting: Painting) -> Self:
        return replace(self, tree=_with_used_regimes(self.spec, super().repainted(painting).tree))

    def check(self, y: Floats | None) -> None:
        super().check(y)
        identifiability.check_model(self, y)

    @cached_property
    def _paired(self) -> list[tuple[int, int]]:
        """Each rate with each shape parameter that acts on the same branches."""
        regime = [each.regime for each in self.parameters]
        pairs = product(self.having("rate"), self.having("shape"))
        return [
            (r, s) for r, s in pairs if None in (regime[r], regime[s]) or regime[r] == regime[s]
        ]

    @cached_property
    def ratios(self) -> list[Ratio]:
        if not self.spec.process.attracts or self.own_rate is not None:
            return []
        return [
            Ratio(
                stationary_variance(self.parameters[rate], self.parameters[pull]),
                rate,
                pull,
                replace(self, stationary=(rate, pull)) if {rate, pull} <= {*self.free} else None,
            )
            for rate, pull in self._paired
        ]

    @property
    def default_effect(self) -> Held | None:
        """One regime's pull has no usual effect: that would depend on the other regimes'."""
        return None if len(self.having("shape")) > 1 else super().default_effect

    @property
    def uses_the_tree(self) -> bool:
        return self.spec.process.phylogenetic

    def has_as_a_limit(self, null: Self) -> bool:
        return null.uses_the_tree or self.spec.process.reaches_white_noise

    @property
    def is_pivotal(self) -> bool:
        means = [self.parameters[index] for index in self.having("mean")]
        unrestricted = all(mean.fixed is None and not mean.bounded for mean in means)
        return unrestricted and sum(mean.regime is not None for mean in means) < 2

    def shareable(self, values: Floats, scanned: int | None, steps: int) -> Floats:
        """Drop what the tests do not depend on, and round what they barely do."""
        if not self.is_pivotal:
            return values
        values, variances = values.copy(), self.variances
        values[..., self.having("mean")] = 0.0
        if all(index in self.free and not self.parameters[index].bounded for index in variances):
            sizes = values[..., variances]
            with np.errstate(divide="ignore", invalid="ignore"):  # an error of 0, or a failed fit
                if not self.has_known_errors:
                    sizes /= sizes.max(axis=-1, keepdims=True)
                values[..., variances] = np.exp(np.log(sizes).round())
        for index in {*self.having("shape")} & {*self.structural} - {scanned}:
            axis = self.axes[index]
            lattice = spaced(axis, steps)[::2]
            halfway = (axis.position(lattice[1:]) + axis.position(lattice[:-1])) / 2
            values[..., index] = lattice[
                np.searchsorted(halfway, axis.position(values[..., index]))
            ]
        return values

    @property
    def following_the_shape(self) -> list[int]:
        """A lone rate, and the means where one shape is all that their tests depend on."""
        if len(self.structural) != 1:
            return []
        means = self.having("mean") if self.is_pivotal else []
        return [index for index in self.variances if index not in self.structural] + means

    def is_set_by_a_bound(
        self, index: int, side: int, best: Floats, axes: Mapping[int, AnyAxis]
    ) -> bool:
        """On a ridge, a rate or an optimum stops only because a shape parameter's search does."""
        shapes = [i for i in self.having("shape") if i in self.free]
        shapes = [i for i in shapes if not self.parameters[i].bounded]
        at_the_top = [
            i for i in shapes if self.parameters[i].levels_off and best[i] >= axes[i].high
        ]
        at_the_floor = [i for i in shapes if 0 < best[i] <= _NEAR_THE_FLOOR * axes[i].low]
        if self.stationary is not None and index == self.stationary[0]:
            return self.stationary[1] in at_the_floor
        if self.parameters[index].role == "rate":
            return any((index, shape) in self._paired for shape in at_the_top)
        if not self.spec.process.attracts or index not in self.optima:
            return False
        painting = self.geometry.painting
        root, own = painting.names[painting.regime[0]], self.parameters[index].regime
        regime = root if own is None else own
        if regime == root and self.spec.root != "stationary":
            return False  # the trait starts there, however weak the pull
        return any(self.parameters[shape].regime in (None, regime) for shape in at_the_floor)

    def open_ends(self, fits: Fits, share: float) -> list[tuple[int, int]]:
        """Where a shape parameter levels off, its rate goes along with it."""
        found, process = [], self.spec.process
        for rate, shape in self._paired:
            if process.shape and process.shape.levels_off and not self.parameters[shape].bounded:
                is_high = fits.values[:, shape] > (process.shape.effect or 0.0)
                if (fits.on_bound[:, shape] & is_high).mean() >= share:
                    found += [(shape, 1), (rate, int(process.attracts))]
        return found


def _with_used_regimes(spec: ContinuousSpec, tree: Tree) -> Tree:
    if tree.painting is None:
        return tree
    matters = tree.painting.share * tree.length[tree.painting.branch] > 0
    # The root starts at its regime's optimum, or is drawn from its stationary distribution.
    matters[0] = "theta" in spec.varying or spec.root == "stationary"
    used = np.unique(tree.painting.regime[matters]).tolist()
    return replace(tree, painting=keep_regimes(tree.painting, used))


def _assumed_units(specs: Sequence[ContinuousSpec], tree: Tree) -> Units:
    """With no data, the scale of what will be simulated."""
    given = [
        (parameter, value)
        for spec in specs
        for name, value in (spec.fixed | spec.simulate_at).items()
        for parameter in spec.parameters
        if parameter.name == name.partition("[")[0]
    ]
    rates = [value for each, value in given if each.role == "rate" and value > 0]
    means = [value for each, value in given if each.role == "mean" and each.neutral is None]
    time = tree.height if specs[0].process.phylogenetic else 1.0
    return Units(means[0] if means else 0.0, math.sqrt(max(rates, default=1.0) * time))
