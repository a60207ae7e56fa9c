"""The character matrices of a NEXUS or NeXML file, joined into one table."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from phylopower.errors import InputError
from phylopower.io.limits import Limits
from phylopower.io.names.spelling import fold
from phylopower.io.tables.grids import Grid, gather

EITHER = "\x1f"  # between the states of one cell, until its column is whole


class Matrix(NamedTuple):
    titles: dict[int, str]  # by the character's number, from 1; "" if it has no name
    rows: list[tuple[int, str, list[str]]]  # the line in the file, the taxon and its cells
    discrete: Collection[int]  # the numbers of the characters that have states
    respects_case: bool = False


def with_state_sets(cells: Sequence[str]) -> list[str]:
    """One character's cells. A cell of several states becomes {a&b}, or "" if it allows all."""
    certain, spelt = {cell for cell in cells if cell and EITHER not in cell}, {}
    for cell in {cell for cell in cells if EITHER in cell}:
        states = cell.split(EITHER)
        is_telling = len(certain) > 1 and not certain <= {*states} and all(states)
        spelt[cell] = f"{{{'&'.join(states)}}}" if is_telling and "&" not in cell else ""
    return [spelt.get(cell, cell) for cell in cells]


def join_matrices(form: str, matrices: Iterable[Matrix], limits: Limits) -> Grid:
    """A row is numbered by the line on which its taxon first has values."""
    header, counted = ["taxon"], 0
    table: dict[str, tuple[int, list[str]]] = {}
    discrete, cased = set[str](), set[str]()
    for titles, rows, with_states, respects_case in matrices:
        before = len(header)
        header += [title or f"character {counted + number}" for number, title in titles.items()]
        named = {
            title for n, title in zip(titles, header[before:], strict=True) if n in with_states
        }
        discrete |= named
        cased |= named if respects_case else set()
        counted += max(titles, default=0)
        for line, name, cells in rows:
            row = table.setdefault(fold(name), (line, [name]))[1]
            if len(row) > before:
                raise InputError(f"The matrix has a second row for '{name}', at line {line:,}.")
            limits.check_cells(len(header) * len(table))
            row += [""] * (before - len(row)) + cells
    if not table:
        raise InputError(f"The {form} file holds no continuous or standard character matrix.")
    body = [(line, row + [""] * (len(header) - len(row))) for line, row in table.values()]
    grid = Grid(f"{form} character matrix", *gather([(1, header), *body], limits), header_row=1)
    return replace(grid, discrete=discrete, cased=cased)
