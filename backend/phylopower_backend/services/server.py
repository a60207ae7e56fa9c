"""The parts of a running server."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from phylopower.engine.packing import build
from phylopower.io.limits import Limits
from phylopower_backend.services.offload import Offload
from phylopower_backend.settings import Settings
from phylopower_store import accounts, analyses, revocation, schema
from phylopower_store.database import OUTAGES
from phylopower_worker.local import LocalPool
from phylopower_worker.sweeper import Sweeper
from phylopower_worker.warm_up import warm_up

log = logging.getLogger(__name__)

_TASKS_KEPT_SECONDS = 7 * 86400
_TIDY_SECONDS = 600


class Server:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.limits = settings, Limits()
        self.database = settings.open_database()
        self.offload = Offload()
        if settings.broker_url:
            from phylopower_worker.broker import Broker  # Celery is slow to import

            self.pool: Broker | LocalPool = Broker(settings)
        else:
            self.pool = LocalPool(self.database, settings)
        self.sweeper = Sweeper(self.database, settings.sweep_seconds, self.pool.wake)
        self.session_key = ""
        self.secret = settings.secret or secrets.token_urlsafe(32)  # for a server without login

    @contextmanager
    def running(self) -> Iterator[None]:
        schema.migrate(self.database)
        self.session_key = accounts.signing_key(self.database, "session")
        revocation.end_access_of_disabled(self.database)
        if count := analyses.restart_other_builds(self.database, build()):
            log.info("%d unfinished analyses start again under this version", count)
        stopping = threading.Event()
        self.pool.start()
        self.sweeper.start()
        threading.Thread(target=self._warm_up_and_tidy, args=(stopping,), daemon=True).start()
        try:
            yield
        finally:
            stopping.set()
            self.sweeper.stop()
            self.pool.stop()
            self.offload.stop()
            self.database.close()

    def _warm_up_and_tidy(self, stopping: threading.Event) -> None:
        if self.settings.warm_up:
            warm_up(run=False)
        while not stopping.wait(_TIDY_SECONDS):
            with suppress(*OUTAGES):
                analyses.clear_old_tasks(self.database, _TASKS_KEPT_SECONDS)
                accounts.forget_expired(self.database)
