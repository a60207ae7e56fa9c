"""The one place that sets numba's options and its cache.

numba keys its cache on a function's own file, and so misses a change in a callee. We key the
cache folder on every kernel source of the function's subpackage instead. It follows that a kernel
may call only kernels of its own subpackage, and those of `lanes`.

No kernel has `fastmath`, not even `contract`. Each caller carries its own copy of a callee, copies
would fuse different multiply-adds, and whichever was loaded first serves all. A process that
compiled would then round differently from one that read the cache.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED = Path(__file__), Path(__file__).with_name("lanes.py")


@cache
def _cache_folder(subpackage: str) -> str:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in _SHARED))
    for folder in getattr(sys.modules[subpackage], "__path__", ()):
        for path in sorted(Path(folder).rglob("*.py")):
            source = path.read_bytes()
            if __name__.encode() in source:
                digest.update(source)
    base = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("phylopower")
    return str(Path(base, f"{subpackage}-{digest.hexdigest()[:16]}"))


def _compile(function: Function, **options: Any) -> Function:
    jit = partial(numba.njit, nogil=True, error_model="numpy", **options)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(".".join(function.__module__.split(".")[:2]))
    try:
        return cast(Function, jit(cache=True)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, jit()(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def kernel(function: Function) -> Function:
    """Compile serially, without the GIL. Division by zero gives infinity or NaN."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """A kernel that is merged into its callers, so that its values stay in registers.

    It also suits one that runs for every replicate: a call copies each array of a named tuple.
    """
    return _compile(function, forceinline=True, _nrt=False)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. Counting references can double the time of a tight loop.

    Python must not pass it a random generator, which would never be freed.
    """
    return _compile(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """A kernel that only kernels call, and that allocates nothing.

    It needs no wrapper for Python and counts no references, so it compiles and is called faster.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    jit = numba.njit(error_model="numpy", **options)
    return cast(Function, jit(function))
