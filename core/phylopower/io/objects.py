"""Python objects as files, so that they take the same path as any upload."""

import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phylopower.errors import InputError
from phylopower.io.source import Source
from phylopower.io.trees.newick import write_newick
from phylopower.io.trees.read_tree import from_dendropy
from phylopower.trees.tree import Tree

_GAPS = ("None", "nan", "<NA>", "NaT")  # as Python, NumPy and pandas print them


def _is_pandas(value: object) -> bool:
    """Judged by the object's classes, since pandas may not be installed."""
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(value).__mro__)


def is_path(value: object) -> bool:
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    start, end = value.lstrip()[:1], value.rstrip()[-1:]
    is_newick = start in ("(", "[") and "," in value and (end in ";)" or ":" in value)
    return not (is_newick or "\n" in value)


def _file_source(value: Any, folder: Path, name: str) -> Source | None:
    """From a path, an open file or a file's content. None for any other object."""
    if is_path(value):
        # Path.expanduser fails on a name that only starts with ~, such as Excel's ~$traits.xlsx.
        return Source.read(folder / os.path.expanduser(value))  # noqa: PTH111
    if isinstance(value, Source):
        return value
    content = value.read() if isinstance(value, io.IOBase) else value
    if isinstance(content, str | bytes):
        return Source(name, content.encode() if isinstance(content, str) else content)
    return None


def tree_source(value: Any, folder: Path) -> Source:
    """From a path, a file's text, a tree of ours or DendroPy's, or a list of trees."""
    if source := _file_source(value, folder, "tree"):
        return source
    one = hasattr(value, "seed_node") or not isinstance(value, Iterable)
    return Source("tree", "\n".join(map(_newick, [value] if one else value)).encode())


def _newick(tree: Any) -> str:
    if isinstance(tree, str):
        return tree
    if isinstance(tree, Tree):
        return "[&U]" * tree.arbitrary_root + write_newick(tree, painted=True)
    if not hasattr(tree, "seed_node"):
        raise InputError(
            f"A tree is a path, a Newick string or a DendroPy tree, not a {type(tree).__name__}."
        )
    # DendroPy's own writer is recursive, and fails on deep trees.
    mark = {True: "[&R]", False: "[&U]"}.get(tree.is_rooted, "")
    return mark + write_newick(from_dendropy(tree))


def table_source(value: Any, folder: Path, name: str, decimal: str | None = None) -> Source:
    """From a path, a file's text, a data frame or series, or a dict by species or by column.

    `decimal` is the mark by which the table will be read, and so the one that its floats get.
    """
    if source := _file_source(value, folder, name):
        return source
    if _is_pandas(value):
        rows = _frame_rows(value.to_frame(value.name or "value") if value.ndim == 1 else value)
    elif isinstance(value, Mapping) and value:
        rows = _mapping_rows(value)
    elif isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
        rows = [row[1:] for row in _mapping_rows(dict(enumerate(value)))]
    else:
        raise InputError(
            "A table is a path, a pandas data frame or series, a dict with entries or a list of "
            f"dicts, not this {type(value).__name__}."
        )
    text = io.StringIO()
    cells = ([_cell(value, decimal) for value in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(cells)
    return Source(name, text.getvalue().encode("utf-8-sig"), header_row=1)


def _cell(value: Any, decimal: str | None) -> str:
    """A gap becomes an empty cell, which is missing whatever 'missing_values' lists."""
    text = str(value)
    if not isinstance(value, str) and text in _GAPS:
        return ""
    if decimal == "," and isinstance(value, float | np.floating):
        return text.removesuffix(".0").replace(".", ",")
    return text


def _frame_rows(frame: Any) -> list[Sequence[Any]]:
    cells = frame.astype(object).to_numpy().tolist()
    if frame.index.name is None and type(frame.index).__name__ == "RangeIndex":
        return [list(frame.columns), *cells]
    levels = frame.index.nlevels
    index = (name if levels > 1 else [name] for name in frame.index)
    body = [[*name, *row] for name, row in zip(index, cells, strict=True)]
    return [[*frame.index.names, *frame.columns], *body]


def _holds_words(entry: Any) -> bool:
    return any(isinstance(value, str) for value in dict(entry).values())


def _mapping_rows(table: Mapping[Any, Any]) -> list[Sequence[Any]]:
    """Nested dicts become a grid, which the reader turns round if the species run along it."""
    entries = list(table.values())
    if all(hasattr(entry, "keys") for entry in entries):
        inner = list(dict.fromkeys(key for entry in map(dict, entries) for key in entry))
        if all(isinstance(key, int) for key in inner) and any(map(_holds_words, entries)):
            # Columns by row number, as pandas gives them.
            return [list(table), *([entry.get(key) for entry in entries] for key in inner)]
        body = [[name, *map(entry.get, inner)] for name, entry in table.items()]
        return [["species", *inner], *body]
    if not any(map(np.ndim, entries)):
        return [["species", "value"], *table.items()]
    if any(np.ndim(entry) != 1 for entry in entries) or len(set(map(len, entries))) > 1:
        raise InputError("The columns of a dict must be lists of one length.")
    return [list(table), *zip(*entries, strict=True)]
