"""Uploading, reading and changing data sets."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from fastapi import HTTPException

from phylopower.analyses.parsing import validated
from phylopower.errors import InputError, located
from phylopower.io.account import READER_VERSION
from phylopower.io.dataset import Dataset, Inputs
from phylopower.io.description import as_inspected
from phylopower.io.reading import Reading, TableOptions
from phylopower.report.numbers import counted
from phylopower_backend.services import paintings, settling
from phylopower_backend.services.owned import create_once
from phylopower_backend.services.server import Server
from phylopower_backend.services.views import NAME_LENGTH, DatasetView, Page
from phylopower_store import blobs, datasets, owned
from phylopower_store.blobs import Blob
from phylopower_store.database import Database, GoneError
from phylopower_store.tables import DatasetRow, FileRow, User

Value = TypeVar("Value")

_LAST_WITHOUT_BURN_IN = 2  # the last reader that by default skipped none of a sampler's trees
_OWN = ("id", "name", "created", "version", "files", "reading", "paintings", "share", "problem")


def view(row: DatasetRow) -> DatasetView:
    own = {key: getattr(row, key) for key in (*_OWN, "problem_field")}
    return DatasetView.model_validate(row.account | own)


def find_view(server: Server, owner_id: str, dataset_id: str | None) -> DatasetView | None:
    """None if the owner has no such data set."""
    row = owned.get(server.database, DatasetRow, owner_id, dataset_id) if dataset_id else None
    return view(row) if row else None


def page(
    server: Server, user: User, *, q: str = "", limit: int = 50, offset: int = 0
) -> Page[DatasetView]:
    rows, total = owned.page(
        server.database, DatasetRow, user.id, search=q, limit=limit, offset=offset
    )
    views = [view(refreshed(server, row)) for row in rows]
    return Page(items=views, total=total, limit=limit, offset=offset)


def file_content(server: Server, row: DatasetRow, name: str) -> Blob:
    for file in row.files:
        if file.name == name:
            return blobs.of_upload(server.database, file)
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
    settle: bool = False,
    key: str | None = None,
) -> DatasetRow:
    if inputs.tree is None:
        raise InputError("A data set needs a tree file.", "tree")
    files, options = _as_files(inputs), _checked(reading or {})

    def store(columns: dict[str, Any]) -> DatasetRow:
        read = _read_new(server, [], files, options, keep_unreadable, settle)
        tree = next(file for file in files if file.role == "tree")
        row = DatasetRow(name=name or tree.name[:NAME_LENGTH], **columns, **read)
        datasets.create(server.database, row, files)
        return _reloaded(server, row)

    title = name or inputs.tree.name[:NAME_LENGTH]
    request = title, options, [(file.role, file.name, file.sha256) for file in files]
    return create_once(server, DatasetRow, user, key, request, store)


def add_files(
    server: Server, row: DatasetRow, inputs: Inputs, keep_unreadable: bool, settle: bool = False
) -> DatasetRow:
    """Analyses that were already submitted keep the files that they had."""
    new = _as_files(inputs)
    if not new:
        raise InputError("Send a file as 'tree', 'traits' or 'tables'.", "tables")

    def columns(row: DatasetRow) -> dict[str, Any]:
        displaced = datasets.displaced(row.files, new)
        for file in displaced:
            if file.role != "table" and all(other.role != file.role for other in new):
                what = "tree" if file.role == "tree" else "trait table"
                raise InputError(
                    f"'{file.name}' is this data set's {what}. To replace that, send yours as the "
                    f"{what}; to keep both, give yours another name."
                )
        kept = _loaded(server, [file for file in row.files if file not in displaced])
        keep = keep_unreadable or row.problem is not None
        read = _read_new(server, kept, new, row.reading, keep, settle)
        return read | {"paintings": pinned_paintings(server, row)}

    return _update(server, row, columns, new)


def remove_table(server: Server, row: DatasetRow, name: str) -> DatasetRow:
    """Its reading options go with it. Analyses that were already submitted keep the file."""
    removed = [file for file in row.files if file.name == name and file.role != "tree"]
    if not removed and any(file.name == name for file in row.files):
        raise HTTPException(409, "A data set needs its tree. Replace it, or delete the data set.")
    if not removed:
        raise HTTPException(404, "The data set has no such file.")

    def columns(row: DatasetRow) -> dict[str, Any]:
        kept = _loaded(server, [file for file in row.files if file.id != removed[0].id])
        reading = _without_table(row.reading, removed[0])
        return _read(server, kept, reading, True) | {"reading": reading}

    return _update(server, row, columns, removed=removed)


def _without_table(options: dict[str, Any], table: FileRow) -> dict[str, Any]:
    reading = validated(Reading, options)
    if reading.synonyms and reading.synonyms.file == table.name:
        reading.synonyms.file = None
    others = [each for each in reading.table_options or [] if each.file != table.name]
    reading.table_options = others or None
    own = {*TableOptions.model_fields, "repeated_rows"} if table.role == "traits" else None
    left = reading.model_dump(mode="json", exclude_defaults=True, exclude=own)
    return {key: value for key, value in left.items() if value != {}}


def change(
    server: Server, row: DatasetRow, values: dict[str, Any], version: int | None = None
) -> DatasetRow:
    """New reading options are refused if they make readable files unreadable."""
    if "reading" in values:
        values = values | {"reading": _checked(values["reading"])}

    def columns(row: DatasetRow) -> dict[str, Any]:
        new = {key: value for key, value in values.items() if value != getattr(row, key)}
        if new:
            _require_version(row, version)
        if "reading" in new:
            new |= _read(
                server, _loaded(server, row.files), new["reading"], row.problem is not None
            )
            saved = values.get("paintings", row.paintings)
            # Paintings that come with the options were made for those, and not for the old ones.
            old = {name: each for name, each in saved.items() if each == row.paintings.get(name)}
            new["paintings"] = saved | paintings.pin(server, row.files, row.reading, old)
        return new

    return _update(server, row, columns)


def add_painting(
    server: Server, row: DatasetRow, name: str, painting: Any, replace: bool = False
) -> DatasetRow:
    def columns(row: DatasetRow) -> dict[str, Any]:
        if row.paintings.get(name) == painting:
            return {}
        if name in row.paintings and not replace:
            raise HTTPException(409, f"A painting is already called “{name}”. Choose another name.")
        return {"paintings": row.paintings | {name: painting}}

    return _update(server, row, columns)


def delete_painting(server: Server, row: DatasetRow, name: str, version: int | None) -> None:
    def columns(row: DatasetRow) -> dict[str, Any]:
        if name not in row.paintings:
            return {}
        _require_version(row, version)
        return {"paintings": {key: each for key, each in row.paintings.items() if key != name}}

    _update(server, row, columns)


def pinned_paintings(server: Server, row: DatasetRow) -> dict[str, Any]:
    """The saved paintings, each tied to the clades that it paints now."""
    return paintings.pin(server, row.files, row.reading, row.paintings)


def refreshed(server: Server, row: DatasetRow) -> DatasetRow:
    """Read the files again if an earlier version of the readers described them."""

    def columns(row: DatasetRow) -> dict[str, Any]:
        reader = row.account.get("reader_version", 0)
        if reader == READER_VERSION:
            return {}
        values = _read(server, _loaded(server, row.files), row.reading, True)
        if reader <= _LAST_WITHOUT_BURN_IN:  # its paintings were made on the tree that it chose
            as_read = {"burn_in": 0} | row.reading
            values["paintings"] = paintings.pin(server, row.files, as_read, row.paintings)
        return values

    try:
        return _update(server, row, columns)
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


def _update(
    server: Server,
    row: DatasetRow,
    columns: Callable[[DatasetRow], dict[str, Any]],
    files: Sequence[FileRow] = (),
    removed: Sequence[FileRow] = (),
) -> DatasetRow:
    """Store `columns(row)`. If another change came first, work them out again from the new row.

    Reading the files takes too long to do under a lock.
    """
    while values := columns(row):
        stored = datasets.change(server.database, row, files, removed, **values)
        row = _reloaded(server, row)
        if stored:
            break
    return row


def _require_version(row: DatasetRow, version: int | None) -> None:
    if version not in (None, row.version):
        raise HTTPException(
            409,
            "The data set has been changed elsewhere since you loaded it, so nothing was stored. "
            "Load it again, and repeat your change.",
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


def _loaded(server: Server, files: Sequence[FileRow]) -> list[FileRow]:
    return datasets.load_files(server.database, [file.id for file in files])


def _read_new(
    server: Server,
    kept: list[FileRow],
    new: list[FileRow],
    reading: dict[str, Any],
    keep_unreadable: bool,
    settle: bool,
) -> dict[str, Any]:
    """The columns that describe the kept files and the new ones, and their reading options."""
    files = kept + new
    if not settle:
        return _read(server, files, reading, keep_unreadable) | {"reading": reading}
    read = settling.settled(lambda options: _read(server, files, options, True), new, reading)
    if read["problem"] and not keep_unreadable:
        raise InputError(read["problem"], read["problem_field"])
    return read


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
        with located(source.name, "tree" if source is inputs.tree else None):
            source.unpacked(data.limits)
    try:
        account = data.account()
        assert account is not None
        return as_inspected(account, data.trees.file).to_dict(), None
    except InputError as error:
        return {"reader_version": READER_VERSION}, error


def _examine(
    database: Database,
    file_ids: list[str],
    reading: dict[str, Any],
    function: Callable[..., Value],
    *arguments: Any,
) -> Value:
    data = datasets.read_dataset(database, file_ids, validated(Reading, reading))
    return function(data, *arguments)
