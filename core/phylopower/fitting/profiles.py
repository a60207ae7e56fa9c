"""Fits to one data set with a parameter held at each of many values.

Scans and intervals need dozens for each parameter. Written as plans against a `Profiler`, they run
within one task where they are quick, and otherwise as stages of tasks, with the same numbers.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from phylopower.engine import stages
from phylopower.models.family import Block, Fits, Fitter, Model
from phylopower.numerics.arrays import Floats, Ints
from phylopower.numerics.axes import AnyAxis

Data = Callable[[Fitter], Block]


class Holding(NamedTuple):
    """A fit for each value. The indices are of one group from `Model.profiled_together`."""

    indices: Ints
    values: Floats


def holding(index: int | Sequence[int], values: Any) -> Holding:
    return Holding(np.broadcast_to(index, len(values)).copy(), np.asarray(values, dtype=float))


def given(y: Floats, fitter: Fitter) -> Block:
    return fitter.block(y[None])


class Profiler:
    """Does its work at once, so its plans have no stages. It can serve many rows together."""

    def __init__(self, model: Model, fitter: Fitter, block: Block) -> None:
        self.model, self.fitter, self.block = model, fitter, block

    def of(self, model: Model) -> "Profiler":
        """For the same data under another model of the family."""
        return Profiler(model, model.fitter(), self.block)

    def fit(self) -> stages.Plan[tuple[Fits, dict[int, AnyAxis]]]:
        """The best fits, and the range that was searched for each parameter."""
        yield from ()
        axes = dict(enumerate(self.model.axes)) | self.fitter.searched_axes()
        return self.fitter.fit(self.block), axes

    def profiles(self, holdings: Sequence[Holding]) -> stages.Plan[list[Fits]]:
        """Leading axes are (values, rows)."""
        yield from ()
        return [self.fitter.profile(*each, self.block) for each in holdings]


class StagedProfiler(Profiler):
    """Hands its work out as tasks, for one row."""

    def __init__(self, label: str, model: Model, data: Data) -> None:
        self.label, self.model, self.data = label, model, data

    def of(self, model: Model) -> Profiler:
        return StagedProfiler(self.label, model, self.data)

    def fit(self) -> stages.Plan[tuple[Fits, dict[int, AnyAxis]]]:
        seconds = self.model.fit_cost().of(1) + self.model.careful_seconds()
        return stages.one_task(self.label, seconds, _at_once, self.model, self.data, _fit)

    def profiles(self, holdings: Sequence[Holding]) -> stages.Plan[list[Fits]]:
        tasks, counts = [], []
        for whole in holdings:
            cost = self.model.profile_cost(int(whole.indices[0]))
            parts = list(stages.spans(len(whole.values), cost.count(stages.TASK_SECONDS)))
            counts.append(len(parts))
            for span in parts:
                part = Holding(whole.indices[span], whole.values[span])
                given = self.model, self.data, _profile, part
                tasks.append(stages.Task(_at_once, given, cost.of(len(span))))
        outputs = iter((yield from stages.in_stages(self.label, tasks)))
        groups = [list(islice(outputs, count)) for count in counts]
        return [Fits._make(map(np.concatenate, zip(*fits, strict=True))) for fits in groups]


def _fit(profiler: Profiler) -> stages.Plan[Any]:
    return profiler.fit()


def _profile(profiler: Profiler, held: Holding) -> stages.Plan[Fits]:
    return (yield from profiler.profiles([held]))[0]


def _at_once(
    model: Model, data: Data, plan: Callable[..., stages.Plan[Any]], *arguments: Any
) -> Any:
    fitter = model.fitter()
    return stages.finished(plan, Profiler(model, fitter, data(fitter)), *arguments)


def profiling(
    label: str,
    seconds: float,
    model: Model,
    data: Data,
    plan: Callable[..., stages.Plan[Any]],
    *arguments: Any,
) -> stages.Plan[Any]:
    """Run `plan(profiler, *arguments)`, which takes about `seconds`."""
    if seconds > stages.LONGEST_TASK:
        return plan(StagedProfiler(label, model, data), *arguments)
    return stages.one_task(label, seconds, _at_once, model, data, plan, *arguments)
