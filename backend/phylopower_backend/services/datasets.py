"""Uploading, reading and changing data sets."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from fastapi import HTTPException

from phylopower.analyses.specs import validated
from phylopower.errors import InputError, blaming
from phylopower.io.account import READER_VERSION
from phylopower.io.dataset import Dataset, Inputs
from phylopower.io.reading import Reading
from phylopower.report.numbers import counted
from phylopower_backend.services.core import Server
from phylopower_backend.services.owned import create_once
from phylopower_backend.services.views import NAME_LENGTH, DatasetView, Page
from phylopower_store import datasets, owned
from phylopower_store.database import Database, GoneError
from phylopower_store.tables import DatasetRow, FileRow, User

Value = TypeVar("Value")

_OWN = ("id", "name", "created", "files", "reading", "paintings", "share", "problem")


def view(row: DatasetRow) -> DatasetView:
    own = {key: getattr(row, key) for key in (*_OWN, "problem_field")}
    return DatasetView.model_validate(row.account | own)


def page(
    server: Server, user: User, *, q: str = "", limit: int = 50, offset: int = 0
) -> Page[DatasetView]:
    rows, total = owned.page(
        server.database, DatasetRow, user.id, search=q, limit=limit, offset=offset
    )
    views = [view(refreshed(server, row)) for row in rows]
    return Page(items=views, total=total, limit=limit, offset=offset)


def file_content(server: Server, row: DatasetRow, name: str) -> bytes:
    for file in row.files:
        if file.name == name:
            return datasets.load_files(server.database, [file.id])[0].content
    raise HTTPException(404, "The data set has no such file.")


def examine(
    server: Server, row: DatasetRow, function: Callable[..., Value], *arguments: Any
) -> Value:
    """Call a module-level function on the parsed data set, in another process if that is large."""
    stored = server.database, [file.id for file in row.files], row.reading
    return server.offload.call(
        datasets.are_large(row.files), _examine, *stored, function, *arguments
    )


def create(
    server: Server,
    user: User,
    inputs: Inputs,
    *,
    name: str | None = None,
    reading: Mapping[str, Any] | None = None,
    keep_unreadable: bool = False,
    key: str | None = None,
) -> DatasetRow:
    if inputs.tree is None:
        raise InputError("A data set needs a tree file.", "tree")
    files, options = _as_files(inputs), _checked(reading or {})
    title = name or inputs.tree.name[:NAME_LENGTH]

    def store(columns: dict[str, Any]) -> DatasetRow:
        reading = _read(server, files, options, keep_unreadable)
        row = DatasetRow(name=title, reading=options, **columns, **reading)
        datasets.create(server.database, row, files)
        return _reloaded(server, row)

    request = title, options, [(file.role, file.name, file.sha256) for file in files]
    return create_once(server, DatasetRow, user, key, request, store)


def add_files(server: Server, row: DatasetRow, inputs: Inputs, keep_unreadable: bool) -> DatasetRow:
    """Analyses that were already submitted keep the files that they had."""
    new = _as_files(inputs)
    if not new:
        raise InputError("Send a file as 'tree', 'traits' or 'tables'.", "tables")
    displaced = datasets.displaced(row.files, new)
    for file in displaced:
        if file.role != "table" and all(other.role != file.role for other in new):
            raise InputError(f"'{file.name}' is the name of the {file.role} file. Rename yours.")
    kept = [file.id for file in row.files if file not in displaced]
    files = datasets.load_files(server.database, kept) + new
    reading = _read(server, files, row.reading, keep_unreadable or row.problem is not None)
    datasets.add_files(server.database, row.id, new, **reading)
    return _reloaded(server, row)


def change(server: Server, row: DatasetRow, values: dict[str, Any]) -> DatasetRow:
    """New reading options are refused if they make readable files unreadable."""
    if "reading" in values:
        options = _checked(values["reading"])
        files = datasets.load_files(server.database, [file.id for file in row.files])
        values |= {"reading": options} | _read(server, files, options, row.problem is not None)
    owned.change(server.database, row, **values)
    return row


def refreshed(server: Server, row: DatasetRow) -> DatasetRow:
    """A better reader mends the data sets that an earlier one described."""
    if row.account.get("reader_version") != READER_VERSION:
        files = datasets.load_files(server.database, [file.id for file in row.files])
        try:
            owned.change(server.database, row, **_read(server, files, row.reading, True))
        except InputError as error:  # past a lowered limit, it must still be listed and deletable
            row.account, row.problem, row.problem_field = {}, str(error), error.field
    return row


def delete(server: Server, row: DatasetRow, with_analyses: bool) -> None:
    if count := datasets.remove(server.database, row.id, with_analyses):
        raise HTTPException(
            409,
            f"This data set has {counted(count, 'analysis', 'analyses')}. "
            "To delete them with it, add with_analyses=true.",
        )


def _checked(reading: Mapping[str, Any]) -> dict[str, Any]:
    return validated(Reading, reading).model_dump(mode="json", exclude_defaults=True)


def _as_files(inputs: Inputs) -> list[FileRow]:
    files = [datasets.new_file("table", source) for source in inputs.tables.values()]
    files += [datasets.new_file("tree", inputs.tree)] if inputs.tree else []
    files += [datasets.new_file("traits", inputs.traits)] if inputs.traits else []
    # One file may be both tree and traits, as a NEXUS file with a matrix is.
    distinct = {(file.name, file.sha256) for file in files}
    for name, count in Counter(name for name, _ in distinct).items():
        if count > 1:
            raise InputError(f"Two different files are named '{name}'. Rename one.")
    return files


def _reloaded(server: Server, row: DatasetRow) -> DatasetRow:
    if (fresh := owned.get(server.database, DatasetRow, row.owner_id, row.id)) is None:
        raise GoneError
    return fresh


def _read(
    server: Server, files: Sequence[FileRow], reading: dict[str, Any], keep_unreadable: bool
) -> dict[str, Any]:
    """The columns that describe these files. One that is empty or too large is never kept."""
    large, inputs = datasets.are_large(files), datasets.as_inputs(files)
    account, error = server.offload.call(large, _account, inputs, reading)
    if error and not keep_unreadable:
        raise error
    problem = {"problem": error and str(error), "problem_field": error and error.field}
    return {"account": account} | problem


def _account(inputs: Inputs, reading: dict[str, Any]) -> tuple[dict[str, Any], InputError | None]:
    data = Dataset(inputs, validated(Reading, reading))
    for source in filter(None, [inputs.tree, *inputs.tables.values()]):
        with blaming(source.name, "tree" if source is inputs.tree else None):
            source.unpacked(data.limits)
    try:
        account = data.account()
    except InputError as error:
        return {"reader_version": READER_VERSION}, error
    assert account is not None
    return account.to_dict(), None


def _examine(
    database: Database,
    file_ids: list[str],
    reading: dict[str, Any],
    function: Callable[..., Value],
    *arguments: Any,
) -> Value:
    data = datasets.read_dataset(database, file_ids, validated(Reading, reading))
    return function(data, *arguments)
