"""One machine's worker processes.

They find their tasks in the database, where they look every few seconds. The bell is a semaphore
that wakes idle ones sooner.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import suppress
from ctypes import c_byte
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Semaphore
from typing import Any, NamedTuple

from phylopower_store import workers
from phylopower_store.database import OUTAGES, Database, cause
from phylopower_store.tables import new_id
from phylopower_worker.compiling import on_compiling
from phylopower_worker.logs import configure_logs
from phylopower_worker.loop import Worker, describe_exit, worker_id
from phylopower_worker.settings import WorkerSettings
from phylopower_worker.sweeper import Wake
from phylopower_worker.warm_up import compile_the_rest, warm_up

log = logging.getLogger(__name__)


class Links(NamedTuple):
    """What a pool shares with its processes."""

    pool: str
    settings: WorkerSettings
    # Unlike an event or a queue, a semaphore holds no lock that a killed process could keep.
    bell: Semaphore
    lifeline: Connection  # once it closes, they hand back their tasks and end
    finishing: c_byte  # once it is set, they finish their tasks and end

    def ring(self, count: int) -> None:
        with suppress(ValueError):  # it has already rung for everyone
            for _ in range(count):
                self.bell.release()


Job = Callable[..., None]  # what one process does, given the `Links`


class Pool:
    """Replaces a process that dies. All of them end with this one, even if it is killed."""

    def __init__(self, database: Database, settings: WorkerSettings, context: Any) -> None:
        """`context` is that of `multiprocessing`. Only a process with one thread may fork."""
        self._database, self._context = database, context
        self._forks = context.get_start_method() == "fork"
        their_end, self._lifeline = context.Pipe(duplex=False)
        if self._forks:  # a copy in a child would keep it open
            os.register_at_fork(after_in_child=self._lifeline.close)
        shared = WorkerSettings(**settings.model_dump(include=set(WorkerSettings.model_fields)))
        bell = context.BoundedSemaphore(max(1, settings.workers))
        self.links = Links(new_id()[:6], shared, bell, their_end, context.RawValue(c_byte))

    def finish(self) -> None:
        """Let the running tasks finish, and claim no more."""
        self.links.finishing.value = True
        self.links.ring(self.links.settings.workers)

    def abandon(self) -> None:
        """Hand the running tasks back."""
        self._lifeline.close()

    def supervise(self, job: Job, helpers: Sequence[Job] = ()) -> None:
        """Keep the workers and their helpers running, until `finish` or `abandon`."""
        first = partial(job, first=True)
        count = self.links.settings.workers
        working = [(job, self._start(job if index else first)) for index in range(count)]
        helping = [(helper, self._start(helper)) for helper in helpers]
        while working or not self.links.finishing.value:
            sentinels = (process.sentinel for _, process in working + helping)
            wait([self.links.lifeline, *sentinels], timeout=1)
            # Without a pause, a process that cannot start would be restarted at full speed, and
            # one that a shutdown ended would be counted as a crash.
            time.sleep(0.2)
            if self._lifeline.closed:
                break
            working = self._replace_ended(working, self._requeue_task_of)
            helping = self._replace_ended(helping, BaseProcess.close)
        self.abandon()
        for _, process in working + helping:
            process.join(3)
            process.kill()

    def _replace_ended(
        self, members: list[tuple[Job, BaseProcess]], clean_up: Callable[[BaseProcess], None]
    ) -> list[tuple[Job, BaseProcess]]:
        running = []
        for job, process in members:
            if process.is_alive():
                running.append((job, process))
                continue
            clean_up(process)
            if not self.links.finishing.value:
                running.append((job, self._start(job)))
        return running

    def _start(self, job: Job) -> BaseProcess:
        if self._forks:  # a child must not share a connection
            self._database.close()
        process: BaseProcess = self._context.Process(target=_begin, args=(job, self.links))
        process.start()
        return process

    def _requeue_task_of(self, process: BaseProcess) -> None:
        death = describe_exit(process.exitcode)
        if process.exitcode != 0:
            log.warning("A worker %s; starting another", death, extra={"pid": process.pid})
        try:
            workers.leave(self._database, worker_id(process.pid or 0, self.links.pool), death)
        except Exception as error:
            trace = not isinstance(error, OUTAGES)
            log.warning("A dead worker's lease must run out: %s", cause(error), exc_info=trace)
        self.links.ring(1)


def _begin(job: Job, links: Links) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the pool decides
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    configure_logs(links.settings)
    try:
        job(links)
    except Exception:
        log.exception("A process of the pool failed")
        os._exit(1)
    os._exit(0)  # without waiting for its threads


def work(links: Links, tell_others: Wake = lambda _: None, *, first: bool = False) -> None:
    """The job of a worker process.

    `tell_others` wakes the workers of other machines. The `first` starts the background compiling.
    """

    def wake(count: int) -> None:
        links.ring(count)
        tell_others(count)

    settings = links.settings
    worker = Worker(settings.open_database(), settings, worker_id(os.getpid(), links.pool), wake)
    asked, ask = Pipe(duplex=False)
    signal.signal(signal.SIGTERM, lambda *_: ask.close())

    def leave_when_told() -> None:
        wait([links.lifeline, asked])
        try:
            worker.leave()
        finally:
            os._exit(0)

    threading.Thread(target=leave_when_told, daemon=True).start()
    if settings.warm_up:
        warm_up()
        if first:
            compile_the_rest(settings)
    on_compiling(worker.note_compiling)
    worker.start()
    # A semaphore's own timeout follows the time of day, which can be put back. A future's does not.
    listener, ringing = futures.ThreadPoolExecutor(1), None
    while True:
        worker.drain(lambda: bool(links.finishing.value))
        if links.finishing.value:
            break
        ringing = ringing or listener.submit(links.bell.acquire)
        if futures.wait([ringing], settings.heartbeat_seconds).done:
            ringing = None
    worker.leave()
