"""One column of a table as categories: a binary trait, a factor's levels, or nodes' regimes."""

from dataclasses import dataclass

import numpy as np

from phylopower.errors import InputError, listing
from phylopower.io.account import Note, Use, note
from phylopower.io.columns.contents import Columns
from phylopower.io.columns.notes import code_notes, uncertain_notes
from phylopower.io.columns.traits import Trait, tip_rows, tips_without_value
from phylopower.io.names.lookup import nodes_by_key
from phylopower.io.names.spelling import fold
from phylopower.numerics.arrays import Ints
from phylopower.trees.tree import Tree

# Words for state 0, where the alphabet would put them second.
_ZERO_WORDS = {"false", "no", "n", "absent", "none", "low", "small", "-"}


@dataclass(frozen=True)
class Binary(Trait):
    """A two-state trait on the whole tree."""

    states: Ints  # 0, 1, or -1 where unknown
    names: tuple[str, str]


def states_by_owner(
    columns: Columns, column: int, owners: list[int], rows: list[int]
) -> tuple[dict[int, str], list[Note]]:
    """The state of each owner, a tip or a node, whose rows must not disagree."""
    table, title = columns.table, columns.table.titles[column]
    numbers = columns.numbers(column)
    problem = numbers.problem if numbers and columns.described[column].role == "character" else None
    if problem and problem.topic == "missing_codes":
        raise problem.error()
    states, uncertain, _ = columns.states(column, rows)
    found: dict[int, str] = {}
    for row, owner, state in sorted(zip(rows, owners, states, strict=True)):
        if state is not None and found.setdefault(owner, state) != state:
            raise InputError(
                f"The rows for '{table.names[row]}' disagree in column '{title}': "
                f"'{found[owner]}' and, in {table.place(row)}, '{state}'. Keep one."
            )
    return found, [
        *_respelled(table.cells(column, rows), states),
        *code_notes(title, columns.state_codes(column)),
        *uncertain_notes(title, uncertain),
    ]


def _respelled(cells: list[str], states: list[str | None]) -> list[Note]:
    pairs = dict(zip(cells, states, strict=True))
    changed = [
        f"'{cell}' as '{state}'" for cell, state in pairs.items() if state not in (cell, None)
    ]
    text = f"Spellings of one state are joined, by reading {', '.join(changed[:20])}."
    return [note("change", "spellings", text)] if changed else []


def binary(columns: Columns, tree: Tree, column: int) -> Binary:
    table, title = columns.table, columns.table.titles[column]
    with_row, rows = tip_rows(table, tree)
    found, notes = states_by_owner(columns, column, with_row.tolist(), rows)
    names = sorted(set(found.values()), key=lambda s: (fold(s) not in _ZERO_WORDS, fold(s)))
    if len(names) != 2:
        has = f"{len(names):,}" + (f": {listing(names)}" if names else "")
        remedy = " If one stands for an unknown state, list it under 'missing_values'."
        raise InputError(
            f"A binary trait needs two states, but column '{title}' has {has}."
            + remedy * (2 < len(names) <= 5)
        )
    states = np.full(tree.n_tips, -1)
    states[list(found)] = [names.index(state) for state in found.values()]
    coding = f"In '{title}', state 0 is '{names[0]}' and 1 is '{names[1]}'."
    notes.append(note("info", "states", coding))
    unknown = tips_without_value(tree, with_row, states >= 0)
    use = Use(file=table.file, column=title, tips=len(found), unknown=unknown, notes=notes)
    return Binary(tree, use, states, (names[0], names[1]))


def labels(columns: Columns, tree: Tree, column: int) -> tuple[list[str | None], Use]:
    table, nodes, rows = columns.table, [], []
    for key, named in nodes_by_key(tree).items():
        for row in table.rows_by_key.get(key, ()):
            if len(named) > 1:
                raise InputError(
                    f"{table.place(row).capitalize()} is for '{table.names[row]}', but "
                    f"{len(named):,} nodes of the tree have that label. Give each its own."
                )
            nodes.append(named[0])
            rows.append(row)
    found, notes = states_by_owner(columns, column, nodes, rows)
    tips = int(tree.is_tip[list(found)].sum())
    use = Use(file=table.file, column=table.titles[column], tips=tips, notes=notes)
    return [found.get(node) for node in range(tree.n_nodes)], use
