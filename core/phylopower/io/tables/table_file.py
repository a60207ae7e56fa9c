"""A table file, recognised by its content and read into grids within the limits."""

import io
import json
import os
import subprocess
import sys
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from phylopower.errors import InputError
from phylopower.io.limits import Limits
from phylopower.io.names.lookup import NameIndex
from phylopower.io.reading import TableOptions
from phylopower.io.source import WORKBOOK_STARTS, Source, decode
from phylopower.io.tables import workbook
from phylopower.io.tables.delimited import delimited, split_single_column
from phylopower.io.tables.grids import Grid, Row, gather
from phylopower.io.trees.nexus import is_nexus
from phylopower.io.trees.xml_document import root_tag

_SEPARATORS = (b",", b";", b"\t", b"|")


def read_grids(
    source: Source, options: TableOptions, tips: NameIndex, limits: Limits
) -> list[Grid]:
    chunks = source.chunks(limits)
    start = next(chunks, b"")
    if not start.startswith(WORKBOOK_STARTS):
        _check_size(start, chunks, limits)
    content = source.unpacked(limits)
    if content.startswith(WORKBOOK_STARTS):
        grids = _sheets(content, options.decimal or ".", limits)
    elif is_nexus(text := decode(content, options.encoding)):
        from phylopower.io.tables.nexus_matrix import nexus_matrices  # which loads DendroPy

        grids = [nexus_matrices(text, limits)]
    elif root_tag(text) == "nexml":
        from phylopower.io.tables.nexml_matrix import nexml_matrices  # which loads DendroPy

        grids = [nexml_matrices(text, limits)]
    else:
        separator = "," if source.header_row else options.separator
        grids = [replace(delimited(text, separator, tips, limits), header_row=source.header_row)]
    grids = [split_single_column(grid, tips, limits) for grid in grids if grid.rows]
    if not grids:
        raise InputError("The table is empty.")
    return grids


def _check_size(start: bytes, chunks: Iterable[bytes], limits: Limits) -> None:
    """Refuse a text with too many lines or cells, before it is held in memory."""
    # The long lines and the commas of NEXUS and XML are not those of a table.
    head = start[:1024].lower().replace(b"\0", b"")
    holds_matrices = any(sign in head for sign in (b"#nexus", b"<?xml", b"nexml"))
    ends: Counter[bytes] = Counter()
    cells: Counter[bytes] = Counter()
    line = 0  # the bytes since the last line end
    for chunk in chain([start], chunks):
        ends.update({end: chunk.count(end) for end in (b"\n", b"\r") if end in chunk})
        lines = max(ends.values(), default=0)
        limits.check_lines(lines)
        if holds_matrices:
            continue
        last = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        line = line + len(chunk) if last < 0 else len(chunk) - last
        limits.check_line(line)
        present = [separator for separator in _SEPARATORS if separator in chunk]
        for separator in present or [b" "]:
            # A run of separators may only pad a row, so it counts once at most.
            cells[separator] += chunk.count(separator) - 2 * chunk.count(2 * separator)
        limits.check_cells(lines + max(cells.values()))


def _sheets(content: bytes, decimal: str, limits: Limits) -> list[Grid]:
    """A grid for each sheet of a workbook."""
    unreadable = InputError(
        "The file is cut off, locked by a password, or not a workbook. Unpack a zip archive first."
    )
    if content.startswith(WORKBOOK_STARTS[0]):
        try:
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise unreadable from None
        limits.check_bytes(sum(part.file_size for part in parts), " once unpacked")
    memory = 2**28 + 2 * limits.upload_bytes
    command = [sys.executable, "-P", workbook.__file__, str(memory), decimal]
    done = subprocess.run(
        command, input=content, capture_output=True, env=os.environ | {"RUST_BACKTRACE": "0"}
    )
    if done.returncode == workbook.UNREADABLE:
        raise unreadable
    if done.returncode == 1 and b"PanicException" not in done.stderr:
        raise RuntimeError(done.stderr.decode(errors="replace"))
    if done.returncode != 0:
        raise InputError(
            f"The workbook is damaged, or needs more than the limit of {memory >> 20:,} MB to "
            "read. Delete any stray cells far from the table, or save the sheet as CSV."
        )
    found: dict[tuple[str, int], list[tuple[int, Row]]] = {}
    for first, second in map(json.loads, io.BytesIO(done.stdout)):
        if isinstance(first, str):
            rows = found[first, second] = []
        else:
            rows.append((first, second))
    return [
        Grid("workbook", *gather(rows, limits), name, columns=range(left, sys.maxsize))
        for (name, left), rows in found.items()
    ]
