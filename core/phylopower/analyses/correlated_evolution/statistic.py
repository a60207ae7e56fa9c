"""δ, twice the gain in log-likelihood from one of Pagel's models to a larger one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phylopower.engine.costs import Cost
from phylopower.engine.stages import Plan, one_task
from phylopower.errors import InputError
from phylopower.fitting.observed import Observed
from phylopower.fitting.refits import Simulated, Simulation
from phylopower.models.discrete.pagel import PagelModel
from phylopower.montecarlo.challenges import Retest
from phylopower.montecarlo.experiments import Statistic
from phylopower.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Delta(Statistic):
    """From the null to the dependent model, which contains it."""

    null: PagelModel

    @property
    def columns(self) -> int:
        return 1

    def of(self, block: Simulated) -> Plan[Floats]:
        yield from ()
        return self.of_cells(self.null.data_sets(block.block).astype(np.int64))[:, None]

    def of_cells(self, cells: Ints) -> Floats:
        models = self.null, self.null.depending()
        null, dependent = (model.maxima(cells).log_likelihood for model in models)
        return np.asarray(2 * np.maximum(dependent - null, 0))

    def cost(self, scenario: Any = None) -> Cost:
        return self.null.maxima_cost().plus(self.null.depending().maxima_cost())


def fit_seconds(model: PagelModel, careful: bool = True) -> float:
    return model.maxima_cost(careful).of(1)


def fit(model: PagelModel, careful: bool = True) -> Plan[Observed]:
    """To the data. A fit that only sizes a nuisance need not be `careful`."""
    return one_task("Fitting the models", fit_seconds(model, careful), _fit, model, careful)


def _fit(model: PagelModel, careful: bool) -> Observed:
    height, values, on_bound = (each[0] for each in model.maxima(model.data[None], careful))
    if np.isnan(height):
        raise InputError(
            "The search for the rates of change did not converge on these data. Check the tree "
            "for species that differ across very short branches.",
            "characters",
        )
    return Observed(float(height), values, on_bound, None, None)


def no_worse(model: PagelModel, own: Observed, nested: PagelModel, other: Observed) -> Observed:
    """A model's fit, or else that of a model nested in it, if the search stopped lower."""
    if own.log_likelihood >= other.log_likelihood:
        return own
    source = model.shared_with(nested)
    return other._replace(values=other.values[source], on_bound=other.on_bound[source])


def delta(null: Observed, dependent: Observed) -> float:
    return 2 * max(dependent.log_likelihood - null.log_likelihood, 0.0)


def retest(null: PagelModel, fitted: Observed, dependent: Observed) -> Retest:
    return Retest(delta(fitted, dependent), Simulation([null], 0, fitted.values), Delta(null))
