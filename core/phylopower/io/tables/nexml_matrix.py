"""The character matrices of a NeXML file, read by DendroPy."""

import math
from typing import Any
from xml.etree.ElementTree import Element

import dendropy

from phylopower.errors import InputError
from phylopower.io.limits import Limits
from phylopower.io.tables.grids import Grid
from phylopower.io.tables.matrices import EITHER, Matrix, join_matrices, with_state_sets
from phylopower.io.trees.nexml import STATE_SETS, NexmlBlocks, cause_of, trait_type


def nexml_matrices(text: str, limits: Limits) -> Grid:
    return join_matrices("NeXML", _Matrices(text, limits), limits)


class _Matrices(NexmlBlocks[Matrix]):
    def begin(self, tag: str, attributes: dict[str, str]) -> Element | None:
        kind = trait_type(attributes) if tag == "characters" else None
        self.lines: list[tuple[int, int]] = []  # of the rows, with their places
        self.characters: set[str | None] = set()
        self.states: set[str | None] = set()
        self.elements = 0
        self.continuous = "Continuous" in (kind or "")
        return Element(tag, {"xsi:type": kind}) if kind else None

    def check(self, element: Element) -> None:
        get = element.get
        self.elements += 1
        if element.tag == "row":
            self.lines.append((self.line, self.at))
        elif element.tag == "char":
            self.characters.add(get("id"))
        elif element.tag in ("state", *STATE_SETS):
            self.states.add(get("id"))
        elif element.tag == "cell" and get("char") not in self.characters:
            raise InputError("A cell names a character that is not listed before it")
        elif element.tag == "cell" and self.continuous:
            element.set("state", _measurement(get("state", "")))
        elif element.tag == "cell" and get("state") not in self.states:
            raise InputError("A cell names a state that is not listed before it")
        self.limits.check_cells(4 * self.elements)  # an element costs about as much as four cells

    def end(self, tag: str, text: str) -> None:
        if tag == "seq" and self._open[-1] is not None:
            values = text.split() if self.continuous else list("".join(text.split()))
            text = " ".join(map(_measurement, values) if self.continuous else values)
        super().end(tag, text)

    def finish(self, block: Element) -> None:
        _share_characters(block)
        characters = list(block.iter("char"))
        self.limits.check_cells(len(self.lines) * len(characters))
        for row, (_, at) in zip(block.iter("row"), self.lines, strict=True):
            if row.find("seq") is not None and _length(row) != len(characters):
                self.at = at
                raise InputError(f"A row has {_length(row):,} values, not {len(characters):,}")
        try:
            (matrix,) = dendropy.DataSet.get(
                data=self.document(block), schema="nexml"
            ).char_matrices
        except Exception as error:
            raise InputError(f"The matrix cannot be read ({cause_of(error)})") from None
        # DendroPy keeps the labels of neither characters nor states.
        labels = {
            states.get("id"): {state.get("symbol"): state.get("label") for state in states}
            for states in block.iter("states")
        }
        column_of = {id(each): column for column, each in enumerate(matrix.character_types)}
        sequences = {taxon.label: matrix[taxon] for taxon in matrix}
        titles = {n: each.get("label", "") for n, each in enumerate(characters, 1)}
        found = Matrix(titles, [], () if self.continuous else titles)
        for row, (line, _) in zip(block.iter("row"), self.lines, strict=True):
            cells = [""] * len(characters)
            # DendroPy closes up the gap of a missing measurement, so each is placed by its type.
            for value, character, _ in sequences[row.get("otu", "")].cell_iter():
                if value is not None:
                    column = column_of[id(character)]
                    cells[column] = _cell(value, labels.get(characters[column].get("states"), {}))
            found.rows.append(
                (line, self.taxa.get(row.get("otu", "")) or row.get("otu", ""), cells)
            )
        for column in range(0 if self.continuous else len(characters)):
            spelt = with_state_sets([cells[column] for *_, cells in found.rows])
            for (*_, cells), cell in zip(found.rows, spelt, strict=True):
                cells[column] = cell
        self.found.append(found)


def _length(row: Element) -> int:
    return len(row.findall("cell")) or len(row.findtext("seq", "").split())


def _share_characters(block: Element) -> None:
    """DendroPy's writer can declare a nameless character for each cell. Match those by order."""
    rows, form = list(block.iter("row")), block.find("format")
    if form is None or len(rows) < 2:
        return
    characters, width = form.findall("char"), _length(rows[0])
    used = [cell.get("char") for cell in block.iter("cell")]
    one_each = len(characters) == width * len(rows) and len(set(used)) == len(used)
    if one_each and all(_length(row) == width for row in rows):
        if any(character.get("label") for character in characters):
            return
        form[:] = [*form.findall("states"), *characters[:width]]
        for row in rows:
            for cell, character in zip(row.findall("cell"), characters, strict=False):
                cell.set("char", character.get("id", ""))


def _measurement(text: str) -> str:
    """DendroPy refuses the marks of a missing measurement."""
    if text.strip() in ("", "?", "-", "NA"):
        return "nan"
    try:
        float(text)
    except ValueError:
        raise InputError(f"The value {text[:30]!r} is not a number") from None
    return text


def _cell(value: Any, labels: dict[str | None, str | None]) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value)
    if value.symbol in ("-", "?"):
        return ""
    if value.state_denomination != dendropy.StateAlphabet.FUNDAMENTAL_STATE:
        return EITHER.join(_cell(member, labels) for member in value.member_states or ())
    return labels.get(value.symbol) or str(value.symbol)
