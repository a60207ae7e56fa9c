"""Connections and transactions that behave alike on SQLite and Postgres."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any

from sqlalchemy import URL, Delete, Double, Engine, Update, create_engine, event, exc, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import FunctionElement

from phylopower.errors import InputError

# The database is down, busy or out of space. Nothing was changed, and a later try may succeed.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)

OLDEST_SQLITE = (3, 9)

_dump_json = partial(json.dumps, allow_nan=False)


class GoneError(LookupError):
    """It was deleted while in use."""


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the one clock that all machines share."""

    type: Any = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


class Database:
    def __init__(self, url: str | URL) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        self.engine = _sqlite(self.url) if self.is_sqlite else _postgres(self.url)
        event.listen(self.engine, "handle_error", _tell_from_outage)
        self._reader: Engine = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        # SQLite lets waiting writers sleep and retry, which starves some; a lock takes turns.
        self._turn: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self._reader, self._turn = self.engine, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_this_process, (self.url,)

    def reading(self) -> Session:
        """Each statement sees what is committed when it runs. Rows stay usable afterwards."""
        return Session(self._reader)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction. To avoid deadlocks, lock an analysis before its tasks or its owner."""
        with self._turn, Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.is_sqlite:  # a transaction that reads first would fail, not wait, on writing
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """All statements see the same moment, and writers go on meanwhile."""
        with Session(self.engine) as session:
            if self.is_sqlite:
                session.connection().exec_driver_sql("BEGIN")
            else:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    def close(self) -> None:
        self.engine.dispose()


@cache
def _of_this_process(url: URL) -> Database:
    return Database(url)


def rows_changed(session: Session, statement: Update | Delete) -> int:
    """Run it, and count the rows that it matched. SQLite before 3.35 cannot return them."""
    return session.connection().execute(statement).rowcount


def _tell_from_outage(context: ExceptionContext) -> Exception | None:
    """Drivers report some faulty statements as outages. Those must not be tried again."""
    error = context.original_exception
    is_faulty = getattr(error, "sqlite_errorname", None) == "SQLITE_ERROR"
    is_past_a_limit = str(getattr(error, "sqlstate", None)).startswith("54")  # on Postgres
    if is_faulty or is_past_a_limit:
        return exc.ProgrammingError(context.statement, None, error)
    return None


def cause(error: BaseException) -> str:
    """The driver's own words, without the statement and its parameters."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def is_full(error: BaseException) -> bool:
    driver = getattr(error, "orig", None)
    code = getattr(driver, "sqlite_errorname", None) or getattr(driver, "sqlstate", None)
    return code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")


def _parse(url: str | URL) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = URL.create("")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed.set(drivername="sqlite")
    raise InputError(
        "PHYLOPOWER_DATABASE_URL should look like postgresql://user:password@host/database "
        "or sqlite:///path/to/file."
    )


def _sqlite(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        found, needed = (
            ".".join(map(str, version)) for version in (sqlite3.sqlite_version_info, OLDEST_SQLITE)
        )
        raise InputError(
            f"This Python has SQLite {found}, and a server needs {needed} or later. "
            "Use a newer Python, or give a Postgres database in PHYLOPOWER_DATABASE_URL."
        )
    engine = create_engine(
        url,
        connect_args={"timeout": 30, "isolation_level": None},
        max_overflow=-1,
        pool_size=20,
        json_serializer=_dump_json,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # Its own lower() knows only ASCII, so a search would miss "Émeraude".
        connection.create_function("lower", 1, str.lower, deterministic=True)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def _postgres(url: URL) -> Engine:
    # A connection to a vanished machine must fail within a lease, not hang.
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}
    return create_engine(
        url,
        connect_args={"client_encoding": "utf8"} | patience,
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=5,
        json_serializer=_dump_json,
        hide_parameters=True,
    )
