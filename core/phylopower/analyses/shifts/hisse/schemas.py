"""The keys of `hisse` in a spec, and in the result of `shift_test`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from phylopower.analyses.shifts.bisse.schemas import check_root
from phylopower.analyses.shifts.method import Options
from phylopower.analyses.shifts.neutral_null import NeutralNullResult
from phylopower.report.tree_figure import TreeDrawing
from phylopower.schema import Schema


class HisseOptions(Options):
    """Settings of the hidden-state fits."""

    root: Literal["weighted", "flat", "given"] = "weighted"
    """How the root's states are weighted: by their likelihoods, equally, or by
    `root_probabilities`, which the hidden states then share equally."""
    root_probabilities: list[Annotated[float, Field(ge=0)]] | None = Field(
        default=None, min_length=2, max_length=2
    )
    """Of state 0 and state 1, for a given root."""
    condition_on_survival: bool = True
    """Condition on both of the root's lineages having sampled descendants."""

    @model_validator(mode="after")
    def _check_root(self) -> Self:
        check_root(self.root, self.root_probabilities)
        return self


class HisseModel(Schema):
    """States are in the order 0A, 1A, 0B, 1B and so on."""

    log_likelihood: float
    k: int
    aic: float
    weight: float
    """The Akaike weight, among the four models and `constant`."""
    speciation: list[float]
    extinction: list[float]
    transitions: list[list[float]]
    """From a row to a column, with 0 on the diagonal."""
    converged: bool
    at_limit: bool
    """Whether a rate reached the search's upper limit."""


class HisseResult(NeutralNullResult):
    models: dict[str, HisseModel]
    """`BiSSE`, `CID2`, `HiSSE` and `CID4`."""
    constant: HisseModel
    """One speciation and one extinction rate, with neither hidden states nor an effect."""
    aic_gap: float
    """The drop in AIC from the best model in which the trait has no effect to the best in which it
    has one. The calibrated statistic is the same drop, after the shorter search of a replicate."""
    significant: bool
    """By the nominal rule: a drop of more than 2."""
    tip_speciation: tuple[float, float]
    """The mean rate of the tips in state 0 and in state 1, averaged over the models by weight."""
    tip_extinction: tuple[float, float]
    drawing: TreeDrawing
    """The tree, coloured by the speciation rate."""
    history: TreeDrawing
    """The tree, coloured by the trait."""
