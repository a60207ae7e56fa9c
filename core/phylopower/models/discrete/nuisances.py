"""The challenges to a test of a character's models: what else could have made the null fail."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from phylopower.engine.stages import Plan, one_task
from phylopower.models.discrete.cells import is_single, tips_in_clades, unknown
from phylopower.models.discrete.model import MkModel, Nuisance
from phylopower.models.discrete.spec import SIGNAL
from phylopower.models.family import Variant, Variants
from phylopower.montecarlo.challenges import IS_THE_HYPOTHESIS, LABEL, ChallengeName
from phylopower.numerics.arrays import Floats, Ints
from phylopower.trees.clades import clade_at

_PACES = 3.0 ** np.arange(-3, 4)  # tried inside a clade and outside it
_FEWEST_TIPS = 3  # with data, inside the clade and outside it
_MOST_STATES = 6  # of a chain that is given a hidden class, which doubles them
_UNEVEN: tuple[ChallengeName, ...] = ("clade_rate", "hidden_rates")


def _skipped(null: MkModel, alternative: MkModel) -> dict[ChallengeName, str]:
    """Clades that differ in pace are hidden rates. On a star they would also be a signal."""
    has_no_signal = null.spec.fixed.get(SIGNAL.name) == 0
    if has_no_signal or alternative.spec.rate_classes > null.spec.rate_classes:
        return dict.fromkeys(_UNEVEN, IS_THE_HYPOTHESIS)
    if null.spec.rate_classes == 1 and len(null.names) > _MOST_STATES:
        return {"hidden_rates": f"it takes too long with more than {_MOST_STATES} states"}
    return {}


def _uneven(models: Sequence[MkModel], clade: int) -> dict[ChallengeName, list[MkModel]]:
    added: dict[ChallengeName, Nuisance] = {"clade_rate": Nuisance(clade=clade)}
    if models[0].spec.rate_classes == 1:
        added["hidden_rates"] = Nuisance(hidden=True)
    return {
        name: [replace(model, nuisance=nuisance) for model in models]
        for name, nuisance in added.items()
        if name not in _skipped(*models)
    }


def usual_variants(null: MkModel, alternative: MkModel) -> list[Sequence[Any]]:
    return [[null, alternative], *_uneven([null, alternative], 1).values()]


def variants(null: MkModel, alternative: MkModel, y: Floats, may_log: bool) -> Plan[Variants]:
    cells = y.astype(np.int64)
    models = [replace(model, cells=cells) for model in (null, alternative)]
    tip, gains = yield from one_task(LABEL, _seconds(null), _suspects, models[0], cells)
    # The best of many clades gains about the log of their number by chance. One that gains no more
    # may only mimic the effect, so the clade is then chosen under the alternative.
    stands_out = gains.max() > np.log(null.tree.n_tips) + 1
    if not stands_out and alternative is not null:
        _, gains = yield from one_task(LABEL, _seconds(alternative), _suspects, models[1], cells)
    node = int(gains.round(9).argmax())
    tree, skipped, found = null.tree, _skipped(null, alternative), []
    for name, pair in _uneven(models, node or 1).items():
        if name != "clade_rate":
            found.append(Variant(name, pair, y))
        elif node:
            found.append(Variant(name, pair, y, clade=clade_at(tree, node)))
        else:
            skipped[name] = (
                f"no clade has {_FEWEST_TIPS} species with data inside it and outside it"
            )
    without = np.where(np.arange(len(y)) == tip, unknown(len(null.names)), cells)
    pair = [replace(model, cells=without) for model in models]
    outlier = Variant("outlier", pair, without.astype(float), left_out=tree.tip_names[tip])
    return Variants([outlier, *found], skipped)


def _seconds(model: MkModel) -> float:
    passes = 2 * len(_PACES) * model.simulation_cost(model.tree.n_tips).shared
    return model.fit_cost().of(1) + model.careful_seconds() + passes


def _suspects(model: MkModel, cells: Ints) -> tuple[int, Floats]:
    """The tip that all the others predict worst, and what each node's clade gains from a pace of
    its own. That is minus infinity for a clade that is too small or too large.
    """
    from phylopower.models.discrete.messages import messages  # which loads the kernels

    fitter, chain, tree = model.fitter(), model.chain, model.tree
    values = fitter.fit(fitter.block(cells[None].astype(float))).values[0]
    passes = [messages(chain, np.where(chain.uses, pace, 1) * values, cells) for pace in _PACES]
    fitted, has_data = passes[len(_PACES) // 2], cells != unknown(len(model.names))
    predicted = (fitted.above[tree.tips] * chain.allowed(cells)).sum(axis=1)
    tip = int(np.where(is_single(cells), predicted, np.inf).round(12).argmin())

    best = np.full(tree.n_nodes, -np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        for outer in passes:
            rest = outer.log_likelihood() - outer.clades_given(outer)
            for inner in passes:
                best = np.fmax(best, rest + inner.clades_given(outer))
    inside = tips_in_clades(tree, has_data)
    is_large = np.minimum(inside, inside[0] - inside) >= _FEWEST_TIPS
    return tip, np.where(is_large, best - fitted.log_likelihood(), -np.inf)
