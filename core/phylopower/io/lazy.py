"""An attribute that is computed on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """Like `cached_property`, which in Python 3.11 takes one lock for all instances of a class.

    With that lock, one thread's long read would stall the reads of all the others.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, owner: object, kind: type | None = None) -> Value:
        return vars(owner).setdefault(self.compute.__name__, self.compute(owner))
