"""`shift_power`: how often each method finds a known shift, over a grid of simulated trees."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylopower.analyses.base import Kind
from phylopower.analyses.shifts import export
from phylopower.analyses.shifts.cells import Scores, joined, score_trees, summarise, trees
from phylopower.analyses.shifts.power_figures import power_figures
from phylopower.analyses.shifts.power_report import describe
from phylopower.analyses.shifts.power_spec import Cell, Setting, ShiftPowerResult, ShiftPowerSpec
from phylopower.diversification.design import Design
from phylopower.io.dataset import Dataset
from phylopower.montecarlo.estimates import failures, threshold
from phylopower.report.document import Block
from phylopower.stages import Plan, Stage, Task, chunks

_TRIAL, _NULL = "trial", "null"  # trees that are scored, and trees that set thresholds


class _Batch(NamedTuple):
    role: str
    setting: Setting


def plan(spec: ShiftPowerSpec, data: Dataset) -> Plan[ShiftPowerResult]:
    counts, methods = _counts(spec), spec.chosen
    designs = {setting: spec.design(setting) for _, setting in counts}
    exported = range(min(spec.export_trees, spec.replicates))
    export.check_size(len(exported) * len(spec.settings), max(spec.tips), "export_trees")
    owners, tasks = [], []
    for (role, setting), count in counts.items():
        each = _tree_seconds(spec, setting.tips)
        for rows in chunks(count, each):
            arguments = methods, designs[setting], setting, spec.seed, role, rows
            owners.append(_Batch(role, setting))
            tasks.append(Task(score_trees, arguments, each * len(rows)))

    def gather(outputs: Sequence[Scores | None]) -> dict[_Batch, Scores]:
        parts = defaultdict(list)
        for batch, output in zip(owners, outputs, strict=True):
            if output is not None:
                parts[batch].append(output)
        return {batch: joined(finished) for batch, finished in parts.items()}

    def preview(outputs: Sequence[Scores | None]) -> list[Block]:
        return list(power_figures(spec, _cells(spec, designs, gather(outputs))))

    scores = gather((yield Stage("Simulating and fitting trees", tasks, preview)))
    files = {}
    if exported:
        writing = [
            Task(_write, (designs[s], s, spec.seed, exported), 5e-6 * s.tips * len(exported))
            for s in spec.settings
        ]
        files = export.files(
            [tree for part in (yield Stage("Exporting", writing)) for tree in part]
        )
    cells = _cells(spec, designs, scores)
    nulls = [columns for batch, columns in scores.items() if batch.role == _NULL]
    return ShiftPowerResult(
        seed=spec.seed,
        spec=spec,
        cells=cells,
        failed_nulls={
            method.name: sum(failures(null[f"{method.name}_converged"]) for null in nulls)
            for method in methods
            if nulls
        },
        draws=_draws(spec, cells, scores),
        files=files,
    )


def _counts(spec: ShiftPowerSpec) -> dict[_Batch, int]:
    nulls = [_null_of(setting) for setting in spec.settings if spec.calibrated]
    trials = [_Batch(_TRIAL, setting) for setting in spec.settings]
    return dict.fromkeys(trials, spec.replicates) | dict.fromkeys(nulls, spec.null_replicates)


def _null_of(setting: Setting) -> _Batch:
    return _Batch(_NULL, setting._replace(asymmetry=1.0))


def _cells(
    spec: ShiftPowerSpec, designs: dict[Setting, Design], scores: dict[_Batch, Scores]
) -> list[Cell]:
    methods, cells = spec.chosen, []
    for (role, setting), columns in scores.items():
        if role == _TRIAL:
            null = scores.get(_null_of(setting))
            thresholds = {
                test: threshold(null[f"{test}_statistic"], spec.level)
                for method in methods
                for test in method.tests
                if null
            }
            cells.append(summarise(methods, setting, designs[setting], columns, thresholds))
    return cells


def _draws(spec: ShiftPowerSpec, cells: list[Cell], scores: dict[_Batch, Scores]) -> Scores:
    keys = ["tips", "asymmetry", "subtree_age"] + ["tip_ratio"] * bool(spec.tip_ratio)
    labels = {key: np.repeat([getattr(c, key) for c in cells], spec.replicates) for key in keys}
    labels["replicate"] = np.tile(np.arange(1, spec.replicates + 1), len(cells))
    return labels | joined([scores[_Batch(_TRIAL, setting)] for setting in spec.settings])


def _write(design: Design, setting: Setting, seed: int, rows: range) -> list[export.Written]:
    subtree = {"tip_ratio" if isinstance(setting.subtree, str) else "subtree_age": setting.subtree}
    facts = {"size_class": setting.tips, "asymmetry": setting.asymmetry, **subtree}
    return [
        export.written(sample, **facts, replicate=replicate)
        for replicate, sample in enumerate(trees(design, setting, seed, _TRIAL, rows), start=1)
    ]


def _tree_seconds(spec: ShiftPowerSpec, tips: int) -> float:
    drawing = 2e-4 + 4e-9 * tips**2 / (1 + 2 * spec.tips_tolerance)
    return drawing + sum(method.seconds(tips) for method in spec.chosen)


def seconds(spec: ShiftPowerSpec, data: Dataset) -> float:
    return sum(count * _tree_seconds(spec, s.tips) for (_, s), count in _counts(spec).items())


KIND = Kind(
    name="shift_power",
    title="Power to detect a speciation-rate shift",
    spec=ShiftPowerSpec,
    result=ShiftPowerResult,
    plan=plan,
    seconds=seconds,
    describe=describe,
)
