"""Noticing that a kernel is being compiled, so that the user can be told why they wait."""

from collections.abc import Callable
from typing import Any


def on_compiling(notify: Callable[[], None]) -> None:
    """From now on, call `notify` whenever this process starts to compile a function."""
    from numba.core import event  # not at import, since a server may never need numba

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            notify()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())
