"""The one-click examples: `examples/KIND.json`, any `examples/KIND-words.json`, and their files."""

import json
from pathlib import Path
from typing import Any

from fastapi import HTTPException

from phylopower import library
from phylopower.checksums import digest
from phylopower.io.dataset import Inputs
from phylopower_backend.pages.rendering import FRONTEND
from phylopower_backend.services import analyses, datasets
from phylopower_backend.services.server import Server
from phylopower_store.tables import AnalysisRow, User

# A wheel holds a copy of the checkout's folder.
FOLDER = next(
    filter(Path.is_dir, [FRONTEND / "examples", FRONTEND.parents[1] / "examples"]), FRONTEND
)


def labels(kind: str) -> dict[str, str]:
    """The kind's examples by name. The label of its main one is empty."""
    names = sorted(path.stem for path in FOLDER.glob("*.json"))
    parts = {name: name.partition("-") for name in names}
    return {name: words.replace("_", " ") for name, (of, _, words) in parts.items() if of == kind}


def spec_of(name: str) -> dict[str, Any]:
    if name not in labels(name.partition("-")[0]):
        raise HTTPException(404, "There is no such example.")
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


def start(server: Server, user: User, name: str, key: str | None = None) -> AnalysisRow:
    spec = spec_of(name)
    _, data = library.load(spec, FOLDER)
    body = {key: value for key, value in spec.items() if key not in ("tree", "traits")}
    if data.inputs.tree:
        body["dataset"] = _dataset(server, user, data.inputs, key and f"example {key}")
    return analyses.submit(server, user, body, key)


def _dataset(server: Server, user: User, inputs: Inputs, key: str | None) -> str:
    """The user's copy of these files, if it is unchanged, and otherwise a new one."""
    assert inputs.tree is not None
    # Several tables go with one tree. Those that are about something say so in their names.
    stems = [Path(each.name).stem for each in (inputs.traits, inputs.tree) if each]
    subject = next(s for s in stems if not s.endswith("_traits")).replace("_", " ").capitalize()
    name = f"{subject} example" if inputs.traits else f"{subject} tree example"
    sources = filter(None, [inputs.tree, inputs.traits, *inputs.tables.values()])
    hashes = {digest(source.content) for source in sources}
    for dataset in datasets.page(server, user, q=name).items:
        if {file.sha256 for file in dataset.files} == hashes and not dataset.reading:
            return dataset.id
    return datasets.create(server, user, inputs, name=name, key=key).id
