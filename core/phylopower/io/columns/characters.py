"""One column of a table as a character with a few states, some of them unknown or uncertain."""

import re
from collections import Counter
from difflib import get_close_matches

import numpy as np

from phylopower.errors import InputError, listing
from phylopower.io.account import Note, Use, as_json, note
from phylopower.io.columns.categories import states_by_owner
from phylopower.io.columns.contents import Columns
from phylopower.io.columns.roles import FEW_STATES
from phylopower.io.columns.states import in_order
from phylopower.io.columns.traits import Matched, tip_rows, tips_without_value
from phylopower.io.names.spelling import fold
from phylopower.io.trees.branch_lengths import levelled
from phylopower.report.numbers import counted
from phylopower.trees.reshape import prune
from phylopower.trees.tree import Tree

_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_NEARLY = 0.85  # how alike a misspelling is, as of 'wett' and 'wet'
_CONTINUOUS = "For a measurement, use a model of a continuous trait, such as BM, OU or lambda."


def character(columns: Columns, tree: Tree, column: int, whole: bool = False) -> Matched:
    """Each value has one bit set for each state that the tip may be in, or is 0 if it is unknown.

    Tips with no row are pruned, unless the `whole` tree is wanted: they are then unknown too.
    """
    table, title = columns.table, columns.table.titles[column]
    notes = _role_notes(columns, column)
    with_row, rows = tip_rows(table, tree)
    known, read = states_by_owner(columns, column, with_row.tolist(), rows)
    known = {tip: _name(state) for tip, state in known.items()}
    notes += [each for each in read if each.topic != "uncertain_states"]
    options = uncertain_tips(columns, tree, column)
    allowed = {tip: set(map(_name, states)) for tip, states in options.items()}
    allowed |= {tip: {state} for tip, state in known.items()}
    names = in_order(set[str]().union(*allowed.values()))
    counts = Counter(known.values())
    _check_states(title, names, counts)
    bits, values = {name: 1 << place for place, name in enumerate(names)}, np.zeros(tree.n_tips)
    values[list(allowed)] = [sum(map(bits.__getitem__, states)) for states in allowed.values()]
    notes.append(_states_note(title, names, counts, len(allowed) - len(known)))
    notes += _doubtful_notes(title, counts)
    unknown = tips_without_value(tree, with_row, values > 0)
    dropped = {"no row": unknown.pop("no row")} if "no row" in unknown and not whole else {}
    keep = (np.bincount(with_row, minlength=tree.n_tips) > 0) | whole
    use = Use(
        file=table.file,
        column=title,
        tips=len(allowed),
        dropped=dropped,
        unknown=unknown,
        notes=notes,
    )
    return Matched(tree if whole else levelled(prune(tree, keep)), use, values[keep], None, names)


def uncertain_tips(columns: Columns, tree: Tree, column: int) -> dict[int, set[str]]:
    """By its index, the states of each tip that has a cell with several."""
    with_row, rows = tip_rows(columns.table, tree)
    options, found = columns.states(column, rows).options, dict[int, set[str]]()
    for tip, cell in zip(with_row.tolist(), columns.table.cells(column, rows), strict=True):
        if cell in options:
            found.setdefault(tip, set()).update(options[cell])
    return found


def _name(state: str) -> str:
    """A data frame writes 1 as 1.0 in a column that has gaps."""
    return whole[1] if (whole := _WHOLE.fullmatch(state)) else state


def _role_notes(columns: Columns, index: int) -> list[Note]:
    column, numbers = columns.described[index], columns.numbers(index)
    if column.role != "measurement" or numbers is None:
        return []
    values = np.unique(numbers.values[~np.isnan(numbers.values)])
    remedy = f"If these are states, set 'column_roles' to {as_json({column.name: 'character'})}."
    if len(values) > FEW_STATES or np.any(values % 1):
        text = (
            f"Column '{column.name}' holds measurements, with {len(values):,} different values, so "
            f"it is no character with a few states. {_CONTINUOUS}"
        )
        raise InputError(text if len(values) > FEW_STATES else f"{text} {remedy}", "trait")
    text = (
        f"Column '{column.name}' is analysed as {len(values)} numbered states, but it could be a "
        f"measurement. {_CONTINUOUS} {remedy}"
    )
    return [note("warning", "role", text, "column_roles")]


def _check_states(title: str, names: tuple[str, ...], counts: Counter[str]) -> None:
    if len(names) > FEW_STATES:
        raise InputError(
            f"Column '{title}' has {len(names):,} states ({listing(names)}), and a character can "
            f"have at most {FEW_STATES}. Join the rare ones, or choose another column.",
            "trait",
        )
    if len(counts) < 2:
        has = f"only the state {listing(list(counts))}" if counts else "no state"
        raise InputError(
            f"Among the tips of the tree, column '{title}' has {has} for certain, so there is no "
            "change to model.",
            "trait",
        )


def _doubtful_notes(title: str, counts: Counter[str]) -> list[Note]:
    """One stray cell makes one more state, which changes every model."""
    keys = {name: fold(name) for name in counts}
    doubtful = [
        name
        for name, key in keys.items()
        if _is_doubtful(key, counts[name], {*keys.values()} - {key})
    ]
    text = (
        f"In column '{title}', each of these is analysed as a state of its own, but looks like a "
        f"slip or an uncertain cell: {listing(doubtful)}. If it is, mend the spelling, join the "
        "possible states with '&', or list it under 'missing_values'."
    )
    return [note("warning", "doubtful_states", text, "missing_values")] if doubtful else []


def _is_doubtful(key: str, tips: int, others: set[str]) -> bool:
    """Whether a state seems to join or misspell the `others`, or is a word among numbers."""
    if len(others) < 2 or _NUMBER.fullmatch(key):
        return False
    words = set(re.findall(r"\w+", key))
    is_built = bool(words & others) and (words <= others or "&" in key)
    is_misspelt = tips == 1 and key.isalpha() and bool(get_close_matches(key, others, 1, _NEARLY))
    return is_built or is_misspelt or set(key) <= others or all(map(_NUMBER.fullmatch, others))


def _states_note(title: str, names: tuple[str, ...], counts: Counter[str], uncertain: int) -> Note:
    listed = ", ".join(f"'{name}' ({counted(counts[name], 'tip')})" for name in names)
    text = f"The states of '{title}' are {listed}."
    if uncertain:
        text += (
            f" For {counted(uncertain, 'tip')} a cell gives several states, which is read as any "
            "one of them."
        )
    return note("info", "states", text)
