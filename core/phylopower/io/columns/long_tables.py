"""Finding that a column's rows hold different variables or units, as a long table's do."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from phylopower.errors import listing
from phylopower.io.account import Note, as_json, note
from phylopower.io.columns.contents import Columns
from phylopower.io.columns.titles import SIGNED, SIZES, title_words, vocabulary
from phylopower.io.columns.units import is_unit, unit_key
from phylopower.io.lazy import lazy
from phylopower.io.tables.cells import filled_cells
from phylopower.numerics.arrays import Floats

_VARIABLES = vocabulary(
    """trait traits traitname dataname variable variables var parameter param measurement
    measurementtype measure metric character attribute property quantity feature analyte merkmal
    messgrosse variavel variabile variabel rasgo caracter caractere parametre parametro mesure
    medida kenmerk"""
)
_UNITS = vocabulary("unit units unitname uom einheit unite unidad unidades unidade unita eenheid")
_VALUES = vocabulary(
    "value values val stdvalue result amount wert messwert valeur valor valore waarde varde"
)
_ORIGINAL = vocabulary("orig original verbatim raw")
_FILLERS = vocabulary("name type id label code std str standard of data measured de nom nombre")
# What tells one specimen or record from another. Such rows may differ widely, yet be one trait.
_SPECIMENS = vocabulary(
    """sex gender sexe sexo geschlecht male female males females m f locality location site country
    region population plot island voucher specimen individual museum collector observer source
    reference author dataset study year date month season replicate rep stage adult juvenile caste
    morph subspecies"""
)
_QUANTITIES = (SIZES | SIGNED) - vocabulary("m g z long range slope age days months years")
# The units of a kind of quantity, and the words in the titles of such quantities.
_DIMENSIONS = {
    vocabulary("mg g kg t lb oz"): vocabulary("mass weight wt bodymass"),
    vocabulary("mm cm m km in ft"): vocabulary("length height width diameter svl"),
}
_MOST_COMPARED = 10


class LongTable:
    """The columns of a table that may say what each row measures, and in what unit."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.table = columns, columns.table
        self._found: dict[int, Note | None] = {}

    def mixture(self, column: int) -> Note | None:
        """Why the rows of this column cannot be taken as one trait, if they cannot."""
        if column not in self._found:
            self._found[column] = next(self._mixtures(column), None)
        return self._found[column]

    def mixed_values(self) -> Note | None:
        """The first such note of any column of values, even one that mixes words with numbers."""
        return next(filter(None, map(self.mixture, self._measurements)), None)

    def _mixtures(self, column: int) -> Iterator[Note]:
        if not (self._variables or self._units or self.columns.has_repeats):
            return
        found = self.columns.numbers(column)
        if found and not found.problem:
            at = np.flatnonzero(~np.isnan(found.values)).tolist()
        else:
            at = filled_cells(self.table.cells(column), self.table.options.missing_values)
        rows = [self.table.matched[index] for index in at]
        keys = [self.table.keys[row] for row in rows]
        is_generic = not self._words[column].isdisjoint(_VALUES)
        # What is the same in all of a species' rows, such as its diet, belongs to the species.
        differs = _vary_within(keys, self.table.cells(column, rows))
        variables = [other for other in self._variables if other != column]
        for other in variables:
            levels = self._levels(other, rows)
            if len(_distinct(levels)) > 1 and (
                is_generic or (differs and _vary_within(keys, levels))
            ):
                yield self._refusal(column, other, levels, "variables")
        for other in self._units:
            if self._is_unit_of(other, column):
                levels = self._levels(other, rows)
                if len(set(map(unit_key, _distinct(levels)))) > 1:
                    yield self._refusal(column, other, levels, "units")
        if not differs or not found:
            return
        for other in (other for other in self._varying_within_species if other != column):
            levels = self._levels(other, rows)
            # Beside a column that names one variable, other names are only its synonyms.
            may_name = not variables and self.columns.described[other].type == "text"
            named = may_name and _name_quantities(levels) and _vary_within(keys, levels)
            if named or _are_variables(keys, levels, found.values[at], is_generic and may_name):
                yield self._refusal(column, other, levels, "variables", is_guess=True)

    @lazy
    def _words(self) -> list[set[str]]:
        return list(map(set, self.columns.titles.words))

    def _levels(self, column: int, rows: Sequence[int]) -> list[str | None]:
        return self.columns.states(column, rows).of_cells

    @lazy
    def _labels(self) -> list[int]:
        """The columns that could label rows, less those that the user says are mere IDs."""
        return [
            index
            for index, column in enumerate(self.columns.described)
            if column.type == "text" or column.role in ("id", "character")
            if self.columns.given_roles.get(index) != "id"
        ]

    @lazy
    def _variables(self) -> list[int]:
        """The columns that say which variable a row holds: first by name, then by ID number."""
        described, found = self.columns.described, []
        for column in self._labels:
            words = self._words[column]
            named = words - _FILLERS <= _VARIABLES and not words.isdisjoint(_VARIABLES)
            named = named or words in ({"data", "name"}, {"data", "id"})
            # Numbers under "measurement" count the repeats of one measurement.
            is_id = "id" in words and "measurement" not in words
            if named and (is_id or ("id" not in words and described[column].type == "text")):
                found.append(column)
        return sorted(found, key=lambda column: described[column].type != "text")

    @lazy
    def _units(self) -> list[int]:
        found = []
        for column in self._labels:
            described, words = self.columns.described[column], self._words[column]
            states = described.states
            # Single letters alone are more likely sizes or sexes.
            by_cells = all(map(is_unit, states)) and any(len(state) > 1 for state in states)
            by_title = not words.isdisjoint(_UNITS) and (
                words <= _UNITS | _FILLERS | _ORIGINAL | _VARIABLES | _VALUES
                or any(map(is_unit, states))
                or bool(self._named_after(column))
            )
            by_cells = by_cells and words.isdisjoint(_SPECIMENS) and not _are_capitals(states)
            if described.type == "text" and (by_title or by_cells):
                found.append(column)
        return found

    @lazy
    def _measurements(self) -> list[int]:
        """The measurements, and columns such as 'value', which may mix words with numbers."""
        return [
            index
            for index, column in enumerate(self.columns.described)
            if column.role == "measurement" or not self._words[index].isdisjoint(_VALUES)
            if self._words[index].isdisjoint(_UNITS)
        ]

    def _named_after(self, unit: int) -> list[int]:
        """The columns that a column of units is named after, as mass_unit is after mass."""
        own = self._words[unit] - _UNITS - _FILLERS
        numbers = (i for i, each in enumerate(self.columns.described) if each.type == "number")
        return [column for column in numbers if own <= self._words[column]] if own else []

    def _is_unit_of(self, unit: int, column: int) -> bool:
        if namesakes := self._named_after(unit):
            return column in namesakes
        if not self._words[unit].isdisjoint(_ORIGINAL):
            return False  # the values were converted from these units
        generic = [c for c in self._measurements if not self._words[c].isdisjoint(_VALUES)]
        units = set(map(unit_key, self.columns.described[unit].states))
        titles = {word for kind, words in _DIMENSIONS.items() if units <= kind for word in words}
        fitting = [other for other in self._measurements if titles & self._words[other]]
        fitting = fitting or self._measurements
        before = [other for other in fitting if other < unit]
        return column in (generic or before[-1:] or fitting[:1])

    @lazy
    def _varying_within_species(self) -> list[int]:
        """The columns that differ within species, and whose titles do not explain why."""
        rows = self.table.matched
        keys = [self.table.keys[row] for row in rows]
        return [
            column
            for column in self._labels
            if self._words[column].isdisjoint(_SPECIMENS) and column not in self._units
            if _vary_within(keys, self._levels(column, rows))
        ]

    def _refusal(
        self, column: int, other: int, levels: list[str | None], what: str, is_guess: bool = False
    ) -> Note:
        title, label, names = self.table.titles[column], self.table.titles[other], _distinct(levels)
        example = as_json({label: names[0]})
        text = (
            f"The rows of column '{title}' {'seem to ' * is_guess}hold different {what}: column "
            f"'{label}' has {listing(names, 10)}. They cannot be averaged or analysed as one "
            f"trait. Choose the rows of one with 'select_rows', such as {example}."
        )
        if what == "units":
            text += " Or convert the values to one unit."
        if what == "variables" or not any(map(is_unit, names)):
            given = (self.table.options.column_roles or {}) | {label: "id"}
            text += f" If they are all one trait, set 'column_roles' to {as_json(given)}."
        return note("blocking", "long_table", text, "select_rows")


def _are_capitals(states: Sequence[str]) -> bool:
    """States in capitals, such as MA and MI, are more likely places than units."""
    return all(state.isalpha() and state.isupper() for state in states)


def _distinct(levels: Sequence[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, levels)))


def _vary_within(keys: Sequence[str], levels: Sequence[str | None]) -> bool:
    pairs = {(key, level) for key, level in zip(keys, levels, strict=True) if level}
    return len(pairs) > len({key for key, _ in pairs})


def _commonest(levels: Sequence[str | None]) -> list[str]:
    return [level for level, _ in Counter(filter(None, levels)).most_common(_MOST_COMPARED)]


def _name_quantities(levels: Sequence[str | None]) -> bool:
    """Whether most levels name a quantity, as 'wing length' and 'tail length' do."""
    named = [not _QUANTITIES.isdisjoint(title_words(level)) for level in _commonest(levels)]
    return sum(named) > max(1, len(named) / 2)


def _are_variables(
    keys: Sequence[str], levels: Sequence[str | None], values: Floats, is_generic: bool
) -> bool:
    """Whether levels that recur from species to species stand for different quantities."""
    common = _commonest(levels)
    words = [set(title_words(level)) for level in common]
    if 2 * sum(bool(each) and each <= _SPECIMENS | {"w"} for each in words) >= len(words):
        return False
    by_level: dict[str | None, dict[str, float]] = {level: {} for level in common}
    for key, level, value in zip(keys, levels, values.tolist(), strict=True):
        if level in by_level and not np.isnan(value):
            by_level[level].setdefault(key, value)
    first, *rest = by_level.values()
    for other in rest:
        pairs = np.array([(value, other[key]) for key, value in first.items() if key in other])
        if len(pairs) >= 3 and _differ(pairs[:, 0], pairs[:, 1], is_generic):
            return True
    return False


def _differ(one: Floats, other: Floats, is_generic: bool) -> bool:
    """Whether the same species' values are too unlike to be repeats of one measurement."""
    apart = one.max() < other.min() or other.max() < one.min()
    small, large = sorted(float(np.median(np.abs(each))) for each in (one, other))
    one_way = len(one) >= 5 and max((one < other).mean(), (one > other).mean()) >= 0.9
    if apart and (len(one) >= 8 or large > 3 * small):
        return True
    # A title such as "value" says that the table is long, so less evidence will do.
    if is_generic and len(one) >= 5:
        between = min(one.std(), other.std())
        return bool(np.median(np.abs(one - other)) > 0.6 * between)
    return bool(one_way and large > 4 * small)
