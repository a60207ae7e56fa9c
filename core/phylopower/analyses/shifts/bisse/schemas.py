"""BiSSE's keys in a spec, and in the result of `shift_test`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from phylopower.analyses.shifts.keys import Fraction
from phylopower.analyses.shifts.method import Options
from phylopower.analyses.shifts.trait_method import TraitResult
from phylopower.errors import InputError
from phylopower.montecarlo.estimates import Estimate
from phylopower.report.tree_figure import TreeDrawing
from phylopower.schema import Hint, Schema


class BisseOptions(Options):
    """Settings of the BiSSE fits."""

    approach: int = Field(default=1, ge=1, le=3)
    """The test that is calibrated: 1 compares the best models with and without equal speciation
    rates, 2 compares V with III, and 3 compares VIII with VI."""
    root: Literal["weighted", "flat", "equilibrium", "given"] = "weighted"
    """How the root's two states are weighted: by their likelihoods, equally, by the process's
    equilibrium, or by `root_probabilities`."""
    root_probabilities: list[Annotated[float, Field(ge=0)]] | None = Field(
        default=None, min_length=2, max_length=2
    )
    """Of state 0 and state 1, for a given root."""
    condition_on_survival: bool = True
    """Condition on both of the root's lineages having sampled descendants."""
    sampling: list[Fraction] | None = Field(default=None, min_length=2, max_length=2)
    """The shares of state 0 and of state 1 species that are in the tree, where they differ."""

    hints = {"sampling": Hint(title="Sampling fraction", needs="tree")}

    @property
    def test(self) -> str:
        return f"bisse_{self.approach}"

    @model_validator(mode="after")
    def _check_root(self) -> Self:
        check_root(self.root, self.root_probabilities)
        return self


def check_root(root: str, probabilities: list[float] | None) -> None:
    key = "root_probabilities"
    if (root == "given") != (probabilities is not None):
        raise InputError(f"The root 'given' and '{key}' go together.", key)
    if probabilities and abs(sum(probabilities) - 1) > 1e-6:
        raise InputError("The two root probabilities must add up to 1.", key)


class BisseModel(Schema):
    log_likelihood: float
    k: int
    aic: float
    parameters: dict[str, Estimate]
    """All six rates, with profile intervals."""
    root_in_state_0: float
    """The probability that the root had state 0."""
    converged: bool
    at_limit: list[str]
    """Rates that reached the search's upper limit."""


class NominalTest(Schema):
    null: str
    alternative: str
    delta: float
    degrees_of_freedom: int
    p_value: float
    significant: bool


class BisseResult(TraitResult):
    models: dict[str, BisseModel]
    tests: dict[str, NominalTest]
    """The paper's three approaches, as `bisse_1` to `bisse_3`."""
    drawing: TreeDrawing
