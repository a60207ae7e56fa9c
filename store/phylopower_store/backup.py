"""A backup is one SQLite file, whichever database it came from or goes to."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, delete, exc, exists, insert, select
from sqlalchemy.orm import Session

from phylopower.errors import InputError
from phylopower_store import schema
from phylopower_store.database import Database
from phylopower_store.tables import LOCAL_USER, AnalysisRow, DatasetRow, Row, User

_NOT_COPIED = ("workers", "login_attempts")
_WITH_LARGE_ROWS = ("files", "outputs", "parts")


def back_up(database: Database, path: Path) -> None:
    """Copy one consistent moment of a live server. The file appears only once it is whole."""
    if path.exists():
        raise InputError(f"'{path}' already exists. Choose another name for the backup.")
    if not schema.is_current(database):
        raise InputError(
            "This database was not set up by this version of phylopower. Check the settings, "
            "and make the backup with the version that the server runs."
        )
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        with closing(_open(draft)) as copy:
            schema.migrate(copy)
            with database.snapshot() as source, copy.writing() as target:
                _copy(source, target)
        draft.replace(path)


def restore(database: Database, path: Path) -> None:
    """Fill an empty database. A backup of an earlier version is brought up to date."""
    with tempfile.TemporaryDirectory() as folder:
        draft = shutil.copyfile(path, Path(folder, "backup"))
        with closing(_open(draft)) as copy:
            try:
                found = schema.revision(copy)
            except exc.DatabaseError:
                found = None
            if found is None:
                raise InputError(f"'{path}' is not a backup made by phylopower.")
            schema.migrate(copy)
            schema.migrate(database)
            with copy.snapshot() as source, database.writing() as target:
                _require_empty(target)
                _copy(source, target)


def _open(path: Path) -> Database:
    return Database(URL.create("sqlite", database=str(path)))


def _require_empty(session: Session) -> None:
    others = exists().where(User.id != LOCAL_USER)
    if session.scalar(select(others | exists(DatasetRow.id) | exists(AnalysisRow.id))):
        raise InputError(
            "This database already holds users or their work. Restore into an empty one."
        )


def _copy(source: Session, target: Session) -> None:
    tables = [table for table in Row.metadata.sorted_tables if table.name not in _NOT_COPIED]
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        some = {"yield_per": 1 if table.name in _WITH_LARGE_ROWS else 100}
        for rows in source.execute(select(table), execution_options=some).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
