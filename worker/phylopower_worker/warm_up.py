"""Tiny analyses at start, so that the first real one waits for no import or compiler."""

import logging
import multiprocessing
import time
from typing import Any

from phylopower.analyses.base import Result
from phylopower.analyses.kinds import KINDS
from phylopower.analyses.parsing import parse_spec
from phylopower.engine.run import execute
from phylopower.engine.stages import Plan
from phylopower.io.dataset import Dataset, Inputs, Source
from phylopower_worker.children import be_nice, follow_parent
from phylopower_worker.logs import configure_logs
from phylopower_worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_TREE = b"(((a:1,b:1):2,(c:2,d:2):1):1,((e:1,f:1):1,(g:1.5,h:1.5):0.5):2);"
_TRAITS = b"""species,size,state,group,twin
a,1.0,0,x,0\nb,1.9,0,y,0\nc,2.2,1,x,1\nd,0.7,0,y,0
e,3.1,1,x,1\nf,2.4,1,y,1\ng,1.6,0,x,0\nh,2.9,1,y,1
"""
_BM, _OU = {"model": "BM"}, {"model": "OU"}
_PAINTED = {"model": "OUMA", "painting": {"column": "group"}}
_TRAIT = {"trait": "size", "replicates": 40}
_COMMON = _TRAIT | {"kind": "compare", "null": _BM, "alternative": _OU}
_SHIFTS = {"kind": "shift_test", "trait": "state", "replicates": 1, "level": 0.5}
# Together with `_COMMON`, these need every kernel that the examples on the first page need.
RARER: list[dict[str, Any]] = [
    _COMMON | {"alternative": _OU | {"measurement_error": True}, "interval": "percentile"},
    _TRAIT | {"kind": "fit", "models": [_PAINTED], "replicates": 0},
    _TRAIT | {"kind": "regression", "predictors": ["group"]},
    *(_TRAIT | {"kind": "find_regimes", "varies": each} for each in ("theta", "sigma2")),
    # At this level the test rejects, so its challenges run too.
    {
        "kind": "correlated_evolution",
        "characters": ["state", "twin"],
        "replicates": 19,
        "level": 0.5,
    },
    {"kind": "fit", "trait": "state", "models": [{"model": "ER"}], "maps": 2, "replicates": 0},
    _SHIFTS | {"methods": ["medusa", "bisse"]},
    # This test rejects too, and is then challenged with uneven sampling.
    _SHIFTS | {"methods": ["medusa"], "sampling": 0.5, "replicates": 19, "level": 0.9},
    _SHIFTS | {"methods": ["hisse", "fisse", "time"]},
    _SHIFTS | {"methods": ["bamm"], "replicates": 0, "bamm": {"generations": 1000}},
]


def warm_up(*, run: bool = True) -> None:
    """Load the commonest kernels. Without `run`, go only as far as checking a submission does."""
    start = time.monotonic()
    try:
        if run:
            execute(tiny_plan(_COMMON)).report()
            log.info("A worker is ready after %.0f s", time.monotonic() - start)
        else:
            next(tiny_plan(_COMMON))
    except Exception:
        log.exception("Warming up failed")


def compile_the_rest(settings: WorkerSettings) -> None:
    """Fill this machine's cache of kernels from a process of its own, so that no task waits."""
    spawn = multiprocessing.get_context("spawn")
    spawn.Process(target=_run_rarer, args=(settings,), daemon=True).start()


def tiny_plan(keys: dict[str, Any]) -> Plan[Result]:
    spec = parse_spec(keys | {"seed": 1})
    inputs = Inputs(Source("tree.nwk", _TREE), Source("traits.csv", _TRAITS))
    return KINDS[spec.kind].plan(spec, Dataset(inputs, spec))


def _run_rarer(settings: WorkerSettings) -> None:
    follow_parent()
    be_nice(19)
    configure_logs(settings)
    start = time.monotonic()
    log.info("Preparing the other sorts of analysis. You can use the server meanwhile")
    try:
        for keys in RARER:
            execute(tiny_plan(keys))
        log.info("Every sort of analysis is ready after %.0f s", time.monotonic() - start)
    except Exception:
        log.exception("Compiling in the background failed")
