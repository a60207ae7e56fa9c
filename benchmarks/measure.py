"""Timing our code and the R peers, and printing the figures."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

from tests.processes import command, environment

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def cpu_seconds(work: Callable[[], object], repeats: int = 3, warm: bool = True) -> float:
    """The least CPU time of several runs, after one that loads the kernels."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


# A child's peak starts at its parent's size, so a small process must do the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def command_cost(*arguments: object, **variables: str) -> tuple[float, float]:
    """The CPU seconds and the peak in MB of a `phylopower` command, with its start-up."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command(*arguments)],
        env=environment() | ONE_THREAD | variables,
        capture_output=True,
        check=True,
    )
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak


def run_r(packages: Sequence[str], code: str) -> list[float] | None:
    """The numbers that R code prints, or None where R or one of the packages is missing.

    The code can call `cpu(expression)`. `RSCRIPT` names an Rscript that is not on the path.
    """
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if rscript is None:
        return None
    missing = 3
    preamble = [
        f"if (!suppressMessages(require({name}))) quit(status = {missing})" for name in packages
    ]
    preamble.append("cpu <- function(work) sum(system.time(work)[c(1, 2, 4, 5)])")
    done = subprocess.run(
        [rscript, "-"],
        input="\n".join([*preamble, code]),
        capture_output=True,
        text=True,
        env=os.environ | ONE_THREAD,
    )
    if done.returncode == missing:
        return None
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return [float(word) for word in done.stdout.split()]


def print_row(*cells: object) -> None:
    """A row of a Markdown table, ready for docs/benchmarks.md."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
