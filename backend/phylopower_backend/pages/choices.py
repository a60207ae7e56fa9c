"""The columns, tables and paintings of a data set, as forms and the tree viewer offer them."""

from contextlib import suppress
from typing import Any

from phylopower.errors import InputError
from phylopower.io.dataset import Dataset
from phylopower_backend.services import datasets
from phylopower_backend.services.server import Server
from phylopower_store.tables import DatasetRow


def choices(server: Server, row: DatasetRow | None) -> dict[str, Any]:
    if row is None:
        return {"columns": [], "sheets": [], "tables": [], "paintings": [], "reading": {}}
    view = datasets.view(row)
    tables = [file.name for file in view.files if file.role == "table"]
    saved = datasets.pinned_paintings(server, row)
    paintings = [(f"Saved: {name}", painting) for name, painting in saved.items()]
    if view.regimes:
        paintings.append(("The tree's own (SIMMAP)", {"simmap": True}))
    characters = [c.name for c in view.columns if c.role == "character" and len(c.states) != 1]
    paintings += [(f"Column {name}", {"column": name}) for name in characters]
    if tables and not view.problem:
        for file, name in datasets.examine(server, row, _table_columns, tables):
            paintings.append((f"Column {name} of {file}", {"file": file, "column": name}))
    return {
        "columns": [column.model_dump() for column in view.columns],
        "sheets": view.sheets,
        "tables": tables,
        "paintings": [{"label": label, "painting": painting} for label, painting in paintings],
        "reading": view.reading,
        "files": [file.model_dump() for file in view.files],
        "version": view.version,
    }


def _table_columns(data: Dataset, tables: list[str]) -> list[tuple[str, str]]:
    found = []
    for file in tables:
        with suppress(InputError):  # an analysis that names this table says what is wrong with it
            found += [(file, name) for name in data.table_columns(file)]
    return found
