"""What the health checks say about workers, from what the workers have reported."""

from collections.abc import Callable

from phylopower_store import workers
from phylopower_store.database import Database
from phylopower_worker.loop import is_here
from phylopower_worker.settings import WorkerSettings
from phylopower_worker.sweeper import allow_for_clock


def stall_among(database: Database, chosen: Callable[[str], bool] = lambda _: True) -> str | None:
    """A sentence on the first live worker that takes no work. `chosen` picks workers by id."""
    for worker, _ in workers.alive(database):
        if chosen(worker.id) and (reason := workers.stall_of(worker)):
            return f"A worker is running but takes no work, because {reason}. See its log."
    return None


def fault_here(database: Database, settings: WorkerSettings) -> str | None:
    """What is wrong with this machine's workers, if anything is."""
    allow_for_clock(database, settings.sweep_seconds)  # no sweeper may be left to do it
    if not any(is_here(worker.id) for worker, _ in workers.alive(database)):
        return "No worker on this machine has reported lately."
    return stall_among(database, is_here)
