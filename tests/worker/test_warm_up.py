import subprocess
import sys

import pytest

from phylopower.engine.run import execute
from phylopower_worker.warm_up import RARER, tiny_plan
from tests.checkout import EXAMPLES

# numba asks the cache for each kernel that this process has not loaded yet.
EXAMPLES_AFTER_WARMING_UP = """
import pathlib
import phylopower
from phylopower.numerics.cache import KernelCache
from phylopower_worker.warm_up import RARER, execute, tiny_plan, warm_up

warm_up()
for keys in RARER:
    execute(tiny_plan(keys))
KernelCache.load_overload = lambda cache, *_: print(path.name, "needs", cache._name)
for path in pathlib.Path().glob("*.json"):
    phylopower.run(path, jobs=1).report()
"""


@pytest.mark.parametrize("keys", RARER)
def test_each_analysis_that_fills_the_cache_runs_to_its_end(keys):
    assert execute(tiny_plan(keys)).kind == keys["kind"]


@pytest.mark.slow
def test_no_example_needs_a_kernel_that_warming_up_leaves_out():
    command = [sys.executable, "-c", EXAMPLES_AFTER_WARMING_UP]
    assert subprocess.check_output(command, cwd=EXAMPLES, text=True) == ""
