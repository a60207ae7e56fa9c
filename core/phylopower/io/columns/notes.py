"""What the account and the result say about how columns were taken."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from phylopower.errors import InputError, listing
from phylopower.io.account import ROLE_WORDS, Column, Note, as_json, note
from phylopower.io.columns.contents import Columns
from phylopower.io.columns.long_tables import LongTable
from phylopower.io.columns.numbers import Numbers
from phylopower.io.columns.roles import names_a_deviation
from phylopower.numerics.arrays import Floats
from phylopower.report.numbers import counted
from phylopower.trees.tree import Tree

_MOST_LISTED = 20
_CLOSE = 1e-3  # the distance between close sister tips, as a share of the height
_FEWEST_PAIRS = 4  # of other sisters, to compare the close ones with
_FAR_FASTER = 100  # chance hardly ever gives a rate this many times the mean of the others
_OF_A_CHARACTER = "To ask how it evolved, use a model of a character, such as ER, SYM or ARD."


def _counts(counts: Counter[str] | Mapping[float, int]) -> str:
    return ", ".join(
        (f"'{what}'" if isinstance(what, str) else f"{what:.12g}") + f" ({counted(count, 'cell')})"
        for what, count in list(counts.items())[:_MOST_LISTED]
    )


def code_notes(title: str, codes: Mapping[float, int]) -> list[Note]:
    text = f"In column '{title}', these codes are read as missing values: {_counts(codes)}."
    return [note("change", "missing_codes", text, "missing_values")] if codes else []


def uncertain_notes(title: str, uncertain: Counter[str]) -> list[Note]:
    text = (
        f"In column '{title}', cells that give several states are read as unknown: "
        f"{_counts(uncertain)}."
    )
    return [note("change", "uncertain_states", text)] if uncertain else []


def value_notes(title: str, found: Numbers) -> list[Note]:
    text = f"The unit '{found.unit}' follows the numbers of column '{title}', and is left off."
    unit = [note("change", "unit", text)] if found.unit else []
    return [*code_notes(title, found.codes), *found.notes, *unit]


def _role_remedy(column: Column) -> str:
    setting = as_json({column.name: "measurement"})
    return f"If it really is a measurement, set 'column_roles' to {setting}."


def _role(column: Column) -> str:
    """A column of numbers has no role only if it holds sample sizes."""
    return ROLE_WORDS[column.role] if column.role else "sample size"


def trait_notes(column: Column) -> list[Note]:
    """Doubts about a column as a continuous trait. Two states, or words, are refused."""
    is_binary = len(column.states) == 2 < column.values
    is_worded = len(column.states) > 2 and all(state[0].isalpha() for state in column.states)
    if column.role == "character" and (is_binary or is_worded):
        bisse = "To test whether it affects diversification, run 'shift_test' with BiSSE. "
        raise InputError(
            f"Column '{column.name}' has {'only two' if is_binary else 'named'} states, "
            f"{listing(column.states)}, so it is no continuous trait. {_OF_A_CHARACTER} "
            f"{bisse * is_binary}To test whether it affects another trait, use it as a predictor "
            "or a 'painting'." + f" {_role_remedy(column)}" * (column.type == "number"),
            "trait",
        )
    if column.role == "measurement":
        text = f"Column '{column.name}': {column.doubt}"
        return [note("info", "role", text, "column_roles")] if column.doubt else []
    text = (
        f"Column '{column.name}' is analysed as a continuous trait, but it looks like "
        f"{'an' if column.role == 'id' else 'a'} {_role(column)}, so the result may mean nothing. "
        + f"{_OF_A_CHARACTER} " * (column.role == "character")
        + _role_remedy(column)
    )
    return [note("warning", "role", text, "column_roles")]


def error_notes(columns: Columns, index: int) -> list[Note]:
    """Doubts about a column as standard errors."""
    column = columns.described[index]
    if column.role == "id":
        looks = "an ID"
    elif names_a_deviation(columns.titles.words[index]) and index not in columns.given_roles:
        looks = "standard deviations or variances"
    else:
        return []
    text = (
        f"Column '{column.name}' is used as standard errors, but it looks like {looks}. A "
        "standard error is the standard deviation divided by the square root of the sample size."
    )
    return [note("warning", "role", text, "se")]


def left_out_note(columns: Sequence[Column]) -> Note:
    named = [f"'{each.name}' ({_role(each)})" for each in columns[:_MOST_LISTED]]
    more = f" and {len(columns) - _MOST_LISTED:,} more" * (len(columns) > _MOST_LISTED)
    sort = "could be states" if columns[0].role == "measurement" else "are not measurements"
    text = (
        f"Columns of numbers that {sort} were left out: "
        f"{', '.join(named)}{more}. To analyse one, name it, or change its role with "
        "'column_roles'."
    )
    return note("change", "left_out", text, "column_roles")


def column_notes(long_table: LongTable) -> Iterator[Note]:
    """What an analysis would do to each column, or ask about it."""
    columns, coded, questions, mixtures = long_table.columns, [], [], {}
    for index, column in enumerate(columns.described):
        found = columns.numbers(index)
        if column.role == "measurement" and (mixture := long_table.mixture(index)):
            mixtures[index] = mixture
        elif found and found.codes:
            coded.append(f"in '{column.name}', {_counts(found.codes)}")
        if found and index not in mixtures and column.role != "id":
            if found.problem and found.problem.topic == "missing_codes":
                questions.append(found.problem)
            questions += [each for each in found.notes if each.level == "warning"]
    if not mixtures and (mixture := long_table.mixed_values()):
        mixtures[-1] = mixture
    if coded:
        most = 5 * _MOST_LISTED
        more = f"; and in {counted(len(coded) - most, 'more column')}" * (len(coded) > most)
        text = f"These codes are read as missing values: {'; '.join(coded[:most])}{more}."
        yield note("change", "missing_codes", text, "missing_values")
    # They stop only an analysis of their own column.
    for each in (*list(mixtures.values())[:3], *questions[:_MOST_LISTED]):
        yield each.model_copy(update={"level": "warning"})


def sister_notes(tree: Tree, values: Floats) -> list[Note]:
    """Warn of sister tips that are so close that they alone set the trait's rate."""
    distance = tree.length[tree.tips[:-1]] + tree.length[tree.tips[1:]]
    pairs = np.flatnonzero((np.diff(tree.parent[tree.tips]) == 0) & (distance > 0))
    rates = (np.diff(values)[pairs] / np.ptp(values)) ** 2 / distance[pairs]
    is_close = distance[pairs] <= _CLOSE * tree.height
    usual = rates[~is_close]
    if len(usual) < _FEWEST_PAIRS:
        return []
    fast = np.where(is_close & (rates > _FAR_FASTER * usual.mean()), rates, 0.0)
    if fast.sum() <= usual.sum():
        return []
    fastest, others = pairs[fast.argmax()], int(np.count_nonzero(fast)) - 1
    first, second = tree.tip_names[fastest : fastest + 2]
    more = f", like {counted(others, 'other pair')}" if others else ""
    text = (
        f"The tips '{first}' and '{second}' differ, yet are only {distance[fastest]:.2g} apart"
        f"{more}. That outweighs all other sister tips together, and can decide a test in favour "
        "of OU or λ. If the length is a placeholder or the difference is noise, leave one of each "
        "pair out with 'drop_tips', or allow for measurement error."
    )
    return [note("warning", "dominant_sisters", text, "drop_tips")]
