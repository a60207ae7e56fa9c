"""A model's fit to the user's own data."""

from typing import NamedTuple

import numpy as np

from phylopower.arrays import Bools, Floats
from phylopower.errors import InputError
from phylopower.stages import Task
from phylopower.traits.calibration import Survey, survey
from phylopower.traits.identifiability import check_fit
from phylopower.traits.model import Model
from phylopower.traits.replicates import fit_seconds

_PASSES = 400  # one fit alone pays for all the passes that a batch would share


class Held(NamedTuple):
    """One parameter at one value, in standard units."""

    parameter: int
    value: float


class Observed(NamedTuple):
    """In standard units."""

    log_likelihood: float
    values: Floats
    on_bound: Bools
    survey: Survey | None
    at_effect: Floats | None  # the best values with one parameter held at a stated effect


def observe(model: Model, y: Floats, scan: bool, effect: Held | None) -> Observed:
    fitter, row = model.fitter(), np.arange(1)
    tiled = fitter.tile(y[None])
    fits = fitter.fit(tiled, row)
    if np.isnan(fits.log_likelihood[0]):
        raise InputError(
            f"{model.spec.label} has no finite likelihood on these data. "
            "Check its 'fixed' values and 'bounds'."
        )
    check_fit(model, fits.values[0])
    at_effect = None
    if effect is not None:
        at_effect = fitter.profile(effect.parameter, np.array([effect.value]), tiled, row).values[
            0, 0
        ]
    surveyed = survey(fitter, tiled, row, fits)[0] if scan else None
    return Observed(
        float(fits.log_likelihood[0]), fits.values[0], fits.on_bound[0], surveyed, at_effect
    )


def observation(model: Model, y: Floats, scan: bool = False, effect: Held | None = None) -> Task:
    return Task(observe, (model, y, scan, effect), observation_seconds(model))


def observation_seconds(model: Model) -> float:
    return 1e-3 + _PASSES * fit_seconds(model)
