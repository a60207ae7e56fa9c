"""Tying paintings to the clades that they mean, before the tree under them changes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from phylopower.analyses.parsing import validated
from phylopower.errors import InputError
from phylopower.io.painted_clades import pinned
from phylopower.io.reading import Reading
from phylopower.trees.painting_spec import PaintingSpec
from phylopower_backend.services.server import Server
from phylopower_store import datasets
from phylopower_store.database import Database
from phylopower_store.tables import FileRow


def pin(
    server: Server, files: Sequence[FileRow], reading: Mapping[str, Any], paintings: dict[str, Any]
) -> dict[str, Any]:
    """The paintings, with the tree of these files as `painted_on` where they name none."""
    loose = {
        name: painting
        for name, painting in paintings.items()
        if isinstance(painting, dict) and painting.get("clades") and not painting.get("painted_on")
    }
    if not loose:
        return paintings
    stored = server.database, [file.id for file in files], dict(reading)
    return paintings | server.offload.call(datasets.are_large(files), _pin, *stored, loose)


def pin_in_spec(
    server: Server, files: Sequence[FileRow], reading: Mapping[str, Any], value: Any
) -> Any:
    """The same for every `painting` of a spec, at any depth."""
    if isinstance(value, list):
        return [pin_in_spec(server, files, reading, inner) for inner in value]
    if not isinstance(value, dict):
        return value
    if "painting" in value:
        return value | pin(server, files, reading, {"painting": value["painting"]})
    return {key: pin_in_spec(server, files, reading, inner) for key, inner in value.items()}


def _pin(
    database: Database, file_ids: list[str], reading: dict[str, Any], paintings: dict[str, Any]
) -> dict[str, Any]:
    data = datasets.read_dataset(database, file_ids, validated(Reading, reading))
    found = {}
    for name, painting in paintings.items():
        with suppress(InputError):  # whatever uses this painting says what is wrong with it
            if tree := pinned(validated(PaintingSpec, painting), data):
                found[name] = painting | {"painted_on": tree}
    return found
