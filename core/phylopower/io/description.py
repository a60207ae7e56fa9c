"""Drawing up the account from a tree file and its tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from phylopower.errors import listing
from phylopower.io.account import Account, Note, note
from phylopower.io.columns.contents import Columns
from phylopower.io.names.spelling import fold_all
from phylopower.io.names.suggestions import suggest
from phylopower.io.reading import Reading
from phylopower.io.tables.grids import filled_width
from phylopower.io.tables.species import binomial_notes
from phylopower.io.tables.table import Table
from phylopower.io.trees import branch_lengths, rooting
from phylopower.io.trees.burn_in import DEFAULT_BURN_IN
from phylopower.io.trees.read_tree import ReadTree
from phylopower.io.trees.tree_file import TreeFile
from phylopower.report.numbers import counted
from phylopower.trees.tree import Tree


def tree_account(file: TreeFile, read: ReadTree, reading: Reading) -> Account:
    tree = read.tree
    return Account(
        tree_file=file.name,
        tree_format=file.format,
        trees=len(file),
        trees_kept=len(file.kept),
        tree_number=file.kept[0] + 1,
        **_figures(tree),
        regimes=list(tree.painting.names) if tree.painting else [],
        notes=[
            *_tree_choice_notes(file, reading),
            *rooting.describe(read, reading),
            *branch_lengths.describe(read, reading),
        ],
    )


def as_inspected(account: Account, file: TreeFile) -> Account:
    """`inspect` gives the figures of the file's first tree, unless options choose another."""
    if not file.has_default_burn_in:
        return account
    text = (
        "The height and length above are those of tree 1, the sampler's starting tree. An analysis "
        f"of one tree uses tree {account.tree_number:,}, of height {account.height:.6g}, which the "
        "other notes describe."
    )
    notes = [
        note("info", "trees", text, "burn_in") if each.topic == "trees" else each
        for each in account.notes
    ]
    first = file.read(0).tree
    if not np.isfinite(first.length).all():
        return account
    return account.model_copy(update={"tree_number": 1, **_figures(first), "notes": notes})


def _figures(tree: Tree) -> dict[str, Any]:
    return {
        "tips": tree.n_tips,
        "height": tree.height,
        "total_length": tree.total_length,
        "ultrametric": tree.ultrametric,
        "tip_spread": tree.tip_spread,
    }


def _tree_choice_notes(file: TreeFile, reading: Reading) -> Iterator[Note]:
    kept, holds = file.kept, f"The file holds {len(file):,} trees"
    first = f"An analysis of one tree uses tree {kept[0] + 1:,}, which is described here"
    runs = len(file.run_starts)
    if len(file) > 1 and reading.tree_number is not None:
        yield note("info", "trees", f"{holds}. Tree {kept[0] + 1:,} is used.", "tree_number")
    elif file.has_default_burn_in:
        of_each = f" of each of its {runs:,} runs" if runs > 1 else ""
        thinned = " after thinning" if reading.thin else ""
        text = (
            f"{holds}, and is a sampler's raw output, which starts from an arbitrary tree. The "
            f"first {DEFAULT_BURN_IN:.0%}{of_each} ({counted(file.burn_in, 'tree')}) are left out "
            f"as burn-in, which leaves {len(kept):,}{thinned}. Set 'burn_in' to leave out another "
            "share, or to 0 to keep all."
        )
        yield note("change", "burn_in", text, "burn_in")
        yield note("info", "trees", f"{first}.", "burn_in")
    elif len(kept) < len(file):
        text = f"{holds}, of which burn-in and thinning keep {len(kept):,}. {first}."
        yield note("info", "trees", text, "burn_in")
    elif len(file) > 1:
        text = (
            f"{holds}. {first}. Choose another with 'tree_number'. If they come from a sampler "
            "and still include its burn-in, set 'burn_in'."
        )
        yield note("warning", "trees", text, "tree_number")
    if runs > 1 and reading.burn_in and reading.burn_in < 1:
        text = f"The file joins {runs:,} runs of a sampler, and each loses its own burn-in."
        yield note("info", "joined_runs", text, "burn_in")
    elif runs > 1 and reading.burn_in and file.burn_in <= file.run_starts[-1]:
        text = (
            f"The file joins {runs:,} runs of a sampler, but a number of trees is left out only at "
            "the start of the file, so a later run keeps its burn-in. Give 'burn_in' as a "
            "fraction, such as 0.25, which is taken from each run."
        )
        yield note("warning", "joined_runs", text, "burn_in")
    if file.unfinished:
        text = (
            "The file stops after a whole tree, with no END. If its run has finished, then it is "
            "cut off and trees may be missing."
        )
        yield note("warning", "unfinished", text)
    if reading.drop_tips:
        text = f"Left out as asked: {listing(reading.drop_tips, 50)}."
        yield note("change", "drop_tips", text, "drop_tips")


def table_account(account: Account, columns: Columns, tree: Tree, reading: Reading) -> Account:
    table = columns.table
    rows = dict(zip(tree.tip_names, table.rows_of(tree.tip_names), strict=True))
    without_data = [name for name, found in rows.items() if not found]
    without_tip = _unmatched(table)
    repeated = {name: len(found) for name, found in rows.items() if len(found) > 1}
    notes = [*account.notes, *_row_notes(table)]
    notes += _mistyped_tips(reading, tree)
    if without_data:
        notes += _binomial_notes(table)
    if repeated and reading.repeated_rows is None:
        text = (
            f"The table has several rows for {listing(list(repeated))}. Where their values differ, "
            "an analysis needs 'repeated_rows': 'mean', 'mean_se' or 'median'."
        )
        notes.append(note("warning", "repeated_rows", text, "repeated_rows"))
    update = {
        "traits_file": table.file,
        "traits_format": table.format,
        "sheets": table.sheets,
        "sheet": table.sheet,
        "name_column": table.titles[table.name_index],
        "rows": len(table.rows),
        "columns": columns.described,
        "matched": tree.n_tips - len(without_data),
        "tips_without_data": without_data,
        "rows_without_tip": without_tip,
        "rows_without_name": table.rows_without_name,
        "repeated": repeated,
        "suggestions": suggest(without_tip, without_data),
        "notes": notes,
    }
    return account.model_copy(update=update)


def _mistyped_tips(reading: Reading, tree: Tree) -> list[Note]:
    pairs = reading.synonyms.names.items() if reading.synonyms else ()
    labels = set(fold_all(tree.labels)) if pairs else set()
    if not (wrong := [tip for row, tip in pairs if labels.isdisjoint(fold_all([row, tip]))]):
        return []
    text = f"No tip is called {listing(wrong)}, so no row is matched to that name by 'synonyms'."
    return [note("warning", "unknown_synonyms", text, "synonyms")]


def _unmatched(table: Table) -> list[str]:
    found = table.rows_by_key.items()
    return [table.names[rows[0]] for key, rows in found if key not in table.tips]


def _binomial_notes(table: Table) -> list[Note]:
    return binomial_notes(_unmatched(table), {table.keys[row] for row in table.matched}, table.tips)


def _row_notes(table: Table) -> Iterator[Note]:
    yield from table.notes
    width = filled_width(table.header)
    if short := [row for row in table.matched if len(table.rows[row]) < width]:
        text = (
            f"The table has {counted(len(short), 'row')} with too few cells, the first of them "
            f"{table.place(short[0])}. The last cells are taken as missing."
        )
        yield note("warning", "short_rows", text)
    keys = {table.names[row]: table.keys[row] for row in table.matched}
    folded = zip(keys, fold_all(list(keys)), strict=True)
    if renamed := [name for name, key in folded if key != keys[name]]:
        text = (
            f"Synonyms match {counted(len(renamed), 'name')} to the tree: {listing(renamed, 50)}."
        )
        yield note("change", "synonyms", text, "synonyms")


def other_table_notes(table: Table) -> list[Note]:
    """What became of the rows of a table other than the trait table."""
    notes = list(_row_notes(table))
    if unmatched := _unmatched(table):
        text = f"No tip or node is called {listing(unmatched, 50)}, so those rows are not used."
        notes.append(note("warning", "rows_without_tip", text))
        notes += _binomial_notes(table)
    if nameless := table.rows_without_name:
        rows = f"{table.row_word.capitalize()}s"
        text = f"{rows} without a name are not used: {listing(list(map(str, nameless)), 50)}."
        notes.append(note("warning", "rows_without_name", text))
    return [each.model_copy(update={"text": f"{table.file}: {each.text}"}) for each in notes]
