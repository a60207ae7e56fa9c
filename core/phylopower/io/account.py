"""The account of what was read, changed and dropped, and its section of a report."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from phylopower.errors import InputError
from phylopower.report.document import Block, Section, Table, Text
from phylopower.report.notebook import blocks_html, blocks_text
from phylopower.report.numbers import counted
from phylopower.schema import Record, Schema
from phylopower.trees.tree import Ultrametric

# Raise this whenever the same bytes would be read differently: a stored account is then stale.
READER_VERSION = 4

Level = Literal["info", "change", "warning", "blocking"]
Role = Literal["measurement", "character", "id", "standard_error"]
ROLE_WORDS: dict[Role, str] = {
    "measurement": "measurement",
    "character": "character",
    "id": "ID",
    "standard_error": "standard error",
}
_MOST_NAMES = 300
MOST_COLUMNS = 100
_DATING = {"exact": "ultrametric", "rounded": "ultrametric up to rounding", "no": "not ultrametric"}


class Note(Schema):
    level: Level
    """A `change` was made for the analysis. A `blocking` note stops it until `option` is set."""
    topic: str
    text: str
    option: str | None = None
    """The spec key that settles the matter."""

    def error(self) -> InputError:
        return InputError(self.text, self.option)


def note(level: Level, topic: str, text: str, option: str | None = None) -> Note:
    return Note(level=level, topic=topic, text=text, option=option)


def as_json(value: object) -> str:
    """An option's value as the user should type it."""
    return json.dumps(value, ensure_ascii=False)


class Column(Schema):
    """A column of the trait table, judged by the rows that match a tip."""

    name: str
    type: Literal["names", "number", "text", "empty"]
    role: Role | None = None
    """What the column holds. Only a measurement is analysed as a continuous trait by default."""
    doubt: str | None = None
    """What the role rests on, where it could well be wrong. `column_roles` overrules it."""
    unit: str | None = None
    """The unit that follows the numbers in the cells."""
    values: int
    """How many tips have a value."""
    states: list[str] = Field(default=[])
    """The distinct values, if there are few. A column with two is a binary trait."""
    problem: str | None = None
    """Why a column of numbers cannot be analysed as it stands."""


class Suggestion(Schema):
    """A likely match, which is applied only if it is given under `synonyms`."""

    row: str
    tip: str


class Use(Schema):
    """What an analysis took from one column."""

    file: str
    column: str
    tips: int
    """How many tips have a value."""
    dropped: dict[str, list[str]] = Field(default={})
    """The tips that were pruned, by reason."""
    unknown: dict[str, list[str]] = Field(default={})
    """The tips that were kept without a value, by reason."""
    predictor: bool = False
    """The column predicts the trait, whose own entry counts the species that have them all."""
    notes: list[Note] = Field(default=[])


class Account(Record):
    """The figures describe one tree as read, without a root edge, before mending or pruning."""

    reader_version: int = READER_VERSION
    tree_file: str = ""
    tree_format: str = ""
    trees: int
    """How many trees the file holds."""
    trees_kept: int = 1
    """How many are left by the choice, burn-in and thinning."""
    tree_number: int = 1
    """The tree that is described: the first of those kept."""
    tips: int
    height: float
    total_length: float
    ultrametric: Ultrametric
    tip_spread: float = 0.0
    """The range of the tips' depths, as a share of the height."""
    regimes: list[str] = Field(default=[])
    """The states of a SIMMAP tree's own painting."""

    traits_file: str | None = None
    traits_format: str | None = None
    sheets: list[str] = Field(default=[])
    sheet: str | None = None
    name_column: str | None = None
    rows: int | None = None
    columns: list[Column] = Field(default=[])
    matched: int | None = None
    """How many tips have a row."""
    tips_without_data: list[str] = Field(default=[])
    rows_without_tip: list[str] = Field(default=[])
    rows_without_name: list[int] = Field(default=[])
    """Row numbers, as an editor or a spreadsheet shows them."""
    repeated: dict[str, int] = Field(default={})
    """The number of rows of each tip that has several."""
    suggestions: list[Suggestion] = Field(default=[])

    notes: list[Note] = Field(default=[])
    used: list[Use] = Field(default=[])
    """In a result, the columns that the analysis used."""

    def __str__(self) -> str:
        return blocks_text(account_section(self).blocks)

    def _repr_html_(self) -> str:
        return blocks_html(account_section(self).blocks)


def account_section(account: Account) -> Section:
    blocks: list[Block] = [Text(text=_tree(account))]
    if account.matched is not None:
        blocks.append(Text(text=_table(account)))
    blocks += map(_note, account.notes)
    blocks += _unmatched(account)
    for use in account.used:
        blocks += _use(use)
    if account.columns and not account.used:
        blocks.append(columns_table(account.columns))
    return Section(heading="What was read", blocks=blocks)


def _names(names: Sequence[object]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more, all in the JSON" * (len(names) > _MOST_NAMES)
    return ", ".join(map(str, names[:_MOST_NAMES])) + more


def _note(note: Note) -> Text:
    return Text(text=note.text, warning=note.level in ("warning", "blocking"))


def _tree(account: Account) -> str:
    which = f"tree {account.tree_number:,} of {account.trees:,}, " if account.trees > 1 else ""
    painted = f" Its SIMMAP states are {_names(account.regimes)}." if account.regimes else ""
    return (
        f"{account.tree_file} ({account.tree_format}): {which}{account.tips:,} tips, height "
        f"{account.height:.6g}, total length {account.total_length:.6g}, "
        f"{_DATING[account.ultrametric]}.{painted}"
    )


def _table(account: Account) -> str:
    sheet = f", sheet '{account.sheet}'" if account.sheet else ""
    return (
        f"{account.traits_file} ({account.traits_format}{sheet}): "
        f"{counted(account.rows or 0, 'row')}, with names in '{account.name_column}'. "
        f"{account.matched:,} of the {account.tips:,} tips are matched."
    )


def _unmatched(account: Account) -> Iterator[Block]:
    lists: dict[str, Sequence[object]] = {
        "Tips without a row": account.tips_without_data,
        "Rows without a tip, left out": account.rows_without_tip,
        "Rows without a name, left out, by number": account.rows_without_name,
    }
    for title, names in lists.items():
        if names:
            yield Text(text=f"{title} ({len(names):,}): {_names(names)}.")
    if account.suggestions:
        yield Table(
            caption="Possible matches. None is applied unless it is given under 'synonyms'.",
            columns=["In the table", "In the tree"],
            rows=[[each.row, each.tip] for each in account.suggestions[:_MOST_NAMES]],
        )


def _use(use: Use) -> Iterator[Block]:
    text = f"Column '{use.column}' of {use.file} gives a value for {counted(use.tips, 'tip')}."
    for fate, reasons in (("Pruned", use.dropped), ("Kept as unknown", use.unknown)):
        for reason, names in reasons.items():
            # Tips without a row are listed once, above.
            listed = "" if reason == "no row" else f" ({_names(names)})"
            text += f" {fate}: {counted(len(names), 'tip')} with {reason}{listed}."
    yield Text(text=text)
    yield from map(_note, use.notes)


def columns_table(columns: Sequence[Column]) -> Table:
    def remark(column: Column) -> str:
        states = column.states if column.type == "text" or column.role == "character" else []
        listed = ", ".join(states) + "." * bool(states and column.doubt)
        unit = f"In {column.unit}." if column.unit else None
        return column.problem or " ".join(filter(None, [listed, unit, column.doubt]))

    def role(column: Column) -> str:
        return ROLE_WORDS[column.role] if column.role else ""

    shown = columns[:MOST_COLUMNS]
    return Table(
        caption="Columns" if shown == columns else f"The first {len(shown)} columns",
        columns=["Column", "Type", "Role", "Tips with a value", "States or problems"],
        rows=[
            [each.name, each.type, role(each), f"{each.values:,}", remark(each)] for each in shown
        ],
    )
