"""A table of species, read against the names of a tree."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from phylopower.arrays import Floats
from phylopower.errors import InputError, listing
from phylopower.io import layout
from phylopower.io.account import Column, Note, note
from phylopower.io.cells import MISSING, mostly_numbers, read_numbers, read_states, sure_marks
from phylopower.io.grids import WORKBOOK_STARTS, Grid, cell, delimited, sheets, unlumped
from phylopower.io.lazy import lazy
from phylopower.io.limits import Limits
from phylopower.io.matrices import nexus_matrices
from phylopower.io.names import Directory, fold, suggest
from phylopower.io.nexus import is_nexus
from phylopower.io.reading import TableOptions
from phylopower.io.source import Source, decode
from phylopower.io.species import find_species, no_shared_names
from phylopower.report.numbers import counted

_FEW_STATES = 20
_TOP_ROWS = 20
_BY_NUMBER = re.compile(r"(?:column |v)?(\d{1,6})")


def read_grids(
    source: Source, options: TableOptions, is_tip: Callable[[str], bool], limits: Limits
) -> list[Grid]:
    content = source.unpacked(limits)
    if content.startswith(WORKBOOK_STARTS):
        grids = sheets(content, limits)
    elif is_nexus(text := decode(content, options.encoding)):
        grids = [nexus_matrices(text, limits)]
    else:
        separator = "," if source.header_row else options.separator
        grids = [replace(delimited(text, separator, is_tip, limits), header_row=source.header_row)]
    grids = [unlumped(grid, is_tip, limits) for grid in grids if grid.rows]
    if not grids:
        raise InputError("The table is empty.")
    return grids


class Table:
    """Rows under a header, each with a name. Errors leave the file's name to the caller."""

    def __init__(
        self, source: Source, options: TableOptions, tips: Directory, limits: Limits
    ) -> None:
        self.file, self.options, self.tips = source.name, options, tips
        grids = read_grids(source, options, tips.knows, limits)
        self.sheets = [grid.sheet for grid in grids if grid.sheet is not None]
        grid, counts, self.notes = find_species(grids, options.sheet, tips)
        self.format, self.sheet = grid.format, grid.sheet

        self.name_index = counts.index(max(counts))
        start = self._read_header(grid)
        self.rows, self.numbers = grid.rows[start:], grid.numbers[start:]
        self._top = list(zip(grid.numbers[:_TOP_ROWS], grid.rows, strict=False))
        self._counts, self._most = counts, max(counts)
        if options.name_column is not None:
            self.name_index = self.find(options.name_column, "name_column")
        self.names = self.cells(self.name_index, range(len(self.rows)))
        tips.check_clear(self.names)
        self.keys = [tips.key(name) for name in self.names]
        self.matched = [row for row, key in enumerate(self.keys) if key in tips]
        if not self.matched:
            raise no_shared_names(self.names, tips)
        if options.name_column is None:
            self._note_rivals()

    def _read_header(self, grid: Grid) -> int:
        """Set the columns' titles, and return the index of the first row of data."""
        names = self.name_index
        matched = [i for i, row in enumerate(grid.rows) if self.tips.knows(cell(row, names))]
        given = grid.header_row or self.options.header_row
        if given and given not in grid.numbers:
            raise InputError(f"Row {given:,} is empty, so it is no header.", "header_row")
        if given is None:
            at = layout.find_header(grid, names, matched)
        else:
            at = grid.numbers.index(given) if given else None
        start = layout.first_data_row(grid, matched) if at is None else at + 1
        matched = [index for index in matched if index >= start]
        if not matched:
            raise InputError(f"No row below row {given:,} names a tip.", "header_row")
        header = None if at is None else layout.align_header(grid, at, names, matched)
        layout.check_widths(grid, header, matched)
        width = max(len(header or []), *(len(grid.rows[index]) for index in matched))
        self.header, self.titles = header or [], layout.column_titles(header, width)
        if at is None:
            text = "The table has no header, so its columns are 'column 1', 'column 2' and so on."
            self.notes.append(note("info", "no_header", text, "header_row"))
        elif at > 0:
            text = f"The header is row {grid.numbers[at]:,}; what stands above it is skipped."
            self.notes.append(note("info", "title", text, "header_row"))
        return start

    def _note_rivals(self) -> None:
        """Other columns of names. A tie that pairs tips with other rows leaves them in doubt."""
        chosen, most = self.titles[self.name_index], self._most
        keys = [self.keys[row] for row in self.matched]
        for column, (title, count) in enumerate(zip(self.titles, self._counts, strict=False)):
            if count == most and list(map(self.tips.key, self.cells(column))) != keys:
                text = (
                    f"The columns '{chosen}' and '{title}' match as many tips, but in different "
                    "rows. Choose one with 'name_column'."
                )
                self.notes.append(note("blocking", "name_columns", text, "name_column"))
            elif most / 2 < count <= most - 1:
                text = (
                    f"Names are taken from '{chosen}', which matches {math.ceil(most):,} tips. "
                    f"The column '{title}' matches {math.ceil(count):,}; 'name_column' chooses it."
                )
                self.notes.append(note("info", "name_columns", text, "name_column"))

    def _is_names(self, column: int) -> bool:
        """The names, their equals, and the row numbers that R and pandas put first, untitled."""
        if column == 0 and self.header[:1] == [""] and all(map(str.isdecimal, self.cells(0))):
            return True
        return column == self.name_index or self._counts[column] == self._most

    def find(self, title: str, key: str | None = None) -> int:
        """The column with this title, spelled in any way that fits only one, or this number."""
        if title in self.titles:
            return self.titles.index(title)
        for form in (fold, _letters):
            found = [i for i, each in enumerate(self.header) if each and form(each) == form(title)]
            if len(found) == 1:
                return found[0]
            if found:
                same = listing([self.titles[index] for index in found])
                raise InputError(f"Several columns are called '{title}'. Choose from {same}.", key)
        number = _BY_NUMBER.fullmatch(fold(title))
        if number and not self.header and 0 < int(number[1]) <= len(self.titles):
            return int(number[1]) - 1
        close = suggest([title], self.titles)
        hint = f" Did you mean '{close[0].tip}'?" if close else ""
        for place, row in self._top:
            if title and title in row:
                hint = f" If row {place:,} is the header, set 'header_row' to {place}."
        raise InputError(
            f"There is no column '{title}'.{hint} The columns are {listing(self.titles, 20)}.", key
        )

    def cells(self, column: int, rows: Sequence[int] | None = None) -> list[str]:
        """By default, of the rows that match a tip."""
        return [cell(self.rows[row], column) for row in (self.matched if rows is None else rows)]

    def values(self, column: int, rows: Sequence[int]) -> Floats:
        def where(index: int) -> str:
            row = rows[index]
            return (
                f"in column '{self.titles[column]}', row {self.numbers[row]:,} ({self.names[row]})"
            )

        decimal, missing = self.options.decimal, self.options.missing_values
        return read_numbers(self.cells(column, rows), where, decimal, missing, lambda: self._marks)

    def states(self, column: int, rows: Sequence[int]) -> list[str | None]:
        return read_states(self.cells(column, rows), self.options.missing_values)

    @lazy
    def _marks(self) -> set[str]:
        columns = (self.cells(column, self.matched[:300]) for column in range(len(self.titles)))
        return sure_marks(c for cells in columns if mostly_numbers(cells, None) for c in cells)

    @lazy
    def rows_by_key(self) -> dict[str, list[int]]:
        """The rows of each species, whether or not it is in the tree."""
        found: dict[str, list[int]] = {}
        for row, key in enumerate(self.keys):
            if key in self.tips or self.names[row].lower() not in MISSING:
                found.setdefault(key, []).append(row)
        return found

    @lazy
    def rows_without_name(self) -> list[int]:
        named = self.rows_by_key
        return [
            number for number, key in zip(self.numbers, self.keys, strict=True) if key not in named
        ]

    def is_numeric(self, column: int) -> bool:
        missing = self.options.missing_values
        return not self._is_names(column) and mostly_numbers(self.cells(column), missing)

    def describe(self, column: int) -> Column:
        found = Column(name=self.titles[column], type="names", values=0)
        filled = [True] * len(self.matched)
        if self.is_numeric(column):
            found.type = "number"
            try:
                filled = (~np.isnan(self.values(column, self.matched))).tolist()
            except InputError as error:
                found.problem = str(error)
        measured = found.type == "number" and not found.problem
        many = len(set(self.cells(column))) > 5 * _FEW_STATES
        if not self._is_names(column) and not (measured and many):
            states = self.states(column, self.matched)
            distinct = set(filter(None, states))
            found.states = sorted(distinct) if len(distinct) <= _FEW_STATES else []
            filled = filled if measured else [state is not None for state in states]
            if found.type == "names":
                found.type = "text" if distinct else "empty"
        found.values = len({self.keys[row] for row in compress(self.matched, filled)})
        return found

    def short_rows(self) -> Note | None:
        short = [row for row in self.matched if len(self.rows[row]) < len(self.header)]
        if not short or not self.header[-1]:
            return None
        text = (
            f"The table has {counted(len(short), 'row')} with too few cells, the first of them row "
            f"{self.numbers[short[0]]:,}. The last cells are taken as missing."
        )
        return note("warning", "short_rows", text)


def _letters(title: str) -> str:
    """What is left of a title when R, or a person, has changed its punctuation."""
    parts = re.findall(r"\d+|[^\W\d]", fold(title))  # so that X1.1 is not X11
    return " ".join(parts) or title
