"""Parsing holds the interpreter's lock, so large files are read in other processes."""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from phylopower.errors import InputError
from phylopower_worker.children import follow_parent

Value = TypeVar("Value")

PROCESSES = 2


class Offload:
    """Its processes start when they are first needed, and end with the server."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # More at once would finish no sooner, and would crowd out the requests that only read.
        self._turns = threading.Semaphore(PROCESSES)
        self._pool: ProcessPoolExecutor | None = None

    def call(self, large: bool, function: Callable[..., Value], *arguments: Any) -> Value:
        if not large:
            with self._turns:
                return function(*arguments)
        try:
            with suppress(BrokenProcessPool):  # perhaps by another request's file
                return self._call_elsewhere(function, *arguments)
            return self._call_elsewhere(function, *arguments)
        except (BrokenProcessPool, MemoryError):
            raise InputError(
                "The process that was reading these files stopped unexpectedly. "
                "The usual cause is too little memory on the server."
            ) from None

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _call_elsewhere(self, function: Callable[..., Value], *arguments: Any) -> Value:
        with self._lock:
            spawn = multiprocessing.get_context("spawn")
            pool = self._pool = self._pool or ProcessPoolExecutor(PROCESSES, spawn, follow_parent)
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            with self._lock:
                self._pool = None if self._pool is pool else self._pool
            raise
