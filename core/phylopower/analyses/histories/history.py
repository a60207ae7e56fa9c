"""A fitted character's history, as a result gives it, and the files that go with it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phylopower.engine.costs import Cost, Load
from phylopower.engine.stages import TASK_SECONDS, Plan, Task, in_stages, one_task, spans, together
from phylopower.errors import InputError
from phylopower.io.limits import Limits
from phylopower.io.trees.newick import write_simmap
from phylopower.models.discrete.cells import is_single
from phylopower.models.discrete.chain import NONE
from phylopower.models.discrete.model import MkModel
from phylopower.models.families import models_for
from phylopower.models.family import Model
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.streams import stream
from phylopower.numerics.arrays import Floats, Ints
from phylopower.report.spreadsheet import columns_csv
from phylopower.report.tree_figure import TreeDrawing, draw_tree
from phylopower.schema import Schema
from phylopower.trees.clades import Clade, clades_at
from phylopower.trees.paint import count_changes
from phylopower.trees.tree import Painting

if TYPE_CHECKING:
    from phylopower.models.discrete.ancestral_states import Reconstruction

FEWEST_FOR_A_RANGE = 20  # maps
_NODE_SECONDS, _CELL_SECONDS = 2.5e-5, 4e-8  # for each node, and each cell of its matrix
_MAP_SECONDS, _SEGMENT_SECONDS = 2e-4, 2.5e-6
_NODE_BYTES, _STATE_BYTES, _SEGMENT_BYTES = 150, 40, 25


class NodeStates(Clade):
    probabilities: dict[str, float]
    """Of each state, given all the tips and the fitted rates."""


class Changes(Schema):
    before: str
    after: str
    number: Estimate
    """The exact expected number. With 20 maps or more, the ends hold the central 95% of them."""


class History(Schema):
    """At the fitted rates. Hidden classes are summed over."""

    nodes: list[NodeStates]
    """The root, then the other ancestors and any tip whose state was not known, in preorder."""
    changes: list[Changes] = []
    """Those that the model allows. Empty if the rates are too fast for changes to be counted."""
    total_changes: Estimate | None = None
    time: dict[str, float] = {}
    """The share of the tree's length that is expected to be in each state."""
    saturated: bool = False
    """A rate ran to the end of its search, which then sets the numbers of changes."""
    arbitrary_root: bool = False
    """The tree looks unrooted, so its "root" and the directions of changes mean nothing."""
    drawing: TreeDrawing
    """Each branch has the likeliest state of the node below it."""
    first_map: TreeDrawing | None = None
    files: list[str] = []
    """The names of its table of nodes, and of any maps."""


class Histories(NamedTuple):
    by_model: dict[str, History]
    files: dict[str, str]


def reconstruction(model: MkModel, values: Floats) -> "Reconstruction":
    from phylopower.models.discrete.ancestral_states import Reconstruction  # loads the kernels

    assert model.cells is not None
    return Reconstruction(model.chain, values, model.cells)


def too_fast(model: MkModel) -> InputError:
    return InputError(
        f"Under {model.spec.label} the character changes thousands of times on one branch, so a "
        "map of it would be pure noise. Leave out 'maps'.",
        "maps",
    )


def mapping_cost(model: MkModel, changes: float) -> Cost:
    """Of maps that each have about so many changes."""
    nodes = model.tree.n_nodes
    shared = 1e-3 + 2 * _CELL_SECONDS * nodes * model.chain.states**2
    return Cost(shared, _MAP_SECONDS + _SEGMENT_SECONDS * (nodes + changes))


def _summary_seconds(model: MkModel) -> float:
    return 3e-3 + model.tree.n_nodes * (_NODE_SECONDS + _CELL_SECONDS * model.chain.states**2)


def _size(model: MkModel, maps: int, changes: float) -> float:
    tree = model.tree
    text = _SEGMENT_BYTES * (tree.n_nodes + changes) + sum(map(len, tree.labels))
    return tree.n_nodes * (_NODE_BYTES + _STATE_BYTES * len(model.names)) + maps * text


def _check_size(size: float, maps: int, limits: Limits) -> None:
    if maps:
        limits.check_result(size, "Ask for fewer 'maps'.", "maps")


def histories_load(models: Sequence[Model], maps: int, limits: Limits) -> Load:
    """Refuses maps that cannot be drawn, or kept."""
    own = [model for model in models if isinstance(model, MkModel)]
    if maps and not own:
        raise InputError(
            f"'maps' are histories of a character, not of a measurement. {models_for(True)}", "maps"
        )
    _check_size(sum(_size(model, maps, 0) for model in own), maps, limits)
    return Load(sum(_summary_seconds(m) + mapping_cost(m, m.tree.n_tips / 4).of(maps) for m in own))


def histories(
    models: Sequence[Model],
    labels: Sequence[str],
    values: Sequence[Floats],
    maps: int,
    seed: int,
    limits: Limits,
) -> Plan[Histories]:
    """Of each model of a character, at its `values`."""
    own = [(index, model) for index, model in enumerate(models) if isinstance(model, MkModel)]
    summaries = yield from together(
        one_task("Reconstructing ancestors", _summary_seconds(model), _summary, model, values[i])
        for i, model in own
    )
    found, plans, size = Histories({}, {}), [], 0.0
    for (index, model), (history, table) in zip(own, summaries, strict=True):
        # A label may hold any character, so files go by the model's place and its plain name.
        suffix = f"_{index + 1}_{model.spec.model}" * (len(own) > 1)
        history.files = [f"ancestral_states{suffix}.csv", *[f"maps{suffix}.simmap"] * bool(maps)]
        found.by_model[labels[index]], found.files[history.files[0]] = history, table
        if maps:
            if history.total_changes is None:
                raise too_fast(model)
            size += _size(model, maps, history.total_changes.estimate)
            plans.append(_add_maps(history, model, values[index], maps, seed))
    _check_size(size, maps, limits)
    for history, text in zip(found.by_model.values(), (yield from together(plans)), strict=False):
        found.files[history.files[1]] = text
    return found


def _summary(model: MkModel, values: Floats) -> tuple[History, str]:
    """With its nodes as a CSV table."""
    past, tree, names = reconstruction(model, values), model.tree, model.names
    marginals, is_open = past.marginals(), ~tree.is_tip
    assert model.cells is not None
    is_open[tree.tips] = ~is_single(model.cells)
    clades, chances = clades_at(tree, np.flatnonzero(is_open)), marginals[is_open]
    likeliest = Painting.of_branches(names, marginals.round(9).argmax(axis=1))
    history = History(
        nodes=[
            NodeStates(**vars(clade), probabilities=dict(zip(names, row, strict=True)))
            for clade, row in zip(clades, chances.tolist(), strict=True)
        ],
        saturated=bool(model.saturated(values)),
        arbitrary_root=tree.looks_unrooted,
        drawing=draw_tree(replace(tree, painting=likeliest), probabilities=marginals),
    )
    if not past.is_too_fast:
        changes, time = past.expectations()
        history.changes = [
            Changes(before=names[i], after=names[j], number=Estimate(estimate=changes[i, j]))
            for i, j in np.argwhere(model.pattern.rates != NONE).tolist()
        ]
        history.total_changes = Estimate(estimate=changes.sum())
        history.time = dict(zip(names, time.tolist(), strict=True))
    return history, _table(clades, names, chances)


def _table(clades: Sequence[Clade], names: Sequence[str], chances: Floats) -> str:
    columns = {
        "node": [clade.node or "" for clade in clades],
        "first_tip": [clade.spanned_by[0] for clade in clades],
        "last_tip": [clade.spanned_by[-1] for clade in clades],
        "tips": [clade.tips for clade in clades],
        "age": [clade.age for clade in clades],
        **{f"p[{name}]": each for name, each in zip(names, chances.T.tolist(), strict=True)},
    }
    return "".join(columns_csv({key: np.array(each, object) for key, each in columns.items()}))


def _add_maps(history: History, model: MkModel, values: Floats, maps: int, seed: int) -> Plan[str]:
    """Gives the maps as SIMMAP trees, one to a line."""
    assert history.total_changes is not None
    cost = mapping_cost(model, history.total_changes.estimate or 0)
    parts = spans(maps, cost.count(TASK_SECONDS))
    tasks = (Task(_maps, (model, values, seed, span), cost.of(len(span))) for span in parts)
    texts, counted, drawings = zip(*(yield from in_stages("Drawing maps", tasks)), strict=True)
    history.first_map, counts = drawings[0], np.concatenate(counted)
    if maps >= FEWEST_FOR_A_RANGE:
        numbers = [*(each.number for each in history.changes), history.total_changes]
        columns = np.column_stack([counts, counts.sum(axis=1)])
        lows = np.quantile(columns, 0.025, axis=0, method="lower").astype(float)
        highs = np.quantile(columns, 0.975, axis=0, method="higher").astype(float)
        for number, low, high in zip(numbers, lows.tolist(), highs.tolist(), strict=True):
            number.low, number.high = low, high
    return "".join(texts)


def _maps(
    model: MkModel, values: Floats, seed: int, span: range
) -> tuple[str, Ints, TreeDrawing | None]:
    """Their text, the number of each allowed change in each, and a drawing of the first of all."""
    from phylopower.models.discrete.stochastic_maps import Mapper  # which loads the kernels

    mapper = Mapper(reconstruction(model, values), model.names)
    lines, counts, drawing = [], [], None
    for number in span:
        tree = replace(model.tree, painting=mapper.draw(stream(seed, "map", number)))
        lines.append(write_simmap(tree) + "\n")
        counts.append(count_changes(tree.regimes)[model.pattern.rates != NONE])
        drawing = drawing if number else draw_tree(tree)
    return "".join(lines), np.array(counts), drawing
