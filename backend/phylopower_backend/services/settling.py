"""Mending an upload's obvious slips: swapped files, a stale sheet, or synonyms not applied."""

from collections.abc import Callable
from typing import Any

from phylopower_store.tables import FileRow

Options = dict[str, Any]
Read = dict[str, Any]  # a data set's `account`, `problem`, `problem_field` and `reading`

# These only say where in a file its table lies. Any other option is a choice that the user made.
_LAYOUT = ("sheet", "header_row", "name_column")
_OF_THE_TABLE = (None, "traits", "synonyms", *_LAYOUT)


def settled(describe: Callable[[Options], Read], new: list[FileRow], options: Options) -> Read:
    """`describe` reads all the files. The new tree and trait table may exchange their roles."""

    def attempt(options: Options) -> Read:
        return describe(options) | {"reading": options}

    read = attempt(options)
    pair = [file for file in new if file.role != "table"]
    if len(pair) == 2 and read["problem_field"] == "tree":
        _exchange(*pair)
        if (other := attempt(options))["problem_field"] in _OF_THE_TABLE:
            read = other
        else:
            _exchange(*pair)
    if any(file.role == "traits" for file in new):
        while (stale := read["problem_field"]) in _LAYOUT and stale in read["reading"]:
            read = attempt({key: each for key, each in read["reading"].items() if key != stale})
    for file in new:
        synonyms = read["reading"].get("synonyms", {})
        if file.role == "table" and "file" not in synonyms and _lacks_matches(read):
            other = attempt(read["reading"] | {"synonyms": synonyms | {"file": file.name}})
            read = max(read, other, key=lambda each: each["account"].get("matched") or 0)
    return read


def _exchange(one: FileRow, other: FileRow) -> None:
    one.role, other.role = other.role, one.role


def _lacks_matches(read: Read) -> bool:
    if read["problem"]:
        return read["problem_field"] in ("traits", "synonyms")
    return bool(read["account"]["rows_without_tip"] and read["account"]["tips_without_data"])
