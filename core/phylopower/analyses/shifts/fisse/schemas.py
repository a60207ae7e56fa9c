"""FiSSE's keys in a spec, and in the result of `shift_test`."""

from phylopower.analyses.shifts.method import Options
from phylopower.analyses.shifts.neutral_null import NeutralNullResult
from phylopower.montecarlo.histogram import Histogram
from phylopower.report.tree_figure import TreeDrawing


class FisseOptions(Options):
    """Settings of FiSSE."""


class FisseResult(NeutralNullResult):
    rates: tuple[float, float]
    """Λ0 and Λ1: the mean tip rates in state 0 and in state 1."""
    score: float
    """Λ1 − Λ0, in standard deviations from its mean among neutral traits."""
    nominal_p_value: float
    """Two-sided, from the rank of Λ1 − Λ0 among the neutral traits."""
    neutral_traits: int
    """How many gave the score and the nominal p-value."""
    tip_rates: Histogram
    """In each state."""
    drawing: TreeDrawing
