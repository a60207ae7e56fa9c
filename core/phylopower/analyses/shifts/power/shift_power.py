"""`shift_power`: how often each method finds a known shift, over a grid of simulated trees."""

from itertools import chain

import numpy as np

from phylopower.analyses.base import Kind
from phylopower.analyses.shifts import export
from phylopower.analyses.shifts.bamm.options import check_sampling
from phylopower.analyses.shifts.method import check_stored
from phylopower.analyses.shifts.power.cells import (
    CompositeTrees,
    Scores,
    Scoring,
    column_names,
    summarise,
)
from phylopower.analyses.shifts.power.figures import power_figures
from phylopower.analyses.shifts.power.report import describe
from phylopower.analyses.shifts.power.spec import Cell, Setting, ShiftPowerResult, ShiftPowerSpec
from phylopower.engine.stages import Plan, Stage, Task, chunks, estimated
from phylopower.io.dataset import Dataset
from phylopower.io.limits import Limits
from phylopower.models.diversification.birth_death.design import Design
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.estimates import failures, threshold
from phylopower.montecarlo.experiments import Experiment, run_experiments
from phylopower.montecarlo.streams import stream
from phylopower.numerics.arrays import Floats
from phylopower.report.document import Block

_TRIAL, _NULL = "trial", "null"  # trees that are scored, and trees that set thresholds
Batch = tuple[str, Setting]  # trees of one role and one design


def analyse(spec: ShiftPowerSpec, data: Dataset) -> Plan[ShiftPowerResult]:
    trees, experiments = _checked_experiments(spec, data.limits)
    each = {setting: _writing_seconds(trees[setting].design) for setting in spec.settings}
    fitting = sum(experiment.load().seconds for experiment in experiments.values())
    yield estimated(fitting + _exported(spec) * sum(each.values()))
    names = column_names(spec.chosen)

    def named(tables: list[Floats]) -> dict[Batch, Scores]:
        pairs = zip(experiments, tables, strict=True)
        return {batch: dict(zip(names, t.T, strict=True)) for batch, t in pairs if len(t)}

    def preview(tables: list[Floats]) -> list[Block]:
        return list(power_figures(spec, _cells(spec, trees, named(tables))))

    label, files = "Simulating and fitting trees", {}
    scores = named((yield from run_experiments(label, list(experiments.values()), preview)))
    if spec.export_trees:
        writing = [
            Task(_write, (trees[s], spec.seed, rows), each[s] * len(rows))
            for s in spec.settings
            for rows in chunks(_exported(spec), each[s])
        ]
        files = export.files(list(chain(*(yield Stage("Exporting", writing)))))
    cells = _cells(spec, trees, scores)
    nulls = [table for (role, _), table in scores.items() if role == _NULL]
    return ShiftPowerResult(
        seed=spec.seed,
        spec=spec,
        cells=cells,
        failed_nulls={
            name: sum(failures(null[f"{name}_converged"]) for null in nulls)
            for name in spec.methods
            if nulls
        },
        draws=_draws(spec, cells, [scores[_TRIAL, setting] for setting in spec.settings]),
        files=files,
    )


def _checked_experiments(
    spec: ShiftPowerSpec, limits: Limits
) -> tuple[dict[Setting, CompositeTrees], dict[Batch, Experiment]]:
    """The trees to simulate, unless the run would keep too much."""
    counts = {(_TRIAL, setting): spec.replicates for setting in spec.settings}
    counts |= {_null_of(each): spec.null_replicates for each in spec.settings if spec.calibrated}
    for method in spec.chosen:
        method.check_tips(max(spec.tips), "tips")
    if "bamm" in spec.methods:
        check_sampling(spec.sampling)
    # A score is kept as a task's output and again among the draws, where five labels join it.
    kept = sum(counts.values()) * (16 * len(column_names(spec.chosen)) + 40)
    limits.check_result(kept, "Ask for fewer replicates, cells or methods.")
    exported = _exported(spec) * len(spec.settings)
    export.check_size(limits, exported, max(spec.tips), "export_trees", kept)
    trees = {
        setting: CompositeTrees(
            setting, spec.design(setting), spec.oldest_share, spec.neutral_changes
        )
        for _, setting in counts
    }
    methods, experiments = spec.chosen, {}
    for (role, setting), count in counts.items():
        load = Workload.of_design(trees[setting].design, setting.tips, spec.neutral_changes or 1)
        scoring = Scoring(methods, load)
        key = role, setting.name  # so that a tree depends on neither the grid nor the methods
        experiments[role, setting] = Experiment(trees[setting], scoring, count, spec.seed, key)
    check_stored(experiments.values(), limits)
    return trees, experiments


def _exported(spec: ShiftPowerSpec) -> int:
    return min(spec.export_trees, spec.replicates)


def _null_of(setting: Setting) -> Batch:
    return _NULL, setting._replace(asymmetry=1.0)


def _cells(
    spec: ShiftPowerSpec, trees: dict[Setting, CompositeTrees], scores: dict[Batch, Scores]
) -> list[Cell]:
    methods, cells = spec.chosen, []
    for (role, setting), table in scores.items():
        if role == _TRIAL:
            null = scores.get(_null_of(setting))
            thresholds = {
                test: threshold(null[f"{test}_statistic"], spec.level)
                for method in methods
                for test in method.tests
                if null
            }
            cells.append(summarise(methods, trees[setting], table, thresholds))
    return cells


def _draws(spec: ShiftPowerSpec, cells: list[Cell], scores: list[Scores]) -> Scores:
    keys = ["tips", "asymmetry", "subtree_age"] + ["tip_ratio"] * bool(spec.tip_ratio)
    labels = {key: np.repeat([getattr(c, key) for c in cells], spec.replicates) for key in keys}
    labels["replicate"] = np.tile(np.arange(1, spec.replicates + 1), len(cells))
    return labels | {name: np.concatenate([part[name] for part in scores]) for name in scores[0]}


def _write(trees: CompositeTrees, seed: int, rows: range) -> list[export.Written]:
    setting = trees.setting
    subtree = {"tip_ratio" if isinstance(setting.subtree, str) else "subtree_age": setting.subtree}
    facts = {"size_class": setting.tips, "asymmetry": setting.asymmetry, **subtree}
    drawn = (trees.draw(stream(seed, _TRIAL, setting.name, row)) for row in rows)
    return [export.written(tree, **facts, replicate=n) for n, tree in enumerate(drawn, rows[0] + 1)]


def _writing_seconds(design: Design) -> float:
    return design.seconds + export.writing_seconds(design.most_tips)


KIND = Kind(
    "Power to detect a speciation-rate shift",
    ShiftPowerResult,
    analyse,
    describe,
    tree="unused",
    traits="unused",
)
