"""One column of a table as a predictor: numbers, their logs, or the levels of a factor."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylopower.errors import InputError, listing
from phylopower.io.account import Column, Note, Use, as_json, note
from phylopower.io.columns import traits
from phylopower.io.columns.categories import states_by_owner
from phylopower.io.columns.contents import Columns
from phylopower.io.columns.notes import value_notes
from phylopower.io.tables.cells import is_number
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.report.numbers import counted
from phylopower.trees.tree import Tree


class Predictor(NamedTuple):
    """Its arrays follow the tips of the whole tree."""

    values: NDArray[Any]  # numbers, or a factor's text
    has_value: Bools
    use: Use


def predictor(
    columns: Columns, tree: Tree, index: int, log: str | None, join: str | None, wanted: Bools
) -> Predictor:
    """Only the numbers of the `wanted` tips are joined and transformed."""
    column, (tips, rows) = columns.described[index], traits.tip_rows(columns.table, tree)
    is_factor = column.type == "text" or columns.is_declared_character(index)
    _check_role(columns, index, is_factor)
    if is_factor and log:
        raise InputError(f"Column '{column.name}' holds categories, which have no logarithm.")
    values: NDArray[Any]
    if is_factor:
        states, notes = states_by_owner(columns, index, tips.tolist(), rows)
        values = np.array([states.get(tip, "") for tip in range(tree.n_tips)])
        has_value = values != ""
    else:
        values, has_value, notes = _numbers(columns, index, tips, rows, log, join, wanted)
    use = Use(
        file=columns.table.file,
        column=column.name,
        tips=int(has_value.sum()),
        dropped=traits.tips_without_value(tree, tips, has_value),
        notes=notes,
        predictor=True,
    )
    return Predictor(values, has_value, use)


def _numbers(
    columns: Columns,
    index: int,
    tips: Ints,
    rows: list[int],
    log: str | None,
    join: str | None,
    wanted: Bools,
) -> tuple[Floats, Bools, list[Note]]:
    table, column = columns.table, columns.described[index]
    found = columns.values(index, rows).checked()
    notes = value_notes(column.name, found) + _numbered_states(column)
    filled = ~np.isnan(found.values)
    has_value = np.bincount(tips[filled], minlength=len(wanted)) > 0
    used = filled & wanted[tips]
    tips, values, rows = tips[used], found.values[used], np.array(rows, int)[used].tolist()
    if log:
        remedy = f"use '{column.name}' without {log}()"
        values = traits.logged(table, column.name, rows, values, log, remedy, "predictors")
    if len(tips) > (has_value & wanted).sum():
        join = "mean" if join == "mean_se" else join  # a predictor's error is not modelled
        values, _, joined = traits.join_rows(table, column.name, tips, rows, values, None, join)
        notes.append(joined)
    by_tip = np.full(len(wanted), np.nan)
    by_tip[has_value & wanted] = values
    return by_tip, has_value, notes


def _check_role(columns: Columns, index: int, is_factor: bool) -> None:
    column = columns.described[index]
    subject = f"Column '{column.name}'"
    if column.type == "names":
        raise InputError(f"{subject} holds the species' names, so it cannot be a predictor.")
    if column.type == "empty":
        raise InputError(f"{subject} has no value for any species of the tree.")
    if column.role == "id":
        setting = as_json({column.name: "character" if is_factor else "measurement"})
        raise InputError(
            f"{subject} looks like an ID, which only numbers or names the rows, so it cannot be a "
            f"predictor. If it is more than that, set 'column_roles' to {setting}."
        )
    if is_factor and column.role != "character":
        states = dict.fromkeys(filter(None, columns.states(index, columns.table.matched).of_cells))
        words = [state for state in states if not is_number(state)]
        remedy = (
            f"If it is meant as numbers, correct cells such as {listing(words, 3)}."
            if len(words) < len(states)
            else "A factor needs categories that several species share."
        )
        raise InputError(
            f"{subject} holds text, with {len(states):,} different values among "
            f"{column.values:,} species: too many for a factor. {remedy}"
        )


def _numbered_states(column: Column) -> list[Note]:
    """With two states, a number and a factor are the same model."""
    if column.role != "character" or len(column.states) < 3:
        return []
    text = (
        f"Column '{column.name}' has only the values {listing(column.states)}, and is used as a "
        "number. If they stand for categories, set 'column_roles' to "
        f"{as_json({column.name: 'character'})}."
    )
    return [note("warning", "role", text, "column_roles")]


def with_all_predictors(trait: traits.Trait, predictors: list[Use]) -> Use:
    """The trait's use, less the species that lack a predictor."""
    names = set(trait.tree.tip_names)
    lost = {
        f"no value of '{use.column}'": lacking
        for use in predictors
        if (lacking := [name for name in use.dropped.get("no value", ()) if name in names])
    }
    tips = trait.use.tips - len({name for each in lost.values() for name in each})
    return trait.use.model_copy(update={"tips": tips, "dropped": trait.use.dropped | lost})


def lacking_notes(predictors: list[Use], traits: list[traits.Trait]) -> list[Note]:
    """Name the species that have the trait, but are left out because they lack a predictor."""
    names, notes = {name for trait in traits for name in trait.tree.tip_names}, []
    for use in predictors:
        if lacking := [n for n in use.dropped.get("no value", ()) if n in names or not traits]:
            text = (
                f"Every model leaves out {counted(len(lacking), 'species', 'species')} with no "
                f"value of '{use.column}': {listing(lacking)}."
            )
            notes.append(note("change", "left_out", text))
    return notes
