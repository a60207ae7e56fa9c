"""Submitting analyses, and following and steering them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from fastapi import HTTPException

from phylopower.analyses.base import Spec
from phylopower.analyses.kinds import KINDS
from phylopower.analyses.parsing import parse_spec, validated
from phylopower.engine.packing import build
from phylopower.engine.stages import advance
from phylopower.errors import InputError, listing
from phylopower.io.reading import Reading, TreeOptions
from phylopower.schema import Schema
from phylopower_backend.services import paintings
from phylopower_backend.services.named_files import named_files
from phylopower_backend.services.owned import create_once
from phylopower_backend.services.server import Server
from phylopower_backend.services.views import NAME_LENGTH, AnalysisView, Name, Page, TimeEstimate
from phylopower_store import analyses, datasets, owned, workers
from phylopower_store.analyses import Load, QueueFullError
from phylopower_store.database import Database, GoneError
from phylopower_store.tables import COMPILING, AnalysisRow, DatasetRow, FileRow, User

_PATH_KEYS = ("tree", "traits")
_SLOW_TO_PLAN = 600  # estimated CPU seconds, past which even listing the tasks takes a while
_COMPILING = "Compiling the code for this sort of analysis, which is done only once"
_OWN = ("id", "name", "kind", "status", "verdict", "error", "error_field", "share")
_TIMES = ("created", "started", "finished")


class Submission(Schema):
    """What a request holds besides the keys of a spec."""

    dataset: str | None = None
    """The id of an uploaded data set, in place of `tree` and `traits`."""
    name: Name | None = None
    """What to call the analysis in lists."""


def view(row: AnalysisRow, *, preview: bool = True) -> AnalysisView:
    pace = row.recent_wall / row.recent_work if row.recent_work > 0 else 1.0
    left = max(0.0, row.seconds - row.seconds_done)
    is_compiling = row.label.startswith(COMPILING)
    running = _COMPILING if is_compiling else row.label or "Starting"
    label = {"queued": "Waiting for a worker", "running": running}
    return AnalysisView(
        **{key: getattr(row, key) for key in (*_OWN, *_TIMES)},
        dataset=row.dataset_id,
        spec=_resubmittable(row),
        label=label.get(row.status, ""),
        progress=1 if row.status == "done" else min(0.99, row.seconds_done / (row.seconds or 1)),
        seconds_left=round(left * pace, 1)
        if row.status == "running" and not is_compiling
        else None,
        preview=row.preview if preview else [],
    )


def page(
    server: Server,
    user: User,
    *,
    q: str = "",
    dataset: str | None = None,
    status: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> Page[AnalysisView]:
    equal = {"dataset_id": dataset, "status": status}
    rows, total = owned.page(
        server.database, AnalysisRow, user.id, search=q, limit=limit, offset=offset, **equal
    )
    views = [view(row, preview=False) for row in rows]
    return Page(items=views, total=total, limit=limit, offset=offset)


def estimate(server: Server, user: User, body: Mapping[str, Any]) -> TimeEstimate:
    seconds = _prepare(server, user, body).seconds
    count = workers.demand(server.database, build()).workers
    wall = max(min(seconds, 1.0), seconds / max(count, 1))
    return TimeEstimate(seconds=wall, cpu_seconds=seconds, workers=count)


def submit(
    server: Server,
    user: User,
    body: Mapping[str, Any],
    key: str | None = None,
    parent: AnalysisRow | None = None,
    *,
    parents_files: bool = False,
) -> AnalysisRow:
    """Finished tasks of `parent` that this analysis would repeat are not run again."""

    def queue(columns: dict[str, Any]) -> AnalysisRow:
        row = _prepare(server, user, body, parent if parents_files else None)
        for column, value in (columns | {"parent_id": parent and parent.id}).items():
            setattr(row, column, value)
        with _within_quota(server) as most:
            analyses.submit(server.database, row, most)
        server.sweeper.announce()
        return row

    return create_once(server, AnalysisRow, user, key, [body, parent and parent.id], queue)


def design(server: Server, user: User, row: AnalysisRow) -> dict[str, Any]:
    """What a rerun starts from: the spec without reading options.

    If the data set's tree has changed, the paintings are tied to the clades that were analysed.
    """
    spec = {k: v for k, v in _resubmittable(row).items() if k not in Reading.model_fields}
    dataset = _dataset(server, user, row.dataset_id)
    if dataset is None or KINDS[row.kind].every_tree:  # then there is no one tree to tie them to
        return spec
    files = files_of(server, row)
    if _tree_of(files, row.dataset_reading) == _tree_of(dataset.files, dataset.reading):
        return spec
    return dict(paintings.pin_in_spec(server, files, reading_in(row.spec), spec))


def files_of(server: Server, row: AnalysisRow) -> list[FileRow]:
    """The files that the analysis was given, without their content."""
    return datasets.load_files(server.database, row.file_ids, content=False)


def rerun(
    server: Server, user: User, row: AnalysisRow, changes: Mapping[str, Any], key: str | None
) -> AnalysisRow:
    """On the data set as it is now. A null takes a key back to its default."""
    merged = design(server, user, row) | row.own_reading | dict(changes)
    # A null that the analysis was given switches off an option of the data set, and stays.
    kept = row.own_reading.keys() - changes.keys()
    body = {name: value for name, value in merged.items() if value is not None or name in kept}
    return submit(server, user, body, key, row)


def add_replicates(
    server: Server, user: User, row: AnalysisRow, count: int, key: str | None
) -> AnalysisRow:
    """A new analysis, so that numbers which were published from this one stay as they are."""
    spec, totals = parse_spec(row.spec).with_more_replicates(_resubmittable(row), count)
    ending = f" ({' and '.join(f'{total:,}' for total in totals)} replicates)"
    body = spec | {"name": _stem(row.name)[: NAME_LENGTH - len(ending)] + ending}
    return submit(server, user, body, key, row, parents_files=True)


def chosen_name(row: AnalysisRow) -> str:
    """The name that its user gave. Empty for a default name, which a rerun must make anew."""
    name, title = _stem(row.name), KINDS[row.kind].title
    return "" if name == title or name.startswith(f"{title}: ") else name


def _stem(name: str) -> str:
    return re.sub(r" \([\d,]+( and [\d,]+)* replicates\)$", "", name)


def cancel(server: Server, row: AnalysisRow) -> AnalysisRow:
    return _unless_done(analyses.cancel(server.database, row.id))


def retry(server: Server, row: AnalysisRow) -> AnalysisRow:
    with _within_quota(server) as most:
        retried = analyses.retry(server.database, row.id, build(), most)
    server.sweeper.announce()
    return _unless_done(retried)


def _unless_done(row: AnalysisRow | None) -> AnalysisRow:
    if row is None:
        raise GoneError
    if row.status == "done":
        raise HTTPException(409, "This analysis is already done.")
    return row


def _tree_of(files: Sequence[FileRow], reading: Mapping[str, Any]) -> list[Any]:
    """All that decides which tree is analysed."""
    hashes = [file.sha256 for file in files if file.role == "tree"]
    return [*hashes, *map(reading.get, TreeOptions.model_fields)]


def reading_in(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The spec's reading options."""
    return {key: value for key, value in spec.items() if key in Reading.model_fields}


def _resubmittable(row: AnalysisRow) -> dict[str, Any]:
    spec = {key: value for key, value in row.spec.items() if key not in _PATH_KEYS}
    return spec | {"dataset": row.dataset_id} if row.dataset_id else spec


def _prepare(
    server: Server, user: User, body: Mapping[str, Any], data_of: AnalysisRow | None = None
) -> AnalysisRow:
    """Check all that can be checked before queueing."""
    for key in _PATH_KEYS:
        if body.get(key) is not None:
            raise InputError(
                f"The server reads no paths, so '{key}' is not accepted. "
                "Upload the files to /api/v1/datasets, and give its id as 'dataset'.",
                key,
            )
    own = Submission.model_fields.keys()
    about = validated(Submission, {key: body[key] for key in own if key in body})
    mapping = {key: value for key, value in body.items() if key not in own}
    dataset = _dataset(server, user, about.dataset)
    if data_of:
        files = files_of(server, data_of)
        own_reading, dataset_reading = data_of.own_reading, data_of.dataset_reading
    else:
        files, dataset_reading = (dataset.files, dataset.reading) if dataset else ([], {})
        given = reading_in(mapping).items()
        own_reading = {k: v for k, v in given if v is not None or k in dataset_reading}
        mapping = dataset_reading | mapping
    mapping |= {file.role: file.name for file in files if file.role in _PATH_KEYS}
    spec = parse_spec(mapping)
    mapping["seed"], files = spec.seed, _used(spec, files)
    return AnalysisRow(
        name=about.name or _default_name(spec, dataset),
        dataset_id=about.dataset,
        kind=spec.kind,
        spec=mapping,
        own_reading=own_reading,
        dataset_reading=dataset_reading,
        file_ids=[file.id for file in files],
        build=build(),
        seconds=_checked_seconds(server, files, mapping),
    )


def _checked_seconds(server: Server, files: Sequence[FileRow], mapping: dict[str, Any]) -> float:
    """Work that could never be queued is refused before its tasks are listed."""
    stored = server.database, [file.id for file in files], mapping
    most = server.settings.max_queued_hours * 3600
    seconds = None
    if not datasets.are_large(files):
        seconds = server.offload.call(False, _check, *stored, min(most, _SLOW_TO_PLAN))
    if seconds is None or _SLOW_TO_PLAN < seconds <= most:
        seconds = server.offload.call(True, _check, *stored, most)
    if seconds > most:
        raise InputError(
            f"This analysis would take about {seconds / 3600:,.4g} CPU hours, and the limit is "
            f"{most / 3600:,g} (PHYLOPOWER_MAX_QUEUED_HOURS). Ask for less, or split it."
        )
    return seconds


def _dataset(server: Server, user: User, dataset_id: str | None) -> DatasetRow | None:
    if dataset_id is None:
        return None
    if dataset := owned.get(server.database, DatasetRow, user.id, dataset_id):
        return dataset
    raise InputError("There is no such data set. Give the id that its upload returned.", "dataset")


def _used(spec: Spec, files: Sequence[FileRow]) -> list[FileRow]:
    """A `file` is looked up among the data set's own tables, and nowhere else."""
    names, tables = named_files(spec), [file.name for file in files if file.role != "tree"]
    if missing := [name for name in names if name not in tables]:
        raise InputError(
            f"The data set has no table {listing(missing)}. A 'file' is the name of an "
            f"uploaded table; this one has {listing(tables) or 'none'}.",
            "file",
        )
    return [file for file in files if file.role != "table" or file.name in names]


def _check(database: Database, file_ids: list[str], mapping: dict[str, Any], most: float) -> float:
    """The estimate in CPU seconds. Unless that is over `most`, run the plan to its first stage."""
    spec = parse_spec(mapping)
    seconds, plan = KINDS[spec.kind].prepare(spec, datasets.read_dataset(database, file_ids, spec))
    if seconds <= most:
        advance(plan)
    return float(seconds)


def _default_name(spec: Spec, dataset: DatasetRow | None) -> str:
    about = [getattr(spec, "trait", None), dataset and dataset.name]
    details = ", ".join(word for word in about if word and isinstance(word, str))
    name = f"{KINDS[spec.kind].title}: {details}" if details else KINDS[spec.kind].title
    return " ".join(name.split())[:NAME_LENGTH]


@contextmanager
def _within_quota(server: Server) -> Iterator[Load]:
    most = Load(server.settings.max_queued_analyses, server.settings.max_queued_hours * 3600)
    try:
        yield most
    except QueueFullError as error:
        if error.load.analyses > most.analyses:
            excess = f"{most.analyses:,} unfinished analyses (PHYLOPOWER_MAX_QUEUED_ANALYSES)"
        else:
            excess = (
                f"{most.seconds / 3600:,g} CPU hours of unfinished work "
                f"(PHYLOPOWER_MAX_QUEUED_HOURS), with about {error.load.seconds / 3600:,.4g}"
            )
        message = f"This would take you past the limit of {excess}. Wait, cancel or ask for less."
        raise HTTPException(429, message, {"Retry-After": "60"}) from None
