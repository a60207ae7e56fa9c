"""One column of a table as a trait on the tips of a tree."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from phylopower.errors import InputError, listing
from phylopower.io.account import Note, Use, note
from phylopower.io.columns.contents import Columns
from phylopower.io.columns.notes import (
    error_notes,
    sister_notes,
    trait_notes,
    value_notes,
)
from phylopower.io.columns.numbers import Numbers
from phylopower.io.columns.units import unit_key
from phylopower.io.tables.table import Table
from phylopower.io.trees.branch_lengths import levelled
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.report.numbers import counted
from phylopower.trees.reshape import prune
from phylopower.trees.tree import Tree


@dataclass(frozen=True)
class Trait:
    """A column on the tips of a tree. Arrays follow `tree.tips`."""

    tree: Tree
    use: Use

    @property
    def column(self) -> str:
        return self.use.column


@dataclass(frozen=True)
class Matched(Trait):
    """A continuous trait on the tips that have it, or a character (see `characters.py`)."""

    values: Floats  # on the transformed scale
    se: Floats | None
    states: tuple[str, ...] = ()  # a character's


def tip_rows(table: Table, tree: Tree) -> tuple[Ints, list[int]]:
    """Pairs of a tip's index and one of its rows, sorted by tip."""
    found = table.rows_of(tree.tip_names)
    tips = np.repeat(np.arange(tree.n_tips), list(map(len, found)))
    return tips, [row for rows in found for row in rows]


def tips_without_value(tree: Tree, with_row: Ints, has_value: Bools) -> dict[str, list[str]]:
    """Their names, by reason. `with_row` holds the indices of the tips that have a row."""
    has_row = np.bincount(with_row, minlength=tree.n_tips) > 0
    causes = {"no row": ~has_row, "no value": has_row & ~has_value}
    return {why: list(compress(tree.tip_names, tips)) for why, tips in causes.items() if tips.any()}


def continuous(
    columns: Columns,
    tree: Tree,
    column: int,
    transform: str | None,
    se: int | None,
    join: str | None,
) -> Matched:
    """`se` is the column of standard errors, and `join` is the option 'repeated_rows'."""
    table, title = columns.table, columns.table.titles[column]
    with_row, rows = tip_rows(table, tree)
    notes = trait_notes(columns.described[column])
    found = columns.values(column, rows).checked()
    notes += value_notes(title, found)
    values = found.values
    filled = ~np.isnan(values)
    tips, values, rows = with_row[filled], values[filled], np.array(rows, int)[filled].tolist()
    errors = None
    if se is not None:
        given = _standard_errors(columns, se, rows, found.unit)
        errors = given.values
        notes += value_notes(table.titles[se], given) + error_notes(columns, se)
    if transform is not None:
        logs = logged(table, title, rows, values, transform, "leave 'transform' out", "transform")
        base = {"log": 1.0, "log10": np.log(10)}[transform]
        errors = None if errors is None else errors / (values * base)
        values = logs

    keep = np.bincount(tips, minlength=tree.n_tips) > 0
    if keep.sum() < 2:
        raise InputError(
            f"Column '{title}' has a value for {counted(int(keep.sum()), 'tip')}, too few to use."
        )
    if len(tips) > keep.sum():
        values, errors, joined = join_rows(table, title, tips, rows, values, errors, join)
        notes.append(joined)
    if np.ptp(values) <= 1e-13 * np.abs(values).max():
        raise InputError(
            f"Column '{title}' is constant: every species has the same value, so there is no "
            "variation to model."
        )
    pruned = prune(tree, keep)
    if pruned.ultrametric == "rounded":
        text = "The tips that are left differ in depth only by rounding, and are made level."
        notes.append(note("change", "rounding", text))
    if errors is None:
        notes += sister_notes(pruned, values)
    dropped = tips_without_value(tree, with_row, keep)
    use = Use(file=table.file, column=title, tips=len(values), dropped=dropped, notes=notes)
    return Matched(levelled(pruned), use, values, errors)


def _in_file_order(rows: list[int], marked: Bools) -> list[int]:
    """The indices that are marked, in the order in which the user meets their rows."""
    return sorted(np.flatnonzero(marked).tolist(), key=rows.__getitem__)


def logged(
    table: Table, title: str, rows: list[int], values: Floats, log: str, remedy: str, key: str
) -> Floats:
    """`remedy` says how to do without the log, which the spec key `key` asks for."""
    if wrong := _in_file_order(rows, values <= 0):
        names = listing([table.names[rows[index]] for index in wrong])
        raise InputError(
            f"The log of a zero or negative value is undefined, and column '{title}' has one for "
            f"{names} ({values[wrong[0]]:g} in {table.place(rows[wrong[0]])}). If the "
            f"values are logs already, {remedy}.",
            key,
        )
    return np.log(values) if log == "log" else np.log10(values)


def _standard_errors(columns: Columns, column: int, rows: list[int], unit: str) -> Numbers:
    table, found = columns.table, columns.values(column, rows).checked()
    if found.unit and unit_key(found.unit) != unit_key(unit) and (unit or found.unit == "%"):
        raise InputError(
            f"The standard errors in column '{table.titles[column]}' are in '{found.unit}', and "
            "the trait is not. Convert them to the trait's unit.",
            "se",
        )
    errors = found.values
    for wrong, what in ((np.isnan(errors), "no"), (errors < 0, "a negative")):
        if wrong.any():
            names = listing([table.names[rows[index]] for index in _in_file_order(rows, wrong)])
            raise InputError(
                f"Column '{table.titles[column]}' has {what} standard error for {names}. "
                "Give each species one: for a single specimen, the usual standard deviation "
                "within species.",
                "se",
            )
    return found


def join_rows(
    table: Table,
    title: str,
    tips: Ints,
    rows: list[int],
    values: Floats,
    errors: Floats | None,
    join: str | None,
) -> tuple[Floats, Floats | None, Note]:
    """One value for each tip, from values that are already transformed."""
    _, first, group, count = np.unique(
        tips, return_index=True, return_inverse=True, return_counts=True
    )
    several = (
        f"Several rows give '{title}' for {counted(int((count > 1).sum()), 'species', 'species')}"
    )
    if join is None:
        differs = values != values[first][group]
        if errors is not None:
            differs |= errors != errors[first][group]
        if differs.any():
            marked = _in_file_order(rows, np.isin(tips, tips[differs]))
            names = listing(list({tips[i]: table.names[rows[i]] for i in marked}.values()))
            raise InputError(
                f"Several rows give different values of '{title}' for {names}. Set "
                "'repeated_rows' to 'mean', to 'mean_se' (the mean with its standard error) or to "
                "'median'.",
                "repeated_rows",
            )
        same = note("info", "repeated_rows", f"{several}, and they agree.")
        return values[first], None if errors is None else errors[first], same
    if errors is not None and join != "mean":
        raise InputError("With an 'se' column, set 'repeated_rows' to 'mean'.", "repeated_rows")

    text = f"{several}. Their {'median' if join == 'median' else 'mean'} is used"
    if join == "median":
        ordered = values[np.lexsort((values, group))]
        joined = (ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2
    else:
        joined = np.bincount(group, values) / count
    if errors is not None:
        errors = np.sqrt(np.bincount(group, errors**2)) / count
    elif join == "mean_se":
        squares = np.bincount(group, (values - joined[group]) ** 2)
        varies = np.bincount(group, values != values[first][group]) > 0
        pooled = squares.sum() / (count - 1).sum()
        errors = np.sqrt(np.where(varies, squares / np.maximum(count - 1, 1), pooled) / count)
        text += ", with its standard error"
        if not varies.all():
            text += "; a species with one row, or equal rows, gets the pooled standard deviation"
    return joined, errors, note("change", "repeated_rows", text + ".")
