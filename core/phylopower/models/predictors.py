"""The columns that a model's predictors add to its mean."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylopower.errors import InputError, listing
from phylopower.models.parameters import Parameter
from phylopower.models.terms import Term, Variable, term_name
from phylopower.numerics.arrays import Floats, Ints

MOST_COLUMNS = 100
# What is left of a column, as a share of its spread, when others explain it but for rounding.
_NOTHING_LEFT = 1e-5

Values = NDArray[Any]  # for each tip a number or, in a factor, the name of its level
# A column is a product: of numbers, whose level is None, and of 1 where a factor has this level.
Product = tuple[tuple[Variable, str | None], ...]


class Predictors(NamedTuple):
    names: tuple[str, ...]  # of each column, such as "diet=leaf"
    terms: tuple[str, ...]  # the term that each column belongs to, such as "diet"
    values: Floats  # (tips, columns), in the order of the tree's tips and the user's units
    spreads: Floats  # (columns,): their standard units. They are not centred, so 0 stays 0.
    products: tuple[Product, ...] = ()  # how each column is made
    variables: Mapping[Variable, Values] = {}  # from these, which are transformed already

    @property
    def standardised(self) -> Floats:
        return self.values / self.spreads

    @property
    def parts(self) -> dict[str, Term]:
        """The variables of each term."""
        pairs = zip(self.terms, self.products, strict=True)
        return {term: tuple(variable for variable, _ in each) for term, each in pairs}

    def columns_of(self, *terms: str) -> list[int]:
        return [column for column, term in enumerate(self.terms) if term in terms]

    def on_tips(self, tips: Ints) -> "Predictors":
        variables = {variable: values[tips] for variable, values in self.variables.items()}
        return self._replace(values=self.values[tips], variables=variables)

    def only(self, columns: Sequence[int]) -> "Predictors | None":
        if not columns:
            return None
        return self._replace(
            names=tuple(self.names[column] for column in columns),
            terms=tuple(self.terms[column] for column in columns),
            values=self.values[:, columns],
            spreads=self.spreads[list(columns)],
            products=tuple(self.products[column] for column in columns if self.products),
        )

    def at(self, variables: Mapping[Variable, Values]) -> Floats:
        """The columns for other values of the variables."""
        return _multiplied(self.products, variables)

    def coefficients(self, plain: Parameter, trait_spread: float) -> list[Parameter]:
        columns = zip(self.names, self.terms, self.spreads.tolist(), strict=True)
        return [
            plain._replace(
                name=f"{plain.name}[{name}]", term=term, scale=trait_spread / spread, zero=0.0
            )
            for name, term, spread in columns
        ]

    def check(self, y: Floats | None = None, beside: Mapping[str, Floats] = {}) -> None:
        """Refuse columns that the others determine, and a trait `y` that they determine.

        `beside` holds the model's other columns but for its intercept, by what to call each.
        """
        names = [*beside, *self.names]
        table = np.column_stack([*beside.values(), self.values, *([] if y is None else [y])])
        if (found := _first_mixture(table)) is None:
            return
        column, sources = found
        others = listing([names[source] for source in sources], 8)
        if column == len(names):
            raise InputError(
                f"The trait is fitted perfectly by {others}, which leaves no variation to model. "
                "If it was computed from that, or that from it, leave the predictor out."
            )
        if rare := self._too_rare(column - len(beside)):
            raise InputError(
                f"'{names[column]}' cannot be estimated: {rare}. Merge rare levels, or leave the "
                "interaction out."
            )
        if not sources:
            raise InputError(
                f"'{names[column]}' is the same for every species that is analysed, so its effect "
                "cannot be estimated. Leave it out"
                + (", or merge rare levels." if "=" in names[column] else ".")
            )
        raise InputError(
            f"'{names[column]}' is collinear with {others}: it can be computed from "
            f"{'them' if sources[1:] else 'that'}, so their effects cannot be told apart. "
            "Leave one of them out."
        )

    def _too_rare(self, column: int) -> str | None:
        """The group that has too few species for this column's interaction, in words."""
        if column < 0 or not self.products or len(own := self.products[column]) < 2:
            return None
        factors = [variable for variable, level in own if level is not None]
        counts = Counter(zip(*(self.variables[each].tolist() for each in factors), strict=True))
        for cell in product(*(levels_of(self.variables[each]) for each in factors)):
            if factors and counts[cell] <= (len(factors) < len(own)):  # a slope needs two
                group = " and ".join(map(_cell_name, zip(factors, cell, strict=True)))
                return f"{'only one' if counts[cell] else 'no'} species has {group}"
        return None


def build_predictors(terms: Sequence[Term], variables: Mapping[Variable, Values]) -> Predictors:
    """`variables` are transformed already, and have no missing values."""
    used = {variable: variables[variable] for term in terms for variable in term}
    levels = {variable: levels_of(values) for variable, values in used.items()}
    for variable, found in levels.items():
        if len(found) == 1:
            raise InputError(
                f"Column '{variable.column}' has only one level, '{found[0]}', among the species "
                "that are analysed. A factor needs two or more."
            )
    products: list[Product] = []
    for term in terms:
        products += _products(term, terms, levels, MOST_COLUMNS - len(products))
    with np.errstate(over="ignore", invalid="ignore"):
        values = _multiplied(products, used)
        spreads = values.std(axis=0)
    names = tuple(":".join(map(_cell_name, each)) for each in products)
    for name, spread in zip(names, spreads.tolist(), strict=True):
        if spread != 0 and not 1e-100 < spread < 1e100:
            raise InputError(f"Rescale '{name}': its spread is {spread:g}.")
    owners = tuple(term_name(tuple(variable for variable, _ in each)) for each in products)
    return Predictors(names, owners, values, np.where(spreads, spreads, 1), tuple(products), used)


def levels_of(values: Values) -> list[str]:
    """In the order of their names, whatever the case. Numbers have none."""
    is_factor = values.dtype.kind in "UO"
    return sorted(set(values.tolist()), key=lambda s: (s.casefold(), s)) if is_factor else []


def _products(
    term: Term, terms: Sequence[Term], levels: Mapping[Variable, list[str]], room: int
) -> Iterator[Product]:
    """As in R, a factor loses its first level only if the model has the term without it."""
    present = {frozenset[Variable](), *map(frozenset, terms)}
    kept: list[Sequence[str | None]] = [
        levels[v][frozenset(term) - {v} in present :] if levels[v] else (None,) for v in term
    ]
    if (count := math.prod(map(len, kept))) > room:
        raise InputError(
            f"'{term_name(term)}' needs {count:,} coefficients, which takes the model past the "
            f"limit of {MOST_COLUMNS}. Merge levels, or use fewer predictors."
        )
    cells = product(*kept)
    if all(own == levels[variable] for variable, own in zip(term, kept, strict=True)):
        next(cells)  # all of them add up to the intercept
    return (tuple(zip(term, cell, strict=True)) for cell in cells)


def _cell_name(cell: tuple[Variable, str | None]) -> str:
    return cell[0].name if cell[1] is None else f"{cell[0].name}={cell[1]}"


def _multiplied(products: Sequence[Product], variables: Mapping[Variable, Values]) -> Floats:
    columns = (
        [variables[v] if level is None else variables[v] == level for v, level in each]
        for each in products
    )
    return np.column_stack([np.prod(each, axis=0, dtype=float) for each in columns])


def transformed(variable: Variable, columns: Mapping[str, Values]) -> Values:
    values = np.asarray(columns[variable.column])
    if variable.transform is None:
        return values
    if levels_of(values) or values.min() <= 0:
        raise InputError(
            f"'{variable.name}' is undefined: '{variable.column}' has values that are not "
            "positive numbers."
        )
    return np.log(values) if variable.transform == "log" else np.log10(values)


def _first_mixture(table: Floats) -> tuple[int, list[int]] | None:
    """The first column that is a constant plus multiples of earlier ones, and which those are."""
    centred = table - table.mean(axis=0)
    varies = np.ptp(table, axis=0) > 1e-12 * np.abs(table).max(axis=0)
    unit = centred / np.where(varies, np.linalg.norm(centred, axis=0), np.inf)
    triangle = np.asarray(np.linalg.qr(unit, mode="r"))
    lost = np.flatnonzero(np.abs(triangle.diagonal()) < _NOTHING_LEFT)
    if not len(lost):
        return None
    column = int(lost[0])
    shares = np.linalg.solve(triangle[:column, :column], triangle[:column, column])
    return column, np.flatnonzero(np.abs(shares) > 100 * _NOTHING_LEFT).tolist()


def new_columns(old: Predictors | None, new: Predictors) -> list[int]:
    """The columns of `new` that neither those of `old` nor its own earlier ones determine."""
    table = np.column_stack([*([old.values] if old else []), new.values])
    columns = list(range(len(new.names) - table.shape[1], len(new.names)))
    while found := _first_mixture(table):
        table = np.delete(table, found[0], axis=1)
        del columns[found[0]]
    return [column for column in columns if column >= 0]
