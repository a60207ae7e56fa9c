"""What BiSSE, HiSSE and FiSSE share: each asks whether speciation depends on a two-state trait."""

from abc import abstractmethod
from typing import TYPE_CHECKING, TypeVar

from phylopower.analyses.shifts.method import Method, MethodResult, O
from phylopower.analyses.shifts.scenarios import (
    ConstantRates,
    MatchedTrees,
    NeutralTraits,
    RateShift,
    ShiftedState,
)
from phylopower.errors import InputError
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.process import BisseProcess

if TYPE_CHECKING:
    from phylopower.models.diversification.sse import bisse


class TraitResult(MethodResult):
    trait: str
    states: tuple[str, str]
    """The names of state 0 and state 1."""
    tips: tuple[int, int, int]
    """How many tips have state 0, state 1 and an unknown state."""
    changes: int
    """The fewest changes of state that explain the tips."""


T = TypeVar("T", bound=TraitResult)


class TraitMethod(Method[O, T]):
    locates_shifts, needs_trait = False, True
    hypotheses = "one that does not", "a speciation rate that depends on the trait"

    @abstractmethod
    def neutral(self, like: SampledTree, result: T) -> BisseProcess:
        """The fitted process in which the trait has no effect."""

    def nulls(self, constant: ConstantRates, result: T) -> dict[str, MatchedTrees]:
        like = constant.like
        return {"neutral_traits": NeutralTraits(like, self.neutral(like, result))}

    def shifted(self, constant: ConstantRates, result: T, shift: RateShift) -> MatchedTrees:
        if shift.subtree_age is not None:
            return super().shifted(constant, result, shift)
        return ShiftedState(constant.like, self.neutral(constant.like, result), shift.asymmetry)

    def setup_seconds(self, shift: RateShift) -> float:
        return ShiftedState.SETUP_SECONDS if shift.subtree_age is None else 0.0


def too_much_turnover(title: str, likelihood: "bisse.Likelihood") -> InputError:
    turnover = likelihood.overall.speciation * likelihood.height
    return InputError(
        f"{title} cannot be fitted: this tree implies {turnover:,.0f} speciation events per "
        "lineage, nearly all undone by extinction. Check the sampling fraction and the dates."
    )
