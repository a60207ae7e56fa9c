"""The Mk models as a family: what the analyses ask of them, besides the likelihood."""

from functools import cached_property

from phylopower.models.discrete import costs, effects, identifiability, nuisances, saturation
from phylopower.models.discrete.model import MkModel
from phylopower.models.discrete.spec import CharacterSpec
from phylopower.models.family import Block, Fitter
from phylopower.numerics.arrays import Floats


class DiscreteModel(MkModel):
    spec_type = CharacterSpec
    reads_states = True

    fit_cost = costs.fit_cost
    careful_seconds = costs.careful_seconds
    profile_cost = costs.profile_cost
    simulation_cost = costs.simulation_cost
    measures = property(effects.measures)
    set_by = effects.set_by
    measures_beyond = effects.measures_beyond
    at_sizes = effects.at_sizes
    saturated = saturation.saturated
    is_set_by_a_bound = saturation.is_set_by_a_bound
    open_ends = saturation.open_ends
    variants = nuisances.variants
    usual_variants = nuisances.usual_variants

    def fitter(self) -> Fitter:
        from phylopower.models.discrete.fitter import MkFitter  # which loads the kernels

        return MkFitter(self)

    def check(self, y: Floats | None) -> None:
        identifiability.check_model(self, y is not None)

    def data_sets(self, block: Block) -> Floats:
        return block.y[block.rows].astype(float)

    @cached_property
    def structural(self) -> list[int]:
        """No rate can be scaled away: how a test behaves depends on the number of changes."""
        return self.free
