"""Estimates of CPU time, from which tasks are sized and work is queued.

The constants are fitted to the times of `benchmarks/trait_costs.py`. They change no result.
"""

from phylopower.engine.costs import Cost
from phylopower.engine.stages import TASK_SECONDS
from phylopower.models.continuous.model import GaussianModel

# Seconds for each tip:
_NODE = 2.7e-8  # to prune at sixteen parameter values
_REPLAY = 1e-8  # to fit one parameter to a data set, with the pruning shared
_SIMULATION = 4e-9

_SET_UP = 4e-4
_CLIMBING_SET_UP = 2e-3
_PEAK = 4e-7  # seconds to find one data set's maximum among its likelihoods
_OVERHEAD_TIPS = 10  # what a pass costs besides its tips
SMALLEST_BATCH = 128  # with fewer replicates, the shared passes would cost more than their own
_STREAM_VALUES = 2**17  # numbers drawn from one stream
_STREAM_STEP = 16  # part of what a seed means, so it cannot change


def stream_size(tips: int) -> int:
    """Replicates that are drawn from one random stream."""
    return _STREAM_STEP * min(max(_STREAM_VALUES // (_STREAM_STEP * tips), 1), 32)


def span_size(tips: int, cost: Cost) -> int:
    """Replicates to a task: whole streams, unless one would take too long."""
    count = max(cost.count(TASK_SECONDS), min(SMALLEST_BATCH, cost.count(2 * TASK_SECONDS)))
    return count - count % stream_size(tips) or count


def simulation_cost(tips: int) -> Cost:
    return Cost(_STREAM_STEP * _SIMULATION * tips, _SIMULATION * tips)


def _pruning(model: GaussianModel, size: int) -> float:
    rates, means = len(model.having("rate")), len(model.having("mean"))
    fading = 2.2 if "alpha" in model.spec.varying else 1.0
    return _NODE * size * fading * (0.7 + rates / 25 + 0.3 * means + means**2 / 35)


def _climbs_alone(model: GaussianModel, searched: int) -> bool:
    """Whether each data set has its own search, where others share panels."""
    if searched == 2 and (model.has_known_errors or not model.having("shape", "error")):
        return True
    return searched > 2 or (searched > 0 and "alpha" in model.spec.varying)


def fit_cost(model: GaussianModel, held: tuple[int, ...] = (), tips: int = 0) -> Cost:
    """Data sets that are fitted together share the passes over grids and panels."""
    size, means = (tips or model.tree.n_tips) + _OVERHEAD_TIPS, len(model.having("mean"))
    searched = max(model.searched - (bool(held) and held[0] in model.structural), 0)
    pruning = _pruning(model, size)
    if _climbs_alone(model, searched):
        has_shape, crowding = bool(model.having("shape")), searched / size
        # Few tips for each parameter leave a flat likelihood, which gets more climbs.
        climbs = (8 if has_shape else 4) + 150 * crowding + searched**3 * crowding**2 / 36
        shared = _CLIMBING_SET_UP + (180 if has_shape else 60) * pruning
        return Cost(shared, climbs * pruning * max(len(held), 1))
    one = _REPLAY * size * (0.8 + 0.2 * means + means**2 / 400) + _PEAK
    one *= 1 + len(held[1:]) / 5
    if searched == 2:
        return Cost(2 * _SET_UP + 200 * pruning, 20 * one)
    return Cost(_SET_UP + 16 * pruning, one) if searched else Cost(_SET_UP + 3 * pruning, one / 10)


def profile_cost(model: GaussianModel, index: int) -> Cost:
    cost = fit_cost(model, (index,))
    if index not in model.structural:
        return cost
    # Each value has starting points or a grid of its own. With no search, sixteen share a pass.
    if _climbs_alone(model, model.searched - 1):
        scan = 32 * _pruning(model, model.tree.n_tips + _OVERHEAD_TIPS)
        return Cost(_CLIMBING_SET_UP, cost.each + scan)
    work = cost.of(1) - _SET_UP
    return Cost(_SET_UP, work + _SET_UP / 2 if model.searched > 1 else work / 32)
