"""The thread that finds what a dead worker or an emptied broker dropped, and wakes idle workers."""

import logging
import threading
import time
from collections.abc import Callable

from phylopower.engine.packing import build
from phylopower_store import workers
from phylopower_store.analyses import now
from phylopower_store.database import OUTAGES, Database, cause
from phylopower_worker.settings import LONGEST_HEARTBEAT, SWEEPS_PER_LEASE

log = logging.getLogger(__name__)

_GATHER_SECONDS = 0.05  # so that one sweep serves a burst of announcements

Wake = Callable[[int], None]  # tells that many idle workers to look for work


def allow_for_clock(database: Database, sweep_seconds: float) -> None:
    """Shorten leases that end too late because the clock was put back.

    A worker may be set to longer leases than this process, but it still renews in the time left.
    """
    workers.shorten_leases(database, max(SWEEPS_PER_LEASE * sweep_seconds, 3 * LONGEST_HEARTBEAT))


class Sweeper(threading.Thread):
    """The server and every worker each run one, so sweeping goes on if any of them dies."""

    def __init__(self, database: Database, sweep_seconds: float, wake: Wake) -> None:
        super().__init__(name="sweeper", daemon=True)
        self.database, self.sweep_seconds, self.wake = database, sweep_seconds, wake
        self._news = threading.Event()
        self._stopping = False
        self._swept = self._in_touch_since = 0.0

    def announce(self) -> None:
        """Call after committing new tasks. It never waits for the broker."""
        self._news.set()

    def stop(self) -> None:
        self._stopping = True
        self._news.set()

    def run(self) -> None:
        while not self._stopping:
            self._news.clear()
            try:
                with self.database.reading() as session:
                    moment = now(session)
                self.sweep(moment)
            except OUTAGES as error:
                log.warning("The database is not available: %s", cause(error))
                self._swept = 0.0
            except Exception:
                log.exception("A sweep failed")
            time.sleep(_GATHER_SECONDS)
            self._news.wait(self.sweep_seconds)

    def sweep(self, moment: float) -> None:
        """`moment` is on the database's clock, as the leases are."""
        if abs(moment - self._swept) >= self.sweep_seconds:
            self._reclaim(moment)
        demand = workers.demand(self.database, build())
        if count := min(demand.waiting_tasks, demand.idle_workers):
            self.wake(count)

    def _reclaim(self, moment: float) -> None:
        workers.forget_silent(self.database)
        allow_for_clock(self.database, self.sweep_seconds)
        # After an outage, a sleep or a change of the clock, live workers get time to renew.
        if not 0 <= moment - self._swept <= 3 * self.sweep_seconds:
            self._in_touch_since = moment
        self._swept = moment
        settled = moment - self._in_touch_since >= 2 * self.sweep_seconds
        if settled and (count := workers.reclaim_expired(self.database)):
            log.warning("Took back %d tasks from silent workers", count, extra={"tasks": count})
