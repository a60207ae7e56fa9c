"""Finding the header of a grid, and the titles of its columns.

The tree is the guide. A row that names a tip is surely data, and shows what data look like.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

from phylopower.errors import InputError
from phylopower.io.names.spelling import is_names_title
from phylopower.io.tables.cells import MISSING, is_number, mostly_numbers
from phylopower.io.tables.grids import Grid, Row, cell, filled_width
from phylopower.io.tables.widths import is_split_number

_SAMPLE = 200


def find_header(grid: Grid, names: int, matched: Sequence[int]) -> int | None:
    """The row above the data that names the most columns, if any does.

    A title or a note fills few cells, and a row of groups or of units repeats itself. `names` is
    the column of names, and `matched` holds the rows that name a tip.
    """
    data = [grid.rows[index] for index in matched[:_SAMPLE]]
    others = [column for column in range(min(max(map(len, data)), _SAMPLE)) if column != names]
    usual = mode(map(filled_width, data))
    values = {column: [cell(row, column) for row in data] for column in others}
    numeric = {column for column in others if mostly_numbers(values[column])}
    seen = {column: set(map(str.lower, values[column])) for column in others}

    def is_value(text: str, column: int) -> bool:
        return is_number(text) if numeric else text.lower() in seen[column]

    best, best_rank, block = None, (0, False, 0, 0), 0
    for index, row in enumerate(grid.rows[: min(matched[0], _SAMPLE)]):
        block += grid.numbers[index] > grid.numbers[index - 1] + 1
        short = len(row) == len(data[0]) - 1 or filled_width(row) == usual - 1
        if short and filled_width(row) < usual and grid.separator and not is_names_title(row[0]):
            row = ["", *row]
        filled = {c: cell(row, c) for c in others if cell(row, c).lower() not in MISSING}
        like_data = [is_value(text, c) for c, text in filled.items() if c in (numeric or others)]
        titles_names = is_names_title(cell(row, names))
        # Columns may be named by numbers, such as years, if the row is plainly a header.
        plainly = titles_names or (index == 0 and not cell(row, names))
        # On a tie the lower row wins, since a table's title stands above its header. A row of
        # units stands below it, but has nothing in the column of names.
        lower = index if cell(row, names) and not titles_names else 0
        rank = (len(set(filled.values())), titles_names, block, lower)
        if filled and rank > best_rank and (plainly or 2 * sum(like_data) < len(like_data)):
            best, best_rank = index, rank
    return best


def first_data_row(grid: Grid, matched: Sequence[int]) -> int:
    """In a table with no header, the first row below any titles."""
    filled = (sum(map(bool, row)) for row in grid.rows[: matched[0]])
    return next((index for index, count in enumerate(filled) if count > 1), matched[0])


def align_header(grid: Grid, at: int, names: int, matched: Sequence[int]) -> Row:
    """The header over its columns. R leaves out the cell above the row names."""
    header = grid.rows[at]
    data = [grid.rows[index] for index in matched]
    if grid.separator == "space" and all(len(row) < len(header) for row in data):
        return _joined_titles(header, data, grid.numbers[at])
    last = filled_width(header)
    if 2 * sum(filled_width(row) == last + 1 for row in data) <= len(data):
        return header
    titles_names = is_names_title(cell(header, names))
    short = len(header) < mode(map(len, data))
    # Unquoted decimal commas also give every row one cell too many.
    if not (grid.separator == "," and all(map(_has_split_number, data))):
        padded = len(header) > last and titles_names
        if padded or (not short and (names > 0 or titles_names or not header[0])):
            return header  # the last column has no title
        # Where the header ends in separators too, only even rows show that it is one cell short.
        sure = len(header) == last or all(len(row) == len(header) + 1 for row in data)
        if short and sure and not (titles_names and is_number(cell(data[0], names + 1))):
            return ["", *header]
    commas = ", and quote any number with a decimal comma" if grid.separator == "," else ""
    raise InputError(
        f"The header in row {grid.numbers[at]:,} names one column fewer than the rows fill, and it "
        f"is unclear which. Name every column{commas}."
    )


def _joined_titles(header: Row, data: Sequence[Row], number: int) -> Row:
    """Between spaces, "Genus species" is one title if the rows leave no doubt."""
    width, first = max(map(len, data)), " ".join(header[:2])
    if len(header) == width + 1 and is_names_title(first):
        return [first, *header[2:]]
    raise InputError(
        f"The header in row {number:,} has {len(header):,} words, but the rows have {width:,} "
        "cells. Put quotes around a title with spaces, and write out missing values as NA."
    )


def _has_split_number(row: Row) -> bool:
    return any(is_split_number(*pair) for pair in pairwise(row[1:]))


def column_titles(header: Row | None, width: int) -> list[str]:
    """A distinct title for each column. Specs name them, so they are counted within the table."""
    titles = [" ".join(cell(header or [], column).split()) for column in range(width)]
    counts = Counter(titles)
    for index, title in enumerate(titles):
        if not title or counts[title] > 1:
            place = f"column {index + 1}"
            titles[index] = f"{title} ({place})" if title else place
    return titles
