"""Running a plan in this process. Kernels release the GIL, so threads use every core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from phylopower.checksums import digest, keep, recall, write_whole
from phylopower.engine import packing
from phylopower.engine.stages import TASK_SECONDS, Plan, Stage, Task, Value, advance, cost
from phylopower.errors import InputError

_THREAD_SECONDS = 0.005  # less work is not worth handing to a thread


class Progress(NamedTuple):
    """Seconds are the tasks' estimates, so `Kind.seconds` is what they add up to."""

    label: str
    stage: int  # from 0
    seconds_done: float  # in all stages so far
    seconds_known: float  # what `seconds_done` will be at the end of this stage

    def share(self, estimate: float) -> float:
        """The part of the whole that is done, given the estimate for the whole."""
        return self.seconds_done / max(estimate, self.seconds_known, 1e-9)


def batches(tasks: Sequence[Task], seconds: float = TASK_SECONDS) -> list[slice]:
    """Runs of neighbouring tasks that take up to `seconds`. A longer task stands alone."""
    spans, start, load = [], 0, 0.0
    for index, task in enumerate(tasks):
        if index > start and load + task.seconds > seconds:
            spans.append(slice(start, index))
            start, load = index, 0.0
        load += task.seconds
    return [*spans, slice(start, len(tasks))] if tasks else []


def execute(
    plan: Plan[Value],
    *,
    jobs: int = 1,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> Value:
    """Run a plan to its value on `jobs` threads, calling `progress` on the caller's own.

    With `resume`, finished tasks are kept in that folder, and any found there are not run again.
    """
    if jobs < 1:
        raise InputError(f"The number of jobs must be at least 1, not {jobs}.", "jobs")
    folder = None if resume is None else _resume_folder(resume)
    report = progress or (lambda _: None)
    outputs: Any = None
    number, done = 0, 0.0
    # Python acts on Ctrl-C only between calls of compiled code, so this thread only ever waits.
    # All stages share the pool, since memory that one thread frees is seldom reused by another.
    pool = ThreadPoolExecutor(jobs)
    try:
        while isinstance(stage := advance(plan, outputs), Stage):
            known = done + cost(stage.tasks)
            report(Progress(stage.label, number, done, known))
            outputs = [None] * len(stage.tasks)
            for span, values in _run_stage(stage.tasks, pool, jobs, folder):
                outputs[span] = values
                done += cost(stage.tasks[span])
                report(Progress(stage.label, number, done, known))
            number += 1
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return stage


def resumed_seed(resume: str | Path, drawn: int) -> int:
    """For a spec with no seed: the one drawn when the folder was first used."""
    path = _resume_folder(resume) / "seed.txt"
    if not path.exists():
        with _keeping_progress(path.parent):
            write_whole(path, str(drawn).encode())
    return int(path.read_text())


def _run_stage(
    tasks: Sequence[Task], pool: ThreadPoolExecutor, jobs: int, folder: Path | None
) -> Iterator[tuple[slice, list[Any]]]:
    spans = batches(tasks, _THREAD_SECONDS if folder is None else TASK_SECONDS)
    if folder is None:
        calls = [partial(_run, tasks[span]) for span in spans]
    else:
        packer = packing.TaskPacker()
        keys = [digest(packing.build().encode() + packer.pack(tasks[s])) for s in spans]
        calls = [
            partial(_run_or_recall, tasks[span], folder / f"{key}.task")
            for span, key in zip(spans, keys, strict=True)
        ]
    if jobs == 1:
        yield from ((s, pool.submit(call).result()) for s, call in zip(spans, calls, strict=True))
        return
    futures = {pool.submit(call): span for span, call in zip(spans, calls, strict=True)}
    yield from ((futures[future], future.result()) for future in as_completed(futures))


def _run(tasks: Sequence[Task]) -> list[Any]:
    return [task.run() for task in tasks]


def _run_or_recall(tasks: Sequence[Task], path: Path) -> list[Any]:
    if (content := recall(path)) is None:
        content = packing.pack(_run(tasks))
        with _keeping_progress(path.parent):
            keep(path, content)
    return packing.unpack(content)


def _resume_folder(resume: str | Path) -> Path:
    with _keeping_progress(resume):
        Path(resume).mkdir(parents=True, exist_ok=True)
    return Path(resume)


@contextmanager
def _keeping_progress(folder: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot keep progress in '{folder}': {error.strerror}.") from None
