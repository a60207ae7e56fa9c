"""Refusing a character's model that the tree and the data cannot determine, or could not give."""

import numpy as np

from phylopower.errors import DataError, InputError, listing
from phylopower.models.discrete.chain import MOST_CHAIN_STATES, NONE
from phylopower.models.discrete.model import MkModel
from phylopower.trees.tree import ROOTING_REMEDY

_MOST_NUMBERS = 4e6  # states of all the tips together, for which a fit takes about 2 GB


def check_model(model: MkModel, has_data: bool) -> None:
    spec, tree, label = model.spec, model.tree, model.spec.label
    if spec.origins is not None:
        raise InputError("'origins' is an option of a simulated column only.", "origins")
    if (states := len(model.names) * spec.rate_classes) > MOST_CHAIN_STATES:
        raise InputError(
            f"{len(model.names)} states in {spec.rate_classes} classes make {states}, and the "
            f"limit is {MOST_CHAIN_STATES}. Use fewer 'rate_classes'.",
            "rate_classes",
        )
    if states * tree.n_tips > _MOST_NUMBERS:
        raise InputError(
            f"With {states} states, counting hidden ones, a tree can have at most "
            f"{_MOST_NUMBERS // states:,.0f} tips. This one has {tree.n_tips:,}."
        )
    if len(model.free) > model.observations:
        raise InputError(
            f"{label} has {len(model.free)} parameters, but there are only {model.observations} "
            "tips with data: more parameters than tips cannot be estimated. Use a model with "
            "fewer rates, such as ER, or join similar states."
        )
    if spec.signal and not np.any(tree.length[~tree.is_tip] > 0):
        raise InputError(
            "On a star tree no species are closer than others, so λ has no meaning.", "signal"
        )
    if tree.looks_unrooted and _depends_on_root(model):
        raise DataError(
            f"The tree looks unrooted, and the fit of {label} depends on where its root is. "
            f"{ROOTING_REMEDY}",
            "outgroup",
        )
    _check_reachable(model)
    if has_data and not spec.signal:
        _check_coincident_tips(model)


def _depends_on_root(model: MkModel) -> bool:
    """It does not if the chain starts at equilibrium, and looks the same backwards in time."""
    chain = model.chain
    if model.spec.signal or chain.root == "weighted":
        return True
    rates = np.sqrt(np.pi + np.arange(chain.size))  # any that are not in simple ratios
    flows = chain.root_chances(rates)[:, None] * chain.matrix(rates)
    return not np.allclose(flows, flows.T)


def _check_reachable(model: MkModel) -> None:
    """Some state at the root must lead to all those that a replicate has to show."""
    chain, k = model.chain, len(model.names)
    is_open = np.array([each.fixed != 0 for each in model.parameters] + [False])[chain.rates]
    leads = is_open | np.eye(chain.states, dtype=bool)
    for _ in range(chain.states.bit_length()):
        leads = leads @ leads
    shown = np.bitwise_or.reduce(np.where(leads, 1 << chain.seen_as, 0), axis=1)
    wanted = sum(model.recording.required)
    is_source = (shown & wanted) == wanted
    if not is_source.any():
        names = [name for state, name in enumerate(model.names) if wanted >> state & 1]
        raise InputError(
            f"Under {model.spec.label} no ancestor could give rise to all of {listing(names, k)}. "
            "Allow more changes.",
            "matrix" if model.spec.matrix else "fixed",
        )
    recurs = (leads <= leads.T).all(axis=1)
    if chain.root == "equilibrium" and not (is_source & recurs).any():
        raise InputError(
            f"Under {model.spec.label} some states die out in the long run, so a root at "
            "equilibrium could not give rise to them. Set 'root' to 'flat' or 'weighted'.",
            "root",
        )


def _check_coincident_tips(model: MkModel) -> None:
    """Tips that no length of branch separates must be able to share a state."""
    tree = model.tree
    if model.cells is None or not np.any(tree.length[1:] == 0):
        return
    point = np.arange(tree.n_nodes)
    for node in 1 + np.flatnonzero(tree.length[1:] == 0):
        point[node] = point[tree.parent[node]]
    shared, points = np.full(tree.n_nodes, NONE), point[tree.tips]
    np.bitwise_and.at(shared, points, model.cells)
    for at in np.flatnonzero(shared == 0)[:1]:
        names = [tree.tip_names[tip] for tip in np.flatnonzero(points == at)]
        raise DataError(
            f"The tips {listing(names)} are joined by branches of length 0, but their states "
            "differ, which leaves no time for a change. Give those branches a length, or leave "
            "a tip out with 'drop_tips'.",
            "drop_tips",
        )
