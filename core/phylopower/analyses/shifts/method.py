"""What a method of finding rate shifts gives to `shift_test` and `shift_power`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from phylopower.analyses.shifts.calibration import Calibration
from phylopower.analyses.shifts.scenarios import (
    ConstantRates,
    MatchedTrees,
    RateShift,
    Replicate,
    ShiftedClade,
)
from phylopower.engine.costs import Cost
from phylopower.engine.stages import Plan
from phylopower.errors import InputError
from phylopower.io.limits import Limits
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.experiments import Experiment, Statistic
from phylopower.montecarlo.streams import stream
from phylopower.montecarlo.test import DecisionRule
from phylopower.numerics.arrays import Floats
from phylopower.report.document import Block
from phylopower.report.numbers import megabytes
from phylopower.schema import Hint, Schema

NOMINAL_LEVEL = 0.05  # of the methods' own tests, whatever the level of the calibrated ones
_STORED_RESULTS = 16  # stored stages may take this many times the limit on a result


@cache
def _never_drawn() -> Generator:
    """For a method that takes a generator but draws nothing from it."""
    return stream(0)


class Options(Schema):
    """A method's own keys in a spec."""

    replicates: Annotated[int | None, Hint(needs="tree")] = Field(default=None, ge=0)
    """Simulated trees for this method's calibration on your tree, if not as for the others."""


class MethodResult(Schema):
    """A method's own keys in the result of `shift_test`."""

    calibration: Calibration | None = None


O = TypeVar("O", bound=Options)  # noqa: E741
R = TypeVar("R", bound=MethodResult)


class Finding(NamedTuple):
    """What a method makes of one simulated tree."""

    significant: tuple[bool, ...]  # for each of the method's tests, by its nominal rule
    statistics: tuple[float, ...]  # likewise; larger is more evidence of a shift
    rates: tuple[float, float]  # of speciation, outside and inside the sample's subtree
    shifts: Sequence[int] = ()  # the nodes at which it puts shifts
    converged: bool = True  # if not it is still scored, and counted apart from the failures


def subtree_rates(
    sample: SampledTree, branch_rates: Floats, *, with_stem: bool = False
) -> tuple[float, float]:
    """Length-weighted mean rates outside and inside the true subtree.

    `branch_rates` is by node, for the branch above it. The subtree's stem grew at the base rate,
    so it counts as outside unless `with_stem`, or the subtree is one tip.
    """
    tree, crown = sample.tree, sample.subtree
    assert crown is not None
    inside = np.zeros(tree.n_nodes, dtype=np.int64)
    inside[crown + (not with_stem and not tree.is_tip[crown]) : crown + tree.clade_size[crown]] = 1
    means = np.bincount(inside, branch_rates * tree.length) / np.bincount(inside, tree.length)
    return float(means[0]), float(means[1])


class Fitted(NamedTuple, Generic[R]):
    result: R
    statistic: float  # the one to calibrate; NaN if the fit cannot be trusted
    files: Mapping[str, str] = {}


class Description(NamedTuple):
    nominal: str  # one sentence: what the method finds by its own rule
    blocks: list[Block]  # its section of the report
    caveat: str = ""  # a sentence that the verdict must carry
    finding: str = ""  # where and how much, for the verdict if the calibrated test rejects
    significant: bool | None = None  # by the method's own rule, if it has one
    sampling_caveat: str = ""  # for a supported result, unless the verdict doubts the scheme


class Method(ABC, Generic[O, R]):
    """A method with its options. Tasks carry it, so it holds nothing else.

    Import kernels inside the methods that need them: a spec or a report must not load numba.
    """

    name: ClassVar[str]  # in a spec's `methods`, and the key of its options and its result
    title: ClassVar[str]
    tests: ClassVar[tuple[str, ...]]  # its keys in a cell's `detection`
    locates_shifts: ClassVar[bool]
    default_replicates: ClassVar[int]  # of calibration in `shift_test`
    null_count: ClassVar[int] = 1  # how many scenarios `nulls` gives
    most_tips: ClassVar[float] = math.inf
    is_random: ClassVar[bool] = True  # whether `examine` and `statistic` use their generator
    needs_trait: ClassVar[bool] = False
    has_own_null: ClassVar[bool] = False  # whether each tree needs a threshold of its own
    shifts_a_clade: ClassVar[bool] = True  # whether `clade` and `subtree_age` bear on its power
    misled_by_uneven_sampling: ClassVar[bool] = True  # whether that alone can make it reject
    misled_by_diversified_sampling: ClassVar[bool] = False
    citations: ClassVar[tuple[str, ...]]
    describe: Callable[[O, R], Description]
    methods_text: Callable[[O], str]  # sentences for a paper's methods, with the options in use
    statistic_name: str  # as it reads within a sentence
    hypotheses = "a constant rate", "a shift in the speciation rate"  # likewise; the null first
    effect_name = "Asymmetry: the new speciation rate over the old"  # along a power curve
    detection_note = ""  # for a power study's report: choices made in its tests
    scoring_note = ""  # and how its rates are taken

    def __init__(self, options: O) -> None:
        self.options = options

    @property
    def main_test(self) -> str:
        """The one of its tests that figures and verdicts show."""
        return self.tests[0]

    @property
    def main_title(self) -> str:
        return self.title

    def generator(self, block: Replicate) -> Generator:
        """Its own stream for a replicate. Seeding one would be a tenth of a quick method's time."""
        return stream(block.seed, *block.key, self.name) if self.is_random else _never_drawn()

    @abstractmethod
    def fit(self, sample: SampledTree, seed: int) -> Plan[Fitted[R]]:
        """The full analysis of the user's tree, in as many stages as it takes."""

    @abstractmethod
    def examine(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[Finding | None]:
        """Analyse one composite tree. None is a failed fit, which is counted."""

    @abstractmethod
    def statistic(self, sample: SampledTree, rng: Generator, load: Workload) -> Plan[float]:
        """`Fitted.statistic` for a simulated tree, or NaN for a failed or unconverged fit."""

    @abstractmethod
    def seconds(self, load: Workload) -> float:
        """Roughly the CPU time of `examine` or `statistic`."""

    @abstractmethod
    def fit_seconds(self, load: Workload) -> float: ...

    def stored_bytes(self, load: Workload) -> float:
        """Roughly what the stages of `examine` or `statistic` store, or 0 if they have only one."""
        return 0.0

    def fit_bytes(self, load: Workload) -> float:
        """Roughly what `fit` keeps, in its tasks' outputs and its files."""
        return 0.0

    def nulls(self, constant: ConstantRates, result: R) -> dict[str, MatchedTrees]:
        """Data without a shift, by name. The calibrated test must reject each of them.

        `constant` holds the user's tree and the constant rates that fit it.
        """
        return {"constant_rates": constant}

    def effects(self, shifts: list[RateShift]) -> list[RateShift]:
        """The spec's shifts, as this method finds its power for them."""
        return shifts

    def shifted(self, constant: ConstantRates, result: R, shift: RateShift) -> MatchedTrees:
        """Data like the user's, but with the stated shift."""
        return ShiftedClade(constant.like, constant.rates, shift)

    def beside_calibration(self, rule: DecisionRule, null: Experiment, result: R) -> Plan[R]:
        """The result, with anything more that the method computes from its first null's trees."""
        yield from ()
        return result

    def check_tips(self, tips: int, key: str = "tree") -> None:
        if tips > self.most_tips:
            raise InputError(
                f"{self.title} takes trees of up to {self.most_tips:,} tips, not {tips:,}.", key
            )

    def setup_seconds(self, shift: RateShift) -> float:
        """The time to prepare the scenario that `shifted` gives."""
        return 0.0


@dataclass(frozen=True)
class MethodStatistic(Statistic):
    method: Method[Any, Any]
    load: Workload  # of a simulated tree
    columns = 1

    def of(self, block: Replicate) -> Plan[Floats]:
        return np.array([[(yield from self.value(block))]])

    def value(self, block: Replicate) -> Plan[float]:
        if block.sample is None:
            return math.nan
        rng = self.method.generator(block)
        return (yield from self.method.statistic(block.sample, rng, self.load))

    def cost(self, scenario: MatchedTrees) -> Cost:
        return Cost(each=self.method.seconds(self.load))

    def stored_bytes(self) -> float:
        return self.method.stored_bytes(self.load)


def check_stored(experiments: Iterable[Experiment], limits: Limits) -> None:
    """A server keeps every task's output until the analysis ends, though not in memory."""
    size = sum(each.stored_bytes() for each in experiments)
    if size > (most := _STORED_RESULTS * limits.result_bytes):
        raise InputError(
            f"The simulated trees and their unfinished fits would take about {size / 2**20:,.0f} "
            f"MB while this analysis runs, and the limit is {megabytes(most)} ({_STORED_RESULTS} "
            "times PHYLOPOWER_MAX_RESULT_BYTES). Ask for fewer replicates.",
            "replicates",
        )
