"""A model's fit to the user's own data."""

from functools import partial
from typing import NamedTuple

import numpy as np

from phylopower.engine.costs import Load
from phylopower.engine.stages import Plan
from phylopower.errors import InputError
from phylopower.fitting.cutoffs import Survey, survey, survey_load, usual_survey
from phylopower.fitting.profiles import Profiler, given, holding, profiling
from phylopower.models.family import Model
from phylopower.models.parameters import Sizes
from phylopower.numerics.arrays import Bools, Floats


class Observed(NamedTuple):
    """In standard units."""

    log_likelihood: float
    values: Floats
    on_bound: Bools
    survey: Survey | None
    at_effect: Floats | None  # the best values, given a stated effect


def _observe(profiler: Profiler, y: Floats, scan: bool, effect: Sizes | None) -> Plan[Observed]:
    model = profiler.model
    fits, axes = yield from profiler.fit()
    if np.isnan(fits.log_likelihood[0]):
        raise InputError(
            f"{model.spec.label} has no finite likelihood on these data. "
            "Check its 'fixed' values and 'bounds'."
        )
    model.check_fit(fits.values[0])
    at_effect = (yield from _at_effect(profiler, y, fits.values[0], effect)) if effect else None
    surveyed = (yield from survey(profiler, fits, axes))[0] if scan else None
    return Observed(
        float(fits.log_likelihood[0]), fits.values[0], fits.on_bound[0], surveyed, at_effect
    )


def _at_effect(profiler: Profiler, y: Floats, fitted: Floats, effect: Sizes) -> Plan[Floats]:
    """What the effect leaves open is fitted, given the parameters and the shapes that it sets."""
    model, values = profiler.model, fitted.copy()
    held = [index for index, each in enumerate(model.parameters) if each.name in effect]
    for index in held:
        values[index] = model.parameters[index].checked(effect[model.parameters[index].name], "")
    sizes = {each.name: effect[each.name] for each in model.measures if each.name in effect}
    values = model.at_sizes(values, sizes, held)
    held += [i for i in model.having("shape") if i not in held and values[i] != fitted[i]]
    if len(held) > 1:
        values = (yield from observation(model.with_fixed({i: values[i] for i in held}), y)).values
    elif held:
        (profile,) = yield from profiler.profiles([holding(held[0], [values[held[0]]])])
        values = profile.values[0, 0]
    return model.at_sizes(values, sizes, model.having("shape")) if held else values


def observation(
    model: Model, y: Floats, scan: bool = False, effect: Sizes | None = None
) -> Plan[Observed]:
    seconds = observation_load(model, scan, effect).seconds
    return profiling(
        "Fitting the models", seconds, model, partial(given, y), _observe, y, scan, effect
    )


def observation_load(model: Model, scan: bool = False, effect: Sizes | None = None) -> Load:
    held = [i for i, each in enumerate(model.parameters) if each.name in (effect or ())]
    again = model.profile_cost(held[0]) if len(held) == 1 else model.fit_cost()
    seconds = model.fit_cost().of(1) + model.careful_seconds() + again.of(1) * bool(effect)
    return Load(seconds).plus(survey_load(model).times(scan))


def usual_observation(model: Model) -> Observed:
    """A stand-in, from which to estimate the work that follows a fit."""
    values = np.ones(len(model.parameters))
    return Observed(0.0, values, values < 0, usual_survey(model), values)
