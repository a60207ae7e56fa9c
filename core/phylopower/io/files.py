"""What has been parsed of a set of files. It can be kept, and shared between analyses."""

from collections.abc import Sequence

from phylopower.errors import InputError, listing, located
from phylopower.io.account import Account, note
from phylopower.io.columns.contents import Columns
from phylopower.io.description import table_account, tree_account
from phylopower.io.lazy import lazy
from phylopower.io.limits import Limits
from phylopower.io.names.lookup import NameIndex
from phylopower.io.reading import Reading, TableOptions
from phylopower.io.source import Inputs, Source
from phylopower.io.tables.cells import MISSING
from phylopower.io.tables.species import on_sheet
from phylopower.io.tables.table import Table
from phylopower.io.tables.table_file import read_grids
from phylopower.io.trees.tree_file import TreeFile, Trees


class Files:
    """Each file is read when it is first needed, and only once."""

    def __init__(self, inputs: Inputs, reading: Reading, limits: Limits) -> None:
        self.inputs, self.reading, self.limits = inputs, reading, limits
        self._tables: dict[str, Columns] = {}

    @lazy
    def trees(self) -> Trees:
        if self.inputs.tree is None:
            raise InputError("This analysis needs a tree file.", "tree")
        return Trees(TreeFile(self.inputs.tree, self.reading, self.limits), self.reading)

    @lazy
    def traits(self) -> Columns:
        if self.inputs.traits is None:
            raise InputError("This analysis needs a trait table.", "traits")
        tips = self._name_index(self.trees.first.tree.tip_names)
        with located(self.inputs.traits.name, "traits"):
            return Columns(Table(self.inputs.traits, self.reading, tips, self.limits))

    def columns(self, file: str | None) -> Columns:
        """Of the trait table, or of another, whose rows may name inner nodes too."""
        if file is None:
            return self.traits
        if file not in self._tables:
            self._tables[file] = Columns(self.table_of(file, ()))
        return self._tables[file]

    def table_of(self, file: str, groups: Sequence[str]) -> Table:
        """Another table, whose rows may name tips, inner nodes or these groups of species."""
        names = self._name_index([*self.trees.first.tree.labels, *groups])
        source, options = self._other(file)
        with located(source.name):
            return Table(source, options, names, self.limits)

    @lazy
    def account(self) -> Account:
        account = tree_account(self.trees.file, self.trees.first, self.reading)
        if self.inputs.traits is not None:
            return table_account(account, self.traits, self.trees.first.tree, self.reading)
        if self.trees.file.has_matrix:
            text = "The tree file also holds characters. To use them, give it as 'traits' too."
            account.notes.append(note("info", "matrix", text, "traits"))
        return account

    def _name_index(self, names: Sequence[str]) -> NameIndex:
        given = self.reading.synonyms
        binomials = given is not None and given.binomials
        return NameIndex(names, self._synonyms, binomials, self.trees.first.tree.tip_names)

    def _other(self, file: str) -> tuple[Source, TableOptions]:
        if file not in self.inputs.tables:
            given = listing(list(self.inputs.tables)) or "none"
            raise InputError(f"There is no table '{file}'. The tables given are: {given}.")
        options = {each.file: each for each in self.reading.table_options or []}
        return self.inputs.tables[file], options.get(file, TableOptions())

    @lazy
    def _synonyms(self) -> list[Sequence[str]]:
        """Groups of names that mean one species."""
        given = self.reading.synonyms
        if given is None:
            return []
        groups: list[Sequence[str]] = list(given.names.items())
        if given.file is not None:
            source, options = self._other(given.file)
            tips = NameIndex(self.trees.first.tree.tip_names)
            with located(source.name, "synonyms"):
                if options.select_rows:
                    lines = Table(source, options, tips, self.limits).rows
                else:
                    grids = on_sheet(read_grids(source, options, tips, self.limits), options.sheet)
                    lines = [row for grid in grids for row in grid.rows]
                rows = [
                    [name for name in row if name.lower() not in MISSING]
                    for row in lines
                    if any(map(tips.knows, row))
                ]
                if not any(len(row) > 1 for row in rows):
                    raise InputError("No row pairs a tip of the tree with another name.")
            groups += rows
        return groups
