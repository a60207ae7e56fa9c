"""Each column of a trait table at a glance: its histogram, its bad cells, and a hint about logs."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylopower.io.account import MOST_COLUMNS, Column
from phylopower.io.columns.codes import RARE
from phylopower.io.columns.contents import Columns
from phylopower.io.tables.cells import MISSING, filled_cells, is_number
from phylopower.numerics.arrays import Floats

_BARS = 12
_FEWEST_FOR_LOGS = 8
_SPAN_FOR_LOGS = 10  # the largest value over the smallest
_SKEW_FOR_LOGS = 1
_MOST_BAD_CELLS = 5  # with more than these, the user must mend the file itself


class Summary(NamedTuple):
    column: Column
    bars: Sequence[int] = ()  # a histogram, or the rows in each of the column's states
    ends: tuple[float, float] | None = None  # of the histogram
    wants_logs: bool = False
    bad_cells: Sequence[str] = ()  # the distinct texts that are not numbers, if they are few


def wants_logs(values: Floats) -> bool:
    """Positive values that span tenfold or more, pile up at the low end, and do less so as logs."""
    if len(values) < _FEWEST_FOR_LOGS or not 0 < _SPAN_FOR_LOGS * values.min() <= values.max():
        return False
    return _skew(values / values.max()) > max(_SKEW_FOR_LOGS, abs(_skew(np.log(values))))


def _skew(values: Floats) -> float:
    return float(np.mean(((values - values.mean()) / values.std()) ** 3))


def summaries(columns: Columns) -> list[Summary]:
    """Of the first columns, from the rows that match a tip."""
    return [
        _summary(columns, index, column)
        for index, column in enumerate(columns.described[:MOST_COLUMNS])
        if column.type != "names"
    ]


def _summary(columns: Columns, index: int, column: Column) -> Summary:
    if column.role == "character" or column.type == "text":
        counts = Counter(columns.states(index, columns.table.matched).of_cells)
        return Summary(column, [counts[state] for state in column.states])
    numbers = columns.numbers(index)
    if numbers is None or column.role == "id":
        return Summary(column)
    known = ~np.isnan(numbers.values)
    values, bad = numbers.values[known], list[str]()
    if column.problem:
        cells = columns.table.cells(index)
        filled = filled_cells(cells, columns.table.options.missing_values)
        bad = sorted({cells[row] for row in filled if not (known[row] or is_number(cells[row]))})
    if not len(values):
        return Summary(column)
    low, high = float(values.min()), float(values.max())
    bars = np.histogram((values - low) / (high - low or 1), _BARS, (0, 1))[0].tolist()
    logs = column.role == "measurement" and wants_logs(values)
    return Summary(column, bars, (low, high), logs, bad if len(bad) <= _MOST_BAD_CELLS else [])


def missing_spellings(columns: Columns) -> list[str]:
    """What marks a missing value now. The user's own list replaces these, so it starts here."""
    if (given := columns.table.options.missing_values) is not None:
        return given
    found = set[str]()
    for index in range(len(columns.described)):
        cells = list(set(columns.table.cells(index)))
        if numbers := columns.numbers(index):
            found |= set(cells) - {cells[row] for row in filled_cells(cells, None)}
            # A listed code counts in every column, and in some of them -1 or 99 is a real value.
            found |= {f"{code:.12g}" for code in numbers.codes if code <= -99 or code >= RARE}
        else:
            found |= {cell for cell in cells if cell.lower() in MISSING} - {"-" * ("+" in cells)}
    return sorted(found - {""})
