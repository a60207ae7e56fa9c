"""What the columns of a table hold. Each is parsed once, when it is first needed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice, zip_longest
from weakref import proxy

import numpy as np

from phylopower.io.account import Column, Note, Role, as_json, note
from phylopower.io.columns import roles
from phylopower.io.columns.codes import CODES, RARE, Judgement, is_among_similar, judge
from phylopower.io.columns.numbers import (
    Numbers,
    bare_numbers,
    listed_numbers,
    mostly_quantities,
    read_numbers,
    shows_decimal,
)
from phylopower.io.columns.roles import FEW_STATES, Guess, Titles
from phylopower.io.columns.states import States, in_order, read_states
from phylopower.io.lazy import lazy
from phylopower.io.tables.cells import filled_cells, mostly_numbers
from phylopower.io.tables.grids import cell
from phylopower.io.tables.table import Table
from phylopower.numerics.arrays import Floats
from phylopower.report.numbers import counted

_ROWS_FOR_MARKS = 300


class Columns:
    """A table's columns, by index. A method that takes no rows reads those that match a tip."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._missing = table.options.missing_values
        self._listed = listed_numbers(self._missing)
        self._numbers: dict[int, Numbers | None] = {}
        self._judged: dict[tuple[int, float], Judgement] = {}

    @lazy
    def described(self) -> list[Column]:
        return list(map(self._describe, range(len(self.table.titles))))

    @lazy
    def titles(self) -> Titles:
        header = self.table.header + [""] * (len(self.table.titles) - len(self.table.header))
        columns = proxy(self)  # with no cycle, a large table is freed as soon as it is let go
        return Titles(header, lambda column: columns.numbers(column) is not None)

    @lazy
    def given_roles(self) -> dict[int, Role]:
        given = self.table.options.column_roles or {}
        return {self.table.find(title, "column_roles"): role for title, role in given.items()}

    def numbers(self, column: int) -> Numbers | None:
        """None unless the column is meant as numbers."""
        if column not in self._numbers:
            found = None if self.table.is_names(column) else self._if_numbers(column)
            self._numbers[column] = found and self._without_codes(column, self.table.matched, found)
        return self._numbers[column]

    def values(self, column: int, rows: Sequence[int]) -> Numbers:
        """Numbers in the order of `rows`. A problem names the file's first bad cell."""
        in_file = sorted(rows)
        found = self.numbers(column) if in_file == self.table.matched else None
        found = found or self._without_codes(column, in_file, self._parse(column, in_file))
        return replace(found, values=found.values[np.searchsorted(in_file, rows)])

    def states(self, column: int, rows: Sequence[int]) -> States:
        cased = cell(self.table.header, column) in self.table.cased
        is_all = rows is self.table.matched
        cells: Sequence[str] = self._cells[column] if is_all else self.table.cells(column, rows)
        if codes := self.state_codes(column):
            coded = np.isin(self._parse(column, rows).values, list(codes)).tolist()
            cells = ["" if is_code else text for text, is_code in zip(cells, coded, strict=True)]
        return read_states(cells, self._missing, cased)

    def state_codes(self, column: int) -> dict[float, int]:
        """The codes for a missing state. Unless the column is a character, 99 may be a count."""
        found = self.numbers(column)
        if found is None or not found.codes:
            return {}
        is_character = self._guess(column, found).role == "character"
        return {code: count for code, count in found.codes.items() if is_character or code < 0}

    @lazy
    def _marks(self) -> set[str]:
        """The decimal marks that the table's columns of numbers show beyond doubt."""
        rows, found = self.table.matched[:_ROWS_FOR_MARKS], set[str]()
        text = "".join("".join(self.table.rows[row]) for row in rows)
        for mark in (mark for mark in ".," if mark in text):
            columns = (self.table.cells(index, rows) for index in range(len(self.table.titles)))
            marked = (cells for cells in columns if mark in "".join(cells))
            if any(shows_decimal(cells, mark) and mostly_numbers(cells) for cells in marked):
                found.add(mark)
        return found

    def _if_numbers(self, column: int) -> Numbers | None:
        cells = self._cells[column]
        if bare := bare_numbers(cells, self.table.options, lambda: self._marks):
            return bare
        if mostly_quantities(cells, self._missing):
            return self._parse(column, self.table.matched)
        return None

    @lazy
    def _cells(self) -> list[tuple[str, ...]]:
        """Transposing all rows at once is far quicker than picking out each column."""
        rows, width = self.table.rows, len(self.table.titles)
        transposed = zip_longest(*(rows[row] for row in self.table.matched), fillvalue="")
        found = list(islice(transposed, width))
        return found + [("",) * len(self.table.matched)] * (width - len(found))

    def _parse(self, column: int, rows: Sequence[int]) -> Numbers:
        def where(index: int) -> str:
            return self.table.where(rows[index], column)

        cells = self.table.cells(column, rows)
        return read_numbers(cells, where, self.table.options, lambda: self._marks)

    def _in_all_rows(self, column: int, values: Floats) -> Floats:
        """Rows that match no tip also show what the column's values are like."""
        rows = range(len(self.table.rows))
        return values if len(values) == len(rows) else self._parse(column, rows).values

    def _without_codes(self, column: int, rows: Sequence[int], numbers: Numbers) -> Numbers:
        """Take the codes for missing values out of the numbers."""
        values, unit, problem = numbers.values, numbers.unit, numbers.problem
        title, codes, notes = self.table.titles[column], {}, []
        listed = values.tolist()
        present = CODES.intersection(listed) | self._listed.intersection(listed)
        for code in sorted(present, key=listed.index):
            count = listed.count(code)
            if unit == "%" and 0 < code <= 100 and code not in self._listed:
                continue
            judged = "missing" if code in self._listed else self._judge(column, code, values)
            has = f"Column '{title}' has {code:.12g} in {counted(count, 'cell')}"
            if code in self._listed or (judged == "missing" and self._missing is None):
                codes[code] = count
            elif judged == "doubt" and self._missing is None:
                row = rows[listed.index(code)]
                problem = problem or self._question(has, code, row)
            elif judged == "missing":
                text = (
                    f"{has}. That looks like a code for a missing value, but it is used as a "
                    "real value, because 'missing_values' does not list it."
                )
                notes.append(note("warning", "kept_code", text, "missing_values"))
            elif abs(code) >= RARE:
                text = f"{has}. It is used as a real value, not as a code for a missing one."
                notes.append(note("info", "kept_code", text, "missing_values"))
        if codes:
            values = np.where(np.isin(values, list(codes)), math.nan, values)
        return Numbers(values, unit, problem, codes, notes)

    def _judge(self, column: int, code: float, values: Floats) -> Judgement:
        words = self.titles.words[column]
        if code > 0 and roles.names_an_id(words):
            return "real"
        judged = self._judge_in_all_rows(column, code, values)
        if judged == "missing" or abs(code) < 99:
            return judged
        # The other rows may mislead, as a total at the foot of the table does.
        if len(values) < len(self.table.rows) and judge(code, values, words) == "missing":
            return "missing" if judged == "doubt" and code <= -RARE else "doubt"
        is_alone = abs(code) >= RARE and not is_among_similar(code, values)
        return "doubt" if is_alone and code in self._table_codes else judged

    def _judge_in_all_rows(self, column: int, code: float, values: Floats) -> Judgement:
        if (column, code) not in self._judged:
            whole = self._in_all_rows(column, values)
            self._judged[column, code] = judge(code, whole, self.titles.words[column])
        return self._judged[column, code]

    @lazy
    def _table_codes(self) -> set[float]:
        """The codes that some column uses beyond doubt."""
        found = set[float]()
        for column, words in enumerate(self.titles.words[: len(self.table.titles)]):
            if not roles.names_an_id(words) and (numbers := self._if_numbers(column)):
                for code in CODES.intersection(numbers.values.tolist()) - found:
                    is_plain = code <= -99 or code >= RARE  # -1 and 99 are often real elsewhere
                    if (
                        is_plain
                        and self._judge_in_all_rows(column, code, numbers.values) == "missing"
                    ):
                        found.add(code)
        return found

    def _question(self, has: str, code: float, row: int) -> Note:
        usual = [word for word in self._missing_words if word != f"{code:.12g}"]
        text = (
            f"{has}, first in {self.table.place(row)} ({self.table.names[row]}). That "
            "could be a real value or a code for a missing one. If it is a code, set "
            f"'missing_values' to {as_json([*usual, f'{code:.12g}'])}; if it is real, to "
            f"{as_json(usual)}."
        )
        return note("blocking", "missing_codes", text, "missing_values")

    @lazy
    def _missing_words(self) -> list[str]:
        """The table's marks of a missing value, all of which 'missing_values' must then list."""
        cells = list({text for row in self.table.matched for text in self.table.rows[row]} - {""})
        filled = {cells[index] for index in filled_cells(cells, None)}
        words = sorted(set(cells) - filled) or ["NA"]
        return list(dict.fromkeys(words + [f"{code:.12g}" for code in sorted(self._table_codes)]))

    @lazy
    def has_repeats(self) -> bool:
        return len({self.table.keys[row] for row in self.table.matched}) < len(self.table.matched)

    def _count_species(self, filled: Sequence[bool]) -> int:
        """How many different species the marked rows hold."""
        if not self.has_repeats:
            return sum(filled)
        return len({self.table.keys[row] for row in compress(self.table.matched, filled)})

    def is_declared_character(self, column: int) -> bool:
        """Whether the user or the file says so. Its numbers are then only the names of states."""
        if column in self.given_roles:
            return self.given_roles[column] == "character"
        return cell(self.table.header, column) in self.table.discrete

    def _guess(self, column: int, found: Numbers) -> Guess:
        if column in self.given_roles:
            return Guess(self.given_roles[column])
        if self.is_declared_character(column):
            return Guess("character")
        filled = ~np.isnan(found.values)
        distinct = set(found.values[filled].tolist())

        def in_all_rows() -> list[float]:
            if len(distinct) < filled.sum():  # row numbers never repeat
                return []
            values = self._in_all_rows(column, found.values)
            return list(values[~np.isnan(values)].tolist())

        species = self._count_species(filled.tolist())
        return roles.of_numbers(self.titles, column, distinct, species, in_all_rows)

    def _describe(self, column: int) -> Column:
        name = self.table.titles[column]
        if self.table.is_names(column):
            every_row = [True] * len(self.table.matched)
            return Column(name=name, type="names", values=self._count_species(every_row))
        found = self.numbers(column)
        if found is None:
            return self._describe_words(column)
        filled = ~np.isnan(found.values)
        role, doubt = self._guess(column, found)
        problem, states = found.problem, list[str]()
        if problem or len(set(found.values[filled][: 10 * FEW_STATES].tolist())) <= FEW_STATES:
            read = self.states(column, self.table.matched)
            if read.uncertain and role != "measurement":
                return self._describe_words(column)
            states = _few(set(filter(None, read.of_cells)))
            if problem:
                filled = np.array([state is not None for state in read.of_cells])
        return Column(
            name=name,
            type="number" if found.problem or filled.any() else "empty",
            role=role if filled.any() else None,
            doubt=doubt,
            unit=found.unit or None,
            values=self._count_species(filled.tolist()),
            states=states,
            problem=problem.text if problem and role != "id" else None,
        )

    def _describe_words(self, column: int) -> Column:
        states = self.states(column, self.table.matched).of_cells
        distinct = set(filter(None, states))
        species = self._count_species([state is not None for state in states])
        role = roles.of_words(self.titles.words[column], len(distinct), species)
        return Column(
            name=self.table.titles[column],
            type="text" if distinct else "empty",
            role=self.given_roles.get(column, role) if distinct else None,
            values=species,
            states=_few(distinct),
        )


def _few(states: set[str]) -> list[str]:
    return list(in_order(states)) if len(states) <= FEW_STATES else []
