"""Methods that test a trait against neutral traits on the user's own tree.

If the trait has no effect, then given the tree it has simply evolved along the branches, whatever
else made their rates differ. So this one null covers every kind of hidden variation.
"""

from typing import TYPE_CHECKING, TypeVar

from phylopower.analyses.shifts.method import O
from phylopower.analyses.shifts.trait_method import TraitMethod, TraitResult
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.process import BisseProcess
from phylopower.schema import Schema

if TYPE_CHECKING:
    from phylopower.models.diversification.sse import bisse


class NeutralFit(Schema):
    """Constant rates and a trait without effect: BiSSE's model V."""

    speciation: float
    extinction: float
    transitions: tuple[float, float]
    """From state 0 to 1, and from 1 to 0."""
    root_in_state_0: float
    """The probability that the root had state 0."""

    @staticmethod
    def of(likelihood: "bisse.Likelihood", fit: "bisse.Fit") -> "NeutralFit":
        speciation, _, extinction, _, q01, q10 = fit.rates.tolist()
        return NeutralFit(
            speciation=speciation,
            extinction=extinction,
            transitions=(q01, q10),
            root_in_state_0=likelihood.root_in_state_0(fit.rates),
        )

    def process(self, like: SampledTree) -> BisseProcess:
        rates = self.speciation, self.speciation, self.extinction, self.extinction
        _, age, sampling = like.whole
        return BisseProcess(
            (*rates, *self.transitions), age, (sampling, sampling), self.root_in_state_0
        )


class NeutralNullResult(TraitResult):
    neutral: NeutralFit
    """The rates at which neutral traits are simulated."""


N = TypeVar("N", bound=NeutralNullResult)


class NeutralNullMethod(TraitMethod[O, N]):
    misled_by_uneven_sampling = False  # the null keeps the tree, however its species were sampled

    def neutral(self, like: SampledTree, result: N) -> BisseProcess:
        return result.neutral.process(like)
