"""The files of one analysis, as trees and traits."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from phylopower.errors import InputError, listing, located
from phylopower.io.account import Account, Column, Use
from phylopower.io.columns import categories, characters, predictors, traits
from phylopower.io.columns.categories import Binary
from phylopower.io.columns.contents import Columns
from phylopower.io.columns.long_tables import LongTable
from phylopower.io.columns.notes import column_notes, left_out_note
from phylopower.io.columns.traits import Matched, Trait
from phylopower.io.description import other_table_notes
from phylopower.io.files import Files
from phylopower.io.limits import Limits
from phylopower.io.names.spelling import fold
from phylopower.io.reading import Reading
from phylopower.io.source import Inputs, Source
from phylopower.io.tables.table import Table
from phylopower.io.trees.tree_file import Trees
from phylopower.numerics.arrays import Bools
from phylopower.trees.tree import Tree

__all__ = ["Binary", "Dataset", "Inputs", "Matched", "Source"]


class Dataset:
    """Inputs, and the options by which they are read. Nothing is read before it is needed."""

    def __init__(self, inputs: Inputs, reading: Reading, limits: Limits | None = None) -> None:
        self.inputs = inputs
        self.reading = reading
        self.limits = limits or Limits()
        self._files = Files(inputs, reading, self.limits)
        self._labelled: dict[tuple[str | None, str], Use] = {}
        self._predictors: dict[str, Use] = {}
        self._left_out: list[Column] = []
        self._long_tables: dict[Columns, LongTable] = {}

    def anew(self) -> "Dataset":
        """A copy for another analysis. It shares the parsed files, but starts a new account."""
        fresh = copy.copy(self)
        fresh._labelled, fresh._predictors, fresh._left_out = {}, {}, []
        return fresh

    @property
    def trees(self) -> Trees:
        """After choice, burn-in, thinning and mending. One-child nodes and paintings are kept."""
        return self._files.trees

    @property
    def tree(self) -> Tree:
        """The tree that an analysis of one tree uses."""
        return self.trees[0]

    @property
    def trait_table(self) -> Columns:
        """Its columns as parsed, to show. An analysis uses the methods below, which check them."""
        return self._files.traits

    def number_columns(self, besides: Iterable[str] = ()) -> list[Column]:
        """The trait table's columns of numbers, whatever their roles."""
        taken = set(map(fold, besides))
        columns = self._files.traits.described
        return [each for each in columns if each.type == "number" and fold(each.name) not in taken]

    def trait_columns(self) -> list[str]:
        """The trait table's measurements: not its IDs, standard errors or characters."""
        return [each.name for each in self.number_columns() if each.role == "measurement"]

    def default_traits(self, besides: Iterable[str] = ()) -> list[str]:
        """The measurements, for an analysis that names no trait. The account lists the rest."""
        columns = self.number_columns(besides)
        self._left_out = [each for each in columns if each.role != "measurement"]
        return [each.name for each in columns if each.role == "measurement"]

    def only_trait(self, besides: Iterable[str] = ()) -> str:
        """The table's one measurement."""
        besides = list(besides)
        with self._using("trait") as columns:
            names = self.default_traits(besides)
            if not names and (mixture := self._long_table(columns).mixed_values()):
                raise mixture.error()
            if not names and self._left_out:
                left_out = left_out_note(self._left_out).text
                raise InputError(f"The table has no measurement to use as the trait. {left_out}")
            if not names and self.number_columns():
                raise InputError(
                    "The table has no column of numbers besides those for predictors, regimes and "
                    "'se', and this analysis needs a trait."
                )
            return _only(columns.table, names, "of numbers")

    def titles(self) -> list[str]:
        """The titles of all the trait table's columns."""
        return self._files.traits.table.titles

    def title_of(self, column: str) -> str:
        """The trait table's own spelling of a column."""
        with self._using(None) as columns:
            return columns.table.titles[columns.table.find(column)]

    def table_columns(self, file: str) -> list[str]:
        """The columns of another table, without its names."""
        table = self._files.columns(file).table
        return [title for index, title in enumerate(table.titles) if index != table.name_index]

    def table_of(self, file: str | None, groups: Sequence[str]) -> Table:
        """The trait table; or another, whose rows may go by these names as well as the tree's."""
        return self._files.traits.table if file is None else self._files.table_of(file, groups)

    def cells(self, tree: Tree, column: str) -> list[str | None]:
        """A column's text for each tip, to show. A tip with several rows gets its first."""
        columns, table = self._files.traits, self._files.traits.table
        with located(table.file, "trait"):
            states = columns.states(table.find(column), range(len(table.rows))).of_cells
        return [states[rows[0]] if rows else None for rows in table.rows_of(tree.tip_names)]

    def continuous(
        self, tree: Tree, column: str | None, *, transform: str | None = None, se: str | None = None
    ) -> Matched:
        """A trait, with the tree pruned to the tips that have it. None is the only measurement.

        `se` is on the scale of the raw column, and goes through the transform by the delta method.
        """
        with self._using("trait") as columns:
            table = columns.table
            errors = None if se is None else table.find(se, "se")
        if column is None:
            column = self.only_trait([] if errors is None else [table.titles[errors]])
        with located(table.file, "trait"):
            index, join = self._one_variable(columns, column), self.reading.repeated_rows
            return traits.continuous(columns, tree, index, transform, errors, join)

    def predictor(
        self, tree: Tree, column: str, log: str | None, wanted: Bools
    ) -> predictors.Predictor:
        """A column on the unpruned tree, for an analysis of its `wanted` tips."""
        with self._using("predictors") as columns:
            index, join = self._one_variable(columns, column), self.reading.repeated_rows
            found = predictors.predictor(columns, tree, index, log, join, wanted)
        self._predictors.setdefault(found.use.column, found.use)
        return found

    def character_columns(self) -> list[str]:
        """The trait table's characters that have few enough states for a model."""
        columns = self._files.traits.described
        return [each.name for each in columns if each.role == "character" and each.states]

    def default_characters(self) -> list[str]:
        """The characters, if no trait is named. The account lists other possible ones."""
        numbers = (each for each in self.number_columns() if each.role == "measurement")
        self._left_out = [
            each for each in numbers if each.states and all(map(str.isdecimal, each.states))
        ]
        return self.character_columns()

    def character(self, tree: Tree, column: str | None, *, whole: bool = False) -> Matched:
        """A character, on the tips that have a row or the `whole` tree. None is the only one."""
        with self._using("trait") as columns:
            if column is None:
                column = _only(columns.table, self.character_columns(), "of states")
            return characters.character(columns, tree, self._one_variable(columns, column), whole)

    def binary(self, tree: Tree, column: str | None) -> Binary:
        """A two-state trait on the unpruned tree. None is the only character with two states."""
        with self._using("trait") as columns:
            if column is None:
                found = (each for each in columns.described if each.role == "character")
                paired = [each.name for each in found if len(each.states) == 2]
                column = _only(columns.table, paired, "with two states")
            return categories.binary(columns, tree, self._one_variable(columns, column))

    def labels(self, tree: Tree, column: str, file: str | None = None) -> list[str | None]:
        """A column of the trait table or another, by node, matched on tip and inner labels."""
        with self._using(None, file) as columns:
            labels, use = categories.labels(columns, tree, self._one_variable(columns, column))
        self._labelled.setdefault((file, column), use)
        return labels

    def uncertain_tips(self, tree: Tree, column: str, file: str | None) -> dict[int, set[str]]:
        """The possible states of each tip whose cell gives several, where `labels` gave None."""
        use = self._labelled[file, column]
        use.notes = [each for each in use.notes if each.topic != "uncertain_states"]
        with self._using(None, file) as columns:
            return characters.uncertain_tips(columns, tree, self._one_variable(columns, column))

    def account(self, *matches: Trait) -> Account | None:
        """What was read, changed and dropped, with what `matches` and others took from it."""
        if self.inputs.tree is None:
            return None
        predicting = list(self._predictors.values())
        uses = [predictors.with_all_predictors(match, predicting) for match in matches]
        uses += [*predicting, *self._labelled.values()]
        distinct: dict[tuple[str, str, int], Use] = {}
        for use in uses:
            distinct.setdefault((use.file, use.column, use.tips), use)
        others = dict.fromkeys(file for file, _ in self._labelled if file is not None)
        notes = [
            each for file in others for each in other_table_notes(self._files.columns(file).table)
        ]
        account = self._files.account
        notes = account.notes + notes + predictors.lacking_notes(predicting, list(matches))
        if self._left_out and matches:
            notes.append(left_out_note(self._left_out))
        if self.inputs.traits is not None and not uses:
            notes += column_notes(self._long_table(self._files.traits))
            if any(each.topic == "long_table" for each in notes):  # averaging is then no remedy
                notes = [each for each in notes if each.topic != "repeated_rows"]
        update = {"used": list(distinct.values()), "notes": notes}
        return account.model_copy(update=update)

    @contextmanager
    def _using(self, key: str | None, file: str | None = None) -> Iterator[Columns]:
        """A table, unless a note blocks its use. Errors get its name, and the spec key `key`."""
        columns = self._files.columns(file)
        with located(columns.table.file, key):
            for doubt in columns.table.notes:
                if doubt.level == "blocking":
                    raise doubt.error()
            yield columns

    def _one_variable(self, columns: Columns, column: str) -> int:
        """A column's index, if its rows all hold the same variable in the same unit."""
        index = columns.table.find(column)
        if mixture := self._long_table(columns).mixture(index):
            raise mixture.error()
        return index

    def _long_table(self, columns: Columns) -> LongTable:
        return self._long_tables.setdefault(columns, LongTable(columns))


def _only(table: Table, columns: list[str], kind: str) -> str:
    if len(columns) == 1:
        return columns[0]
    if not columns:
        raise InputError(f"The table has no column {kind}, only {listing(table.titles, 20)}.")
    raise InputError(f"Choose a 'trait' from the columns {kind}: {listing(columns, 20)}.")
