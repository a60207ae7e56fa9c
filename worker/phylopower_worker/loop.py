"""The claim-and-run loop of one worker process, and its heartbeat."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, TypeVar

from phylopower.analyses.next_steps import report_with_steps
from phylopower.engine import packing
from phylopower.errors import InputError
from phylopower_store import results, tasks, workers
from phylopower_store.database import OUTAGES, Database, GoneError, cause
from phylopower_store.tasks import Claim, Staging
from phylopower_worker.children import be_nice
from phylopower_worker.plans import Plans
from phylopower_worker.settings import WorkerSettings
from phylopower_worker.sweeper import Sweeper, Wake

log = logging.getLogger(__name__)

Value = TypeVar("Value")

_PREVIEW_SHARE = 0.02  # of one worker's time
_CLAIM_SECONDS = 2  # how long a leaving worker waits for a claim under way; its pool waits longer
_UNWANTED_BEATS = 3  # heartbeats for which a cancelled task may run on, before its worker ends
_STALLED_BEATS = 6  # heartbeats without running or looking for a task, before a stall is reported

_NOT_LOOKING = "it has stopped looking for tasks"
_CANNOT_CLAIM = "the database does not let it claim a task"
_CANNOT_GO_ON = "the database does not let it finish its task"


def worker_id(pid: int, pool: str) -> str:
    """`pool` is random, because containers repeat both host names and process ids."""
    return f"{socket.gethostname()}:{pid}:{pool}"


def is_here(name: str) -> bool:
    return name.startswith(f"{socket.gethostname()}:")


def describe_exit(code: int | None) -> str:
    if code is not None and -code in signal.valid_signals():
        return f"was killed by {signal.Signals(-code).name}"
    return "exited unexpectedly"


class Worker:
    def __init__(
        self, database: Database, settings: WorkerSettings, name: str, wake: Wake = lambda _: None
    ) -> None:
        self.database, self.settings, self.name = database, settings, name
        self.sweeper = Sweeper(database, settings.sweep_seconds, wake)
        self._plans = Plans(database)
        self._claim: Claim | None = None
        self._noted_compiling = False  # for the present claim
        self._leaving = False
        self._claiming = threading.Lock()
        self._obstacle: str | None = _NOT_LOOKING  # None while a task runs
        self._blocked_beats = 0
        self._part = lru_cache(maxsize=32)(self._load_part)

    def start(self) -> None:
        """Keep this worker and its leases alive from now on. It must own the whole process."""
        be_nice(5)  # on a shared machine, the server and the database answer first
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def leave(self) -> None:
        """Put the running task back in the queue, without counting a death. Any thread may call."""
        self._leaving = True
        # A claim that is under way must land first, or its task would not be handed back.
        if self._claiming.acquire(timeout=_CLAIM_SECONDS):
            self._claiming.release()
        try:
            workers.leave(self.database, self.name)
        except OUTAGES as error:
            log.warning("Could not hand back a task, so its lease must run out: %s", cause(error))

    def drain(self, stop: Callable[[], bool] = lambda: False) -> None:
        """Work until nothing is waiting."""
        while not stop() and self.step():
            pass

    def step(self) -> bool:
        """Claim and run one task. Returns False if there was none."""
        try:
            with self._claiming:
                if self._leaving:
                    return False
                claim = tasks.claim(
                    self.database, self.name, packing.build(), self.settings.lease_seconds
                )
        except Exception as error:
            if self._obstacle != _CANNOT_CLAIM:  # once, though it tries at every heartbeat
                trace = not isinstance(error, OUTAGES)
                log.error("Cannot claim a task: %s", cause(error), exc_info=trace)
            self._obstacle = _CANNOT_CLAIM
            return False
        self._obstacle, self._blocked_beats = _NOT_LOOKING, 0
        if claim is None:
            return False
        self._claim, self._obstacle, self._noted_compiling = claim, None, False
        try:
            self._run(claim)
        except Exception as error:
            self._fail(claim, error)
        finally:
            self._claim, self._obstacle = None, _NOT_LOOKING
        return True

    def note_compiling(self) -> None:
        """Tell whoever follows the running task's analysis why it makes no progress."""
        if self._claim and not self._noted_compiling:
            self._noted_compiling = True
            with suppress(*OUTAGES):
                tasks.note_compiling(self.database, self._claim)

    def _run(self, claim: Claim) -> None:
        if claim.payload is not None:
            part = partial(self._part, claim.analysis_id)
            output = self._retrying(packing.run_packed, claim.payload, part)
            if self._retrying(tasks.complete, self.database, claim, output):
                self._claim = None
                self._preview(claim)
            return
        step = self._retrying(self._plans.advance, claim)
        if isinstance(step, Staging):
            self._retrying(tasks.stage, self.database, claim, step)
            self.sweeper.announce()
            return
        report = report_with_steps(step)
        pieces = results.encode(step, report)
        self._retrying(tasks.finish, self.database, claim, pieces, report.verdict)
        log.info("Finished analysis %s", claim.analysis_id, extra={"analysis": claim.analysis_id})

    def _fail(self, claim: Claim, error: Exception) -> None:
        about = {"analysis": claim.analysis_id}
        if isinstance(error, InputError):
            message, field = str(error), error.field
            log.info("Analysis %s failed on its input", claim.analysis_id, extra=about)
        else:
            message, field = f"An internal error stopped this analysis: {error!r:.300}", None
            if not isinstance(error, GoneError):
                log.error("Analysis %s failed", claim.analysis_id, exc_info=error, extra=about)
        self._retrying(tasks.fail, self.database, claim, message, field)

    def _preview(self, claim: Claim) -> None:
        start = time.process_time()
        try:
            blocks = self._plans.preview(claim)
            pause = (time.process_time() - start) / _PREVIEW_SHARE
            tasks.store_preview(self.database, claim, blocks, pause)
        except Exception:  # a failed preview must not fail the analysis
            log.warning("No preview", exc_info=True, extra={"analysis": claim.analysis_id})

    def _load_part(self, analysis_id: str, digest: str) -> Any:
        content = tasks.part(self.database, analysis_id, digest)
        return packing.unpack(content, partial(self._part, analysis_id))

    def _retrying(self, action: Callable[..., Value], *arguments: Any) -> Value:
        """Call `action` until the database answers, so that an outage does not fail the task."""
        while True:
            try:
                value = action(*arguments)
            except OUTAGES as error:
                log.warning("Waiting for the database: %s", cause(error))
                self._obstacle = _CANNOT_GO_ON
                time.sleep(min(2.0, self.settings.sweep_seconds))
            else:
                self._obstacle = None
                return value

    def report(self) -> None:
        """Say in the database that this worker is alive, and whether it still takes work."""
        obstacle = self._obstacle
        self._blocked_beats = self._blocked_beats + 1 if obstacle else 0
        stall = obstacle if self._blocked_beats > _STALLED_BEATS else None
        if self._blocked_beats == _STALLED_BEATS + 1:
            log.error("This worker takes no work, because %s", stall)
        workers.report(
            self.database, self.name, packing.build(), self.settings.lease_seconds, stall
        )

    def _beat(self) -> None:
        lease_seconds, unwanted = self.settings.lease_seconds, list[Claim]()
        while not self._leaving:
            claim = self._claim
            try:
                if claim and not tasks.renew(self.database, claim, lease_seconds):
                    unwanted = [*unwanted[-_UNWANTED_BEATS:], claim]
                self.report()
            except OUTAGES as error:
                log.warning("Could not send a heartbeat: %s", cause(error))
                self._blocked_beats = 0  # an outage of the whole database is no stall
            except Exception:
                log.exception("A heartbeat failed")
            if self.sweeper.ident is None:
                self.sweeper.start()
            if claim and unwanted.count(claim) >= _UNWANTED_BEATS:
                # A kernel cannot be interrupted, so the pool replaces the whole process.
                log.warning("Leaving a cancelled task", extra={"analysis": claim.analysis_id})
                self.leave()
                os._exit(0)
            time.sleep(self.settings.heartbeat_seconds)
