"""Checking that no value has slipped into the wrong column.

Separators at the end of a row usually mean nothing. But an unquoted decimal comma, or a separator
typed twice, also makes a row longer, and only by an empty cell if the row's last value is missing.
So a long row is judged by whether it would fit the other rows better with one cell fewer.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import multimode

from phylopower.errors import InputError
from phylopower.io.tables.cells import MISSING, is_number
from phylopower.io.tables.grids import Grid, Row, cell, filled_width

_SAMPLE = 200
_FEW_ROWS = 2  # more long rows than this are the habit of whatever wrote the file
_QUOTE = "Put quotes around a value that holds the separator, such as a decimal comma."


def is_split_number(whole: str, fraction: str) -> bool:
    return whole.lstrip("-").isdecimal() and fraction.isdecimal()


def check_widths(grid: Grid, header: Row | None, matched: Sequence[int]) -> None:
    """Refuse the first row whose values may have slipped into the wrong columns."""
    if grid.separator is None:
        return
    rows = [grid.rows[index] for index in matched]
    most = len(header) if header else _width_without_header(rows)
    width = filled_width(header) if header else most
    if 2 * sum(filled_width(row) > width for row in rows) > len(rows):
        width = min(most, max(map(filled_width, rows)))  # the last columns have no titles
    even = all(len(row) == most for row in rows)
    slips = _LongRows(rows, width, grid.separator)
    for index, row in zip(matched, rows, strict=True):
        count = filled_width(row)
        if count > most:
            remedy = _QUOTE
        elif count > width and not even and row[width] and not _is_remark(row, width):
            remedy = f"Give column {width + 1:,} a title if it is meant. {_QUOTE}"
        elif count <= width and (column := slips.start(row)) is not None:
            count = len(row)
            remedy = (
                f"Its values may have slipped to the right from column {column + 1:,}. If they "
                f"have not, delete the separators at the row's end. {_QUOTE}"
            )
        elif 1 < len(row) < width and grid.separator == "space":
            remedy = "Between spaces a missing value must be written out, as NA."
        elif header and 1 < len(row) < filled_width(header) and not header[len(row) - 1]:
            count = len(row)
            remedy = "If runs of tabs only line the columns up, set 'separator' to 'space'."
        else:
            continue
        raise InputError(
            f"Row {grid.numbers[index]:,} has {count:,} cells, but the table has {width:,} "
            f"columns. {remedy}"
        )


def _width_without_header(rows: Sequence[Row]) -> int:
    """The usual length of a row, short of the columns that no row fills."""
    return min(*multimode(map(len, rows)), max(map(filled_width, rows)))


def _is_remark(row: Row, width: int) -> bool:
    """Words after a number are not the second half of it."""
    return is_number(row[width - 1]) and _kind(row[width]) == "text"


def _kind(text: str) -> str:
    if text.lower() in MISSING:
        return ""
    return "whole" if text.lstrip("-").isdecimal() else "fraction" if is_number(text) else "text"


class _LongRows:
    """The rows that end in more separators than others do.

    For each column, `values` holds the cells of the other rows, and `kinds` the sorts of cell that
    are usual there. `gaps` says whether the last column has empty cells. `habit` says whether extra
    separators seem to be the habit of whatever wrote the file, so that they show no slip.
    """

    def __init__(self, rows: Sequence[Row], width: int, separator: str) -> None:
        self.width, self.separator = width, separator
        self.usual = min((len(row) for row in rows if len(row) >= width), default=width)
        if any(len(row) < width for row in rows):
            self.usual = width
        long = [row for row in rows if len(row) > self.usual]
        if not long:
            return
        sample = max(5, min(_SAMPLE, 100_000 // width))
        sound = [row for row in rows if len(row) <= self.usual][:sample]
        self.values = [{cell(row, column) for row in sound} for column in range(width)]
        plain = [row for row in long[:sample] if not any(True for _ in self._splits(row))]
        self.kinds = [
            {_kind(cell(row, column)) for row in sound + plain} for column in range(width)
        ]
        self.gaps = any(not cell(row, width - 1) for row in rows)
        far = any(len(row) > self.usual + 1 for row in long)
        self.habit = far or bool(plain) or len(long) > _FEW_ROWS

    def _splits(self, row: Row) -> Iterator[int]:
        """The columns at which this row could have gained a cell."""
        for column, (left, right) in enumerate(pairwise(row[: self.width])):
            number = self.separator == "," and is_split_number(left, right)
            if right and (not left or number or self._is_split_text(left, right, column)):
                yield column

    def _is_split_text(self, left: str, right: str, column: int) -> bool:
        """As in Smith, 2001. A text that other rows have too is whole."""
        if self.separator not in ",;" or not column or left in self.values[column]:
            return False
        return _kind(left) == "text" and _kind(right) in ("text", "whole")

    def _misfits(self, cells: Row, start: int) -> int:
        """How many cells would be of an unusual kind, if they were put from column `start` on."""
        kinds = zip(map(_kind, cells), self.kinds[start:], strict=False)
        return sum(bool(kind) and kind not in seen for kind, seen in kinds)

    def start(self, row: Row) -> int | None:
        """The column from which the row's values seem to have slipped, if they do."""
        if len(row) <= self.usual:
            return None
        for column in self._splits(row):
            end = min(self.width, column + 20)  # far enough to tell, however wide the table
            if self.habit and not row[column] and not all(map(any, self.kinds[column:end])):
                continue  # a gap is ordinary, and columns with no known values tell nothing
            now = self._misfits(row[column:end], column)
            # A joined value is taken to fit its column.
            after = column + bool(row[column])
            mended = self._misfits(row[after + 1 : end + 1], after) + (not self.gaps)
            if mended < now or (mended == now and self.gaps and not self.habit):
                return column
        return None
