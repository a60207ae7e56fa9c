"""Whether each replicate's own intervals hold the truth.

A value lies in a calibrated interval when its test does not reject it, so the ends need not be
found. Replicates share the simulations behind their cutoffs wherever their points coincide.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from phylopower.arrays import Bools, Floats, Ints
from phylopower.stages import Plan, Stage, Task, chunks
from phylopower.traits import calibration
from phylopower.traits.calibration import Point, Survey
from phylopower.traits.intervals import percentiles
from phylopower.traits.model import Model
from phylopower.traits.replicates import (
    Experiment,
    Refit,
    fit_seconds,
    refit_with,
    simulated,
    spans,
)

if TYPE_CHECKING:
    from phylopower.traits.fitter import Fitter

Method = Literal["calibrated", "percentile"]

_BOOTSTRAP = 199
_USUAL_REPLICATES = 2000
_SCAN_FITS = 12  # what a scan of one parameter costs, in fits
_SET_UP_SECONDS = 2e-4


class Trial(NamedTuple):
    """One replicate."""

    estimates: Point
    deviance: Floats  # of each parameter's true value
    held: Floats  # (parameters, parameters): the fit with each at its true value
    survey: Survey | None


def is_cheap(model: Model, method: Method) -> bool:
    return method == "calibrated" and calibration.is_pivotal(model) and len(model.structural) < 2


def trials_of(fitter: "Fitter", y: Floats, rows: Ints, true: Floats, method: Method) -> list[Trial]:
    """Leaves out a replicate whose fit fails."""
    fits = fitter.fit(y, rows)
    kept = ~np.isnan(fits.log_likelihood)
    rows, fits = rows[kept], fits.of(kept)
    deviance, best = np.zeros(fits.values.shape), np.zeros((*fits.values.shape, len(true)))
    surveys: list[Survey] | list[None] = [None] * len(rows)
    if method == "calibrated" and len(rows):
        surveys = calibration.survey(fitter, y, rows, fits)
        for group in map(np.array, fitter.model.profiled_together(fitter.model.free)):
            held = fitter.profile(group, true[group], y, rows)
            deviance[:, group] = 2 * (fits.log_likelihood - held.log_likelihood).T
            best[:, group] = held.values.swapaxes(0, 1)
    return [
        Trial(Point(tuple(fits.values[i].tolist())), deviance[i], best[i], surveys[i])
        for i in range(len(rows))
    ]


def _simulated_trials(design: Experiment, method: Method, span: range, model: Model) -> list[Trial]:
    fitter = model.fitter()
    batches = simulated(fitter, design.values, design.seed, design.key, span)
    return [each for batch in batches for each in trials_of(fitter, *batch, design.values, method)]


def _summaries(
    points: Sequence[tuple[Point, int]],
    method: Method,
    size: int,
    seed: int,
    model: Model,
) -> list[tuple[Floats, int]]:
    """Each point's cutoffs or its percentile interval, and how many of its replicates failed."""
    fitters, summaries = {0: model.fitter()}, []
    for point, number in points:
        design = calibration.calibrate(model, point, size, seed, ("coverage", number))
        if method == "percentile":
            design = design._replace(refits=(Refit(0),), estimates=True)
        draws = refit_with(fitters, design, range(size))
        failed = np.isnan(draws.log_likelihood).any(axis=1)
        if method == "percentile":
            summary = percentiles(draws.values if failed.all() else draws.values[~failed])
        else:
            summary = calibration.cutoffs_from(model, point, draws)
        summaries.append((summary, int(failed.sum())))
    return summaries


def _size(model: Model, method: Method, replicates: int, first: Trial | None = None) -> int:
    if is_cheap(model, method):  # all replicates share these cutoffs, and so their error
        return min(max(2 * replicates, 1000), 20_000)
    if first is not None and first.survey is not None:
        return calibration.calibration_size(model, first.survey.points, _USUAL_REPLICATES)
    return _BOOTSTRAP


def _point_seconds(model: Model, method: Method, size: int) -> float:
    fits = 1 if method == "percentile" else 1 + len(model.profiled_together(model.free))
    return fits * (_SET_UP_SECONDS + size * fit_seconds(model))


def seconds(model: Model, method: Method, count: int, replicates: int) -> float:
    points = count if method == "percentile" else 6 * count
    if method == "calibrated" and calibration.is_pivotal(model):
        points = min(points, 20 ** len(model.structural))
    scans = count * _SCAN_FITS * (1 + len(model.structural)) * fit_seconds(model)
    return scans + points * _point_seconds(model, method, _size(model, method, replicates))


def intervals_hold(design: Experiment, method: Method, replicates: int) -> Plan[tuple[Bools, int]]:
    """For the experiment's replicates, shape (replicates, parameters); and the inner failures."""
    (model,), true = design.models, design.values
    if design.replicates == 0:
        return np.zeros((0, len(true)), dtype=bool), 0
    each = _SCAN_FITS * (1 + len(model.structural)) * fit_seconds(model)
    bare = design._replace(models=(), replicates=0)
    batches = yield Stage(
        "Profiling each replicate",
        [
            Task(_simulated_trials, (bare, method, span, model), each * len(span))
            for span in spans(model, design.replicates, each)
        ],
    )
    trials = [trial for batch in batches for trial in batch]
    return (yield from trials_hold(model, true, trials, method, replicates, design.seed))


def trials_hold(
    model: Model, true: Floats, trials: list[Trial], method: Method, replicates: int, seed: int
) -> Plan[tuple[Bools, int]]:
    # Each point draws from the stream of the first trial that needs it, or all from one.
    streams: dict[Point, int] = {}
    for number, trial in enumerate(trials):
        for point in trial.survey.points if trial.survey else [trial.estimates]:
            streams.setdefault(point, 0 if is_cheap(model, method) else number)
    points, size = list(streams.items()), _size(model, method, replicates, *trials[:1])
    each = _point_seconds(model, method, size)
    batches = yield Stage(
        "Simulating for the intervals",
        [
            Task(
                _summaries,
                (points[span.start : span.stop], method, size, seed, model),
                each * len(span),
            )
            for span in chunks(len(points), each)
        ],
    )
    summaries = [summary for batch in batches for summary in batch]
    table = {point: summary for point, (summary, _) in zip(streams, summaries, strict=True)}
    return _hits(model, true, trials, table), sum(failed for _, failed in summaries)


def _hits(model: Model, true: Floats, trials: list[Trial], table: calibration.Cutoffs) -> Bools:
    hits = np.zeros((len(trials), len(true)), dtype=bool)
    for row, trial in enumerate(trials):
        if trial.survey is None:
            low, high = table[trial.estimates]
            hits[row] = (low <= true) & (true <= high)
            continue
        for index, line in calibration.cutoff_lines(model, trial.survey, table).items():
            hits[row, index] = trial.deviance[index] <= line.at(model, trial.held[index])
    return hits
