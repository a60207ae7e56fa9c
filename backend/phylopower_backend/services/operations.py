"""How the server is doing, for its admin and for monitors."""

from datetime import datetime

from phylopower.engine.packing import build
from phylopower.schema import Schema
from phylopower.version import __version__
from phylopower_backend.services import analyses
from phylopower_backend.services.server import Server
from phylopower_store import analyses as stored_analyses
from phylopower_store import workers as stored_workers
from phylopower_store.tables import Status

_QUEUE_SHOWN = 500


class Health(Schema):
    version: str
    build: str
    """The version and a hash of the library's source. Workers must have the same."""
    workers: int
    """How many worker processes of this build are alive and take work."""


class WorkerView(Schema):
    id: str
    """Its host, its process id and its pool."""
    build: str
    """Or, for one that has stopped taking work, "stalled:" and the reason."""
    same_build: bool
    """A worker of another build gets no tasks."""
    stall: str | None
    """Why it has stopped taking work, if it has."""
    started: datetime
    analysis: str | None
    """The id of what it is working on."""


class QueueEntry(Schema):
    """An unfinished analysis. Its name, spec and data stay private to its owner."""

    id: str
    owner: str
    kind: str
    status: Status
    progress: float
    seconds_left: float | None
    created: datetime


def health(server: Server) -> Health:
    count = stored_workers.demand(server.database, build()).workers
    return Health(version=__version__, build=build(), workers=count)


def workers(server: Server) -> list[WorkerView]:
    return [
        WorkerView(
            id=worker.id,
            build=worker.build,
            same_build=worker.build == build(),
            stall=stored_workers.stall_of(worker),
            started=worker.started,
            analysis=analysis_id,
        )
        for worker, analysis_id in stored_workers.alive(server.database)
    ]


def queue(server: Server) -> list[QueueEntry]:
    shown = set(QueueEntry.model_fields)
    return [
        QueueEntry(owner=owner, **analyses.view(row, preview=False).model_dump(include=shown))
        for row, owner in stored_analyses.unfinished(server.database, _QUEUE_SHOWN)
    ]
