"""The schema. A change here needs a migration in `phylopower_migrations`.

Times are seconds since 1970. Ids are random, so they reveal nothing and survive a copy.
"""

import secrets
import time
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

# The layout of what a data set or an analysis stores, so that later versions can convert it.
FORMAT = 2

LOCAL_USER = "local"  # owns everything on a server without login

Status = Literal["queued", "running", "done", "failed", "cancelled"]
Role = Literal["tree", "traits", "table"]
Purpose = Literal["session", "token", "invitation"]

ACTIVE = ("queued", "running")

COMPILING = "compiling: "  # stands before an analysis's label while its worker compiles a kernel


def new_id() -> str:
    return secrets.token_hex(8)


class SafeText(TypeDecorator[str]):
    """Postgres refuses NUL, and both databases refuse half a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pk",
            "fk": "%(table_name)s_%(column_0_name)s_fk",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_index",
        }
    )
    type_annotation_map: ClassVar = {
        str: SafeText,
        Status: SafeText,
        Role: SafeText,
        Purpose: SafeText,
        int: BigInteger,
        float: Double,
        dict[str, Any]: JSON,
        list[Any]: JSON,
    }


def _child_of(column: str, **options: Any) -> Mapped[str]:
    return mapped_column(ForeignKey(column, ondelete="CASCADE"), **options)


class User(Row):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]  # None until the invitation is accepted
    admin: Mapped[bool] = mapped_column(default=False)
    disabled: Mapped[bool] = mapped_column(default=False)
    created: Mapped[float] = mapped_column(default=time.time)
    next_turn: Mapped[float] = mapped_column(default=0.0)  # the earliest is served first


class Credential(Row):
    """A secret that stands for a user. Only its hash is kept."""

    __tablename__ = "credentials"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    user_id: Mapped[str] = _child_of("users.id", index=True)
    purpose: Mapped[Purpose]
    name: Mapped[str]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    created: Mapped[float] = mapped_column(default=time.time)
    expires: Mapped[float | None]


class LoginAttempt(Row):
    __tablename__ = "login_attempts"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str] = mapped_column(index=True)
    address: Mapped[str] = mapped_column(index=True)
    created: Mapped[float] = mapped_column(default=time.time)


class SigningKey(Row):
    __tablename__ = "signing_keys"

    purpose: Mapped[str] = mapped_column(primary_key=True)
    secret: Mapped[str]


class Owned(Row):
    """What data sets and analyses have in common."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str]
    format: Mapped[int] = mapped_column(default=FORMAT)
    created: Mapped[float] = mapped_column(default=time.time)
    share: Mapped[str | None] = mapped_column(unique=True)  # the secret in a read-only link
    idempotency_key: Mapped[str | None]
    request_hash: Mapped[str | None]  # of the request that first used the key


class DatasetRow(Owned):
    __tablename__ = "datasets"
    __table_args__ = (
        UniqueConstraint("owner_id", "idempotency_key"),
        Index(None, "owner_id", "created"),
    )

    # Raised by each change of its files, reading options or paintings.
    version: Mapped[int] = mapped_column(default=1)
    reading: Mapped[dict[str, Any]] = mapped_column(default=dict)
    paintings: Mapped[dict[str, Any]] = mapped_column(default=dict)
    account: Mapped[dict[str, Any]] = mapped_column(default=dict)
    problem: Mapped[str | None]  # why the files cannot be read with these options
    problem_field: Mapped[str | None]

    files: Mapped[list["FileRow"]] = relationship(
        primaryjoin="and_(FileRow.dataset_id == DatasetRow.id, ~FileRow.replaced)",
        order_by="FileRow.role.desc(), FileRow.name",
        lazy="selectin",
        viewonly=True,
    )


class FileRow(Row):
    """An upload, byte for byte. A replaced one stays, for the analyses that were run on it."""

    __tablename__ = "files"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    dataset_id: Mapped[str] = _child_of("datasets.id", index=True)
    role: Mapped[Role]
    name: Mapped[str]
    size: Mapped[int]
    sha256: Mapped[str]
    binary: Mapped[bool]  # compressed or a workbook, so its size says little about its cost
    replaced: Mapped[bool] = mapped_column(default=False)
    content: Mapped[bytes] = mapped_column(deferred=True)


class AnalysisRow(Owned):
    """A spec, and the summary that polling reads. Seconds of work are the tasks' estimates."""

    __tablename__ = "analyses"
    __table_args__ = (
        UniqueConstraint("owner_id", "idempotency_key"),
        Index(None, "owner_id", "created"),
    )

    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    parent_id: Mapped[str | None]  # whose finished tasks may be reused
    kind: Mapped[str]
    spec: Mapped[dict[str, Any]]  # with all the reading options that it runs with
    own_reading: Mapped[dict[str, Any]] = mapped_column(default=dict)  # those that it was given
    dataset_reading: Mapped[dict[str, Any]] = mapped_column(default=dict)  # when it was submitted
    file_ids: Mapped[list[Any]] = mapped_column(default=list)

    status: Mapped[Status] = mapped_column(default="queued", index=True)
    build: Mapped[str | None]  # that its tasks belong to; None once they are cleared
    stage: Mapped[int] = mapped_column(default=0)  # how many are finished
    label: Mapped[str] = mapped_column(default="")
    seconds: Mapped[float]
    seconds_done: Mapped[float] = mapped_column(default=0.0)
    # Fading sums, whose ratio is how long a second of work has lately taken.
    recent_wall: Mapped[float] = mapped_column(default=0.0)
    recent_work: Mapped[float] = mapped_column(default=0.0)
    progressed: Mapped[float] = mapped_column(default=0.0)
    preview: Mapped[list[Any]] = mapped_column(default=list)
    preview_due: Mapped[float | None]  # None if the stage has no preview
    started: Mapped[float | None]
    finished: Mapped[float | None]
    verdict: Mapped[str | None]
    error: Mapped[str | None]
    error_field: Mapped[str | None]


class OutputRow(Row):
    """A piece of a finished result: JSON, arrays or text, never a pickle."""

    __tablename__ = "outputs"

    analysis_id: Mapped[str] = _child_of("analyses.id", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class TaskRow(Row):
    """About a second of a stage's tasks; or, with no payload, the call to advance the plan."""

    __tablename__ = "tasks"
    __table_args__ = (Index(None, "analysis_id", "state", "position"),)

    analysis_id: Mapped[str] = _child_of("analyses.id", primary_key=True)
    stage: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[str] = mapped_column(default="queued")  # then running, then done
    seconds: Mapped[float] = mapped_column(default=0.0)
    key: Mapped[str | None]  # the hash of the payload
    lease: Mapped[str | None]  # new for each attempt; only its holder may write
    lease_ends: Mapped[float | None] = mapped_column(index=True)
    worker_id: Mapped[str | None] = mapped_column(index=True)
    deaths: Mapped[int] = mapped_column(default=0)
    payload: Mapped[bytes | None]
    output: Mapped[bytes | None]


class PartRow(Row):
    """A large argument that tasks share."""

    __tablename__ = "parts"

    analysis_id: Mapped[str] = _child_of("analyses.id", primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class WorkerRow(Row):
    """A process that runs one task at a time."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    build: Mapped[str]
    started: Mapped[float]
    expires: Mapped[float]  # unless it reports again
