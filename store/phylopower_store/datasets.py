"""Data sets, and the uploads that they hold."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import undefer

from phylopower.checksums import digest
from phylopower.io.dataset import Dataset, Inputs, Source
from phylopower.io.reading import Reading
from phylopower_store.database import Database, GoneError, rows_changed
from phylopower_store.tables import AnalysisRow, DatasetRow, FileRow, Role, new_id

_SMALL_BYTES = 100_000


def are_large(files: Iterable[FileRow]) -> bool:
    return sum(_SMALL_BYTES if file.binary else file.size for file in files) >= _SMALL_BYTES


def read_dataset(database: Database, file_ids: Sequence[str], reading: Reading) -> Dataset:
    """Files never change, so many small data sets are kept as parsed, and a few large ones."""
    stored = database, tuple(sorted(file_ids))
    parse = _parse_large if _are_stored_files_large(*stored) else _parse_small
    return parse(*stored, reading.model_dump_json(include=set(Reading.model_fields))).anew()


@lru_cache(maxsize=1000)
def _are_stored_files_large(database: Database, file_ids: tuple[str, ...]) -> bool:
    return are_large(load_files(database, file_ids, content=False))


def _parse(database: Database, file_ids: tuple[str, ...], options: str) -> Dataset:
    return Dataset(as_inputs(load_files(database, file_ids)), Reading.model_validate_json(options))


_parse_small = lru_cache(maxsize=100)(_parse)
_parse_large = lru_cache(maxsize=2)(_parse)


def new_file(role: Role, source: Source) -> FileRow:
    return FileRow(
        id=new_id(),
        role=role,
        name=source.name,
        size=len(source.content),
        sha256=digest(source.content),
        binary="\ufffd" in source.content[:1024].decode(errors="replace")[:-1]
        or b"\0" in source.content[:1024],
        content=source.content,
    )


def as_inputs(files: Sequence[FileRow]) -> Inputs:
    """The files must have their content loaded. A spec's `file` may name the trait table too."""
    sources = [(file.role, Source(file.name, file.content)) for file in files]
    tables = {source.name: source for role, source in sources if role != "tree"}
    return Inputs(dict(sources).get("tree"), dict(sources).get("traits"), tables)


def load_files(database: Database, file_ids: Sequence[str], content: bool = True) -> list[FileRow]:
    query = select(FileRow).where(FileRow.id.in_(file_ids))
    if content:
        query = query.options(undefer(FileRow.content))
    with database.reading() as session:
        files = list(session.scalars(query.order_by(FileRow.name)))
    if len(files) < len(file_ids):
        raise GoneError
    return files


def names_of(database: Database, owner_id: str, ids: Sequence[str]) -> dict[str, str]:
    query = select(DatasetRow.id, DatasetRow.name).filter_by(owner_id=owner_id)
    with database.reading() as session:
        return {row.id: row.name for row in session.execute(query.where(DatasetRow.id.in_(ids)))}


def create(database: Database, dataset: DatasetRow, files: Sequence[FileRow]) -> None:
    with database.writing() as session:
        session.add(dataset)
        session.flush()
        for file in files:
            file.dataset_id = dataset.id
        session.add_all(files)


def change(
    database: Database,
    seen: DatasetRow,
    files: Sequence[FileRow] = (),
    removed: Sequence[FileRow] = (),
    **values: Any,
) -> bool:
    """Store what was worked out from `seen`, unless the data set has changed since it was read.

    Each file replaces any of its name, and a tree or a trait table also the one before it.
    """
    if files or removed or values.keys() & {"reading", "paintings"}:
        values["version"] = seen.version + 1
    unchanged = update(DatasetRow).filter_by(id=seen.id, version=seen.version).values(values)
    with database.writing() as session:
        if not rows_changed(session, unchanged):
            return False
        if old := [file.id for file in (*displaced(seen.files, files), *removed)]:
            session.execute(update(FileRow).where(FileRow.id.in_(old)).values(replaced=True))
        for file in files:
            file.dataset_id = seen.id
        session.add_all(files)
    return True


def displaced(old: Sequence[FileRow], new: Sequence[FileRow]) -> list[FileRow]:
    def displaces(new: FileRow, old: FileRow) -> bool:
        roles = {new.role, old.role}
        if roles == {"tree", "traits"} and new.sha256 == old.sha256:  # one file may be both
            return False
        return new.name == old.name or roles in ({"tree"}, {"traits"})

    return [file for file in old if any(displaces(each, file) for each in new)]


def remove(database: Database, dataset_id: str, with_analyses: bool) -> int:
    """Returns 0 once it is deleted, or else the number of analyses that prevent that."""
    its_analyses = AnalysisRow.dataset_id == dataset_id
    with database.writing() as session:
        session.execute(select(DatasetRow.id).filter_by(id=dataset_id).with_for_update())
        if with_analyses:
            session.execute(delete(AnalysisRow).where(its_analyses))
        elif count := session.scalar(select(func.count()).where(its_analyses)):
            return count
        session.execute(delete(DatasetRow).filter_by(id=dataset_id))
    return 0
