"""Experiments: simulate under one model, and refit models to every replicate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from phylopower.arrays import Bools, Floats, Ints
from phylopower.montecarlo.streams import Key, stream
from phylopower.report.document import Block
from phylopower.stages import Plan, Stage, Task, chunks
from phylopower.traits.model import Model

if TYPE_CHECKING:
    from phylopower.traits.fitter import Fitter

_TILE = 16  # the kernels' lanes
_BLOCK_VALUES = 2**17  # numbers drawn from one stream
_BATCH_VALUES = 2**20  # numbers fitted at once
_SMALLEST_BATCH = 128  # with fewer replicates, the shared passes would cost more than their own


class Refit(NamedTuple):
    model: int  # an index into the experiment's models
    # Parameters of the source model to hold, each in turn, at its true value: one, or its means.
    held: tuple[int, ...] = ()


class Experiment(NamedTuple):
    models: Sequence[Model]
    source: int
    values: Floats
    refits: tuple[Refit, ...]
    replicates: int
    seed: int
    key: Key
    estimates: bool = False  # keep the source model's, which must be among the refits


class Draws(NamedTuple):
    """A row for each replicate, in standard units."""

    log_likelihood: Floats  # (replicates, fits); NaN where a fit failed
    values: Floats  # (replicates, parameters), or with no columns
    on_bound: Bools

    @property
    def failed(self) -> int:
        """How many replicates have a fit that failed."""
        return int(np.isnan(self.log_likelihood).any(axis=1).sum())


def fit_seconds(model: Model, tips: int | None = None) -> float:
    """Roughly the CPU time of one replicate's fit, on the model's tree or one of that size."""
    tips, searched = tips or model.tree.n_tips, model.searched
    further_means = len(model.having("mean")) - 1
    per_pass = 2e-9 * tips * (1 + 0.3 * further_means + 0.006 * further_means**2)
    if searched < 2:
        return 3e-7 + (1 + 3 * searched) * (per_pass + 1e-7)
    return 1e-5 + 2e-7 * tips * searched**1.5 * (1 + (searched / 14) ** 3)


def replicate_seconds(models: Sequence[Model], tips: int | None = None) -> float:
    """To simulate one data set, and fit each of these models to it."""
    tips = tips or models[0].tree.n_tips
    return 7e-9 * tips + sum(fit_seconds(model, tips) for model in models)


def block_size(model: Model) -> int:
    """Replicates to a random stream. It depends on the number of tips alone."""
    return _TILE * min(max(_BLOCK_VALUES // (_TILE * model.tree.n_tips), 1), 32)


def simulated(
    fitter: "Fitter", values: Floats, seed: int, key: Key, span: range
) -> Iterator[tuple[Floats, Ints]]:
    """Batches of data, with their rows, for a span that starts on a block. They share memory."""
    tips, block = fitter.model.tree.n_tips, block_size(fitter.model)
    batch = block * (max(_BATCH_VALUES // tips, _SMALLEST_BATCH, block) // block)
    y = fitter.empty(min(batch, len(span)))
    for start in span[::batch]:
        count = min(batch, span.stop - start)
        rngs = [stream(seed, *key, first // block) for first in range(start, start + count, block)]
        fitter.simulate(values, rngs, block, y[: -(-count // _TILE)])
        yield y, np.arange(count)


def spans(model: Model, replicates: int, seconds_each: float) -> list[range]:
    """Replicates in tasks of whole blocks."""
    block = block_size(model)
    block *= max(1, min(_SMALLEST_BATCH, int(2 / seconds_each)) // block)
    return [
        range(part.start * block, min(part.stop * block, replicates))
        for part in chunks(-(-replicates // block), block * seconds_each)
    ]


def refit_span(design: Experiment, span: range, *models: Model) -> Draws:
    used = {design.source, *(refit.model for refit in design.refits)}
    return refit_with({index: models[index].fitter() for index in used}, design, span)


def refit_with(fitters: Mapping[int, "Fitter"], design: Experiment, span: range) -> Draws:
    batches = []
    for y, rows in simulated(fitters[design.source], design.values, design.seed, design.key, span):
        columns, values, on_bound = [], np.empty((len(rows), 0)), np.empty((len(rows), 0), bool)
        for index, held in design.refits:
            if held:
                fits = fitters[index].profile(np.array(held), design.values[list(held)], y, rows)
            else:
                fits = fitters[index].fit(y, rows)
            columns.append(fits.log_likelihood.T)
            if design.estimates and index == design.source and not held:
                values, on_bound = fits.values, fits.on_bound
        batches.append(Draws(np.column_stack(columns), values, on_bound))
    return _joined(batches)


def _joined(parts: Sequence[Draws]) -> Draws:
    return parts[0] if len(parts) == 1 else Draws(*map(np.concatenate, zip(*parts, strict=True)))


def _tasks(experiment: Experiment) -> list[Task]:
    models = experiment.models
    each = replicate_seconds([models[refit.model] for refit in experiment.refits])
    each += sum(len(held[1:]) / 7 * fit_seconds(models[i]) for i, held in experiment.refits)
    # The models go as arguments of their own, and the count stays out, so that tasks are reused.
    design = experiment._replace(models=(), replicates=0)
    return [
        Task(refit_span, (design, span, *models), each * len(span))
        for span in spans(models[0], experiment.replicates, each)
    ]


def run_experiments(
    label: str,
    experiments: Sequence[Experiment],
    preview: Callable[[list[Draws | None]], list[Block]] | None = None,
) -> Plan[list[Draws]]:
    """One stage, in which all the experiments advance together."""
    queues = [[(i, task) for task in _tasks(each)] for i, each in enumerate(experiments)]
    queue = [item for turn in zip_longest(*queues) for item in turn if item is not None]

    def collect(outputs: Sequence[Any]) -> list[Any]:
        parts: list[list[Draws]] = [[] for _ in experiments]
        for (index, _), output in zip(queue, outputs, strict=True):
            if output is not None:
                parts[index].append(output)
        return [_joined(done) if done else None for done in parts]

    view = None if preview is None else lambda outputs: preview(collect(outputs))
    return collect((yield Stage(label, [task for _, task in queue], view)))
