"""The form of every kind, built from its spec's schema, and the check that runs as it is typed."""

from contextlib import suppress
from functools import cache
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Json, ValidationError

from phylopower.analyses.kinds import KINDS
from phylopower.analyses.parsing import parse_spec, validated
from phylopower.analyses.questions import CARRIED, for_a_character, question_of, subject_of
from phylopower.analyses.traits.specs import MOST_MODELS
from phylopower.errors import InputError
from phylopower.io.reading import Reading
from phylopower.models.families import AnyModel
from phylopower.models.family import ModelSpec
from phylopower.schema import Schema
from phylopower_backend.cli.options import POSITIONAL
from phylopower_backend.dependencies import Caller, OwnDataset, Service
from phylopower_backend.duration import duration
from phylopower_backend.pages.choices import choices
from phylopower_backend.pages.questions import carried_in, kind_named
from phylopower_backend.pages.rendering import render
from phylopower_backend.pages.snippets import snippets
from phylopower_backend.services import analyses, datasets, owned
from phylopower_backend.services.server import Server
from phylopower_backend.services.views import FileView, JsonObject
from phylopower_backend.wording import worded
from phylopower_store import owned as stored
from phylopower_store.tables import AnalysisRow, DatasetRow

router = APIRouter()


class _Chosen(Schema):
    model: AnyModel


class _Start(Schema):
    start: Json[JsonObject]


@cache
def _schema(name: str) -> dict[str, Any]:
    schema = KINDS[name].spec.model_json_schema()
    elsewhere = (*POSITIONAL, *Reading.model_fields)  # these are the data set's
    fields = {key: value for key, value in schema["properties"].items() if key not in elsewhere}
    return schema | {"properties": fields}


@cache
def _other_titles() -> dict[str, str]:
    """Of what a form may mention that is none of its fields."""
    options = Reading.model_json_schema()["properties"]
    kinds = {name: kind.title for name, kind in KINDS.items()}
    return kinds | {key: option["title"] for key, option in options.items()}


def _first_values(name: str, row: DatasetRow | None) -> dict[str, Any]:
    """A design to start from, since a blank form teaches little."""
    hints = {key: field.get("x-form", {}) for key, field in _schema(name)["properties"].items()}
    words = ["first"] if row else ["first", "first_without_tree"]
    return {key: hint[word] for word in words for key, hint in hints.items() if word in hint}


def _as_run(design: dict[str, Any]) -> dict[str, Any]:
    """Shorthands are written out, and so is a default that a menu would otherwise replace."""
    try:
        spec = parse_spec({key: value for key, value in design.items() if key != "dataset"})
    except InputError:  # the form says what is wrong with it now
        return design
    spec.model_fields_set.update(_first_values(spec.kind, None))
    return design | spec.model_dump(mode="json", exclude_unset=True)


def _takes_only_measurements(name: str) -> bool:
    hint = _schema(name)["properties"].get("trait", {}).get("x-form", {})
    return hint.get("names") == "measurement" and not hint.get("unused")


def _data_of(server: Server, row: AnalysisRow) -> dict[str, Any]:
    """The data set as an analysis found it, and the reading options that it had of its own."""
    files = [FileView.model_validate(file).model_dump() for file in analyses.files_of(server, row)]
    return {"files": files, "reading": row.dataset_reading, "own": row.own_reading}


@router.get("/new/{name}")
def form(
    request: Request,
    server: Service,
    user: Caller,
    name: str,
    dataset: str | None = None,
    rerun: str | None = None,
    start: str = "{}",
) -> Response:
    """With no `dataset`, asks for one. An empty one runs without data. `start` holds spec keys."""
    kind = kind_named(name)
    about: dict[str, Any] = {"kind": kind, "question": question_of(name)}
    earlier = owned.get(server, AnalysisRow, user, rerun) if rerun else None
    takes_data = kind.tree != "unused"
    is_chosen = dataset or (dataset == "" and kind.tree == "optional")
    if takes_data and earlier is None and not is_chosen:
        mine = datasets.page(server, user, limit=25)
        return render(request, "choose_data.html", datasets=mine, **about)
    dataset = earlier.dataset_id if earlier else dataset if takes_data else None
    row = owned.get(server, DatasetRow, user, dataset) if dataset else None
    row = row and datasets.refreshed(server, row)
    values = (
        _as_run(analyses.design(server, user, earlier)) if earlier else _first_values(name, row)
    )
    carried = carried_in(values if earlier else request.query_params)
    setup = {
        "kind": name,
        "dataset": dataset,
        "schema": _schema(name),
        "values": values | validated(_Start, {"start": start}).start,
        "name": analyses.chosen_name(earlier) if earlier else "",
        "carried": dict.fromkeys(CARRIED) | carried,
        "earlier": earlier and _data_of(server, earlier),
        "titles": _other_titles(),
        "data": choices(server, row),
    }
    view = row and datasets.view(row)
    if view and not earlier and _takes_only_measurements(name):
        subject = subject_of(view, carried)
        about |= {"character": subject.trait, "instead": for_a_character(view, subject)}
    return render(request, "form.html", dataset=view, setup=setup, carried=carried, **about)


@router.get("/data/{dataset_id}/choices")
def current_choices(server: Service, row: OwnDataset) -> dict[str, Any]:
    """For a form whose data set has changed since it was opened."""
    return choices(server, row)


@router.post("/new/parameters")
def parameters(user: Caller, models: list[dict[str, Any]]) -> dict[str, list[str]]:
    """The names that these models' families state. A model that is not ready has none."""
    # The keys that hold parameters are being typed, and do not change which there are.
    typed = ModelSpec.model_fields.keys() - {"model"}
    specs = []
    for model in models[:MOST_MODELS]:
        with suppress(ValidationError):
            own = {key: value for key, value in model.items() if key not in typed}
            specs.append(_Chosen.model_validate({"model": own}).model)
    names = {parameter.name for spec in specs for parameter in spec.parameters}
    aliases = {alias for spec in specs for alias in spec.aliases}
    return {"parameter": sorted(names), "parameter_or_alias": sorted(names | aliases)}


@router.post("/new/check")
def check(server: Service, user: Caller, body: JsonObject) -> dict[str, Any]:
    """A form that is not ready is no failed request, so its problem is part of the answer."""
    dataset = body.get("dataset")
    row = stored.get(server.database, DatasetRow, user.id, str(dataset)) if dataset else None
    answer = {"version": row and row.version}
    try:
        seconds = analyses.estimate(server, user, body).seconds
    except InputError as error:
        message = worded(str(error), datasets.view(row) if row else None, str(body.get("kind")))
        return answer | {"problem": {"message": message, "field": error.field}}
    files, reading = (row.files, row.reading) if row else ([], {})
    paths = {file.role: file.name for file in files}
    spec = {"kind": body["kind"]} | {key: paths[key] for key in POSITIONAL if key in paths}
    keys = (reading | body).items()
    spec |= {k: v for k, v in keys if k not in ("dataset", "name") and v is not None}
    return answer | {"duration": duration(seconds), "snippets": snippets(spec)}
