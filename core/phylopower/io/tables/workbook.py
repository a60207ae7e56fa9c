"""A program that turns the workbook on its standard input into lines of JSON.

Calamine takes memory for a sheet's whole rectangle, however few cells are filled, and ends the
process when memory runs out. So this runs as a process of its own, with limits on memory and time.
It imports nothing of ours, to start quickly.

Each line holds either a sheet's name and its first column's number, or a row's number and cells.
"""

import contextlib
import io
import json
import sys
from typing import Any

UNREADABLE, TOO_LARGE = 3, 4  # exit statuses
_CPU_SECONDS = 300


def _cap(memory: int) -> None:
    if sys.platform != "win32":
        import resource

        caps = {resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: _CPU_SECONDS}
        for kind, most in (caps | {resource.RLIMIT_CORE: 0}).items():
            with contextlib.suppress(ValueError):  # a lower cap is already in force
                resource.setrlimit(kind, (most, most))


def _text(cell: object, decimal: str) -> str:
    """A stored number gets the mark by which it will be read, or 1.234 could become 1234."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(getattr(cell, "value", cell))  # an error's value is its text, such as #N/A


def main(memory: int, decimal: str) -> None:
    import python_calamine as calamine

    content = io.BytesIO(sys.stdin.buffer.read())
    _cap(memory)
    try:
        book = calamine.CalamineWorkbook.from_filelike(content)
        for about in book.sheets_metadata:
            if about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                top, left = sheet.start or (0, 0)
                print(json.dumps([about.name, left + 1]))
                rows: list[Any] = sheet.to_python(preserve_errors=True)
                for number, row in enumerate(rows, top + 1):
                    if any(cell != "" for cell in row):
                        print(json.dumps([number, [_text(cell, decimal) for cell in row]]))
    except calamine.CalamineError as error:
        sys.exit(TOO_LARGE if "limit exceeded" in str(error) else UNREADABLE)
    except MemoryError:
        sys.exit(TOO_LARGE)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
