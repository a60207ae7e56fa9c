"""However much a spec asks for, checking it is cheap, tasks are short and results are bounded."""

import tracemalloc
from functools import cache

import numpy as np
import pytest

from phylopower import InputError, library
from phylopower.analyses.kinds import KINDS
from phylopower.analyses.shifts import clades, shift_test
from phylopower.analyses.shifts.bamm.method import Bamm
from phylopower.analyses.shifts.bamm.options import BammOptions
from phylopower.analyses.shifts.bisse import method as bisse
from phylopower.analyses.shifts.bisse.schemas import BisseOptions
from phylopower.analyses.shifts.medusa import method as medusa
from phylopower.analyses.shifts.medusa.schemas import MedusaOptions
from phylopower.engine import checkpoints, packing, stages
from phylopower.engine.run import cost, execute
from phylopower.engine.stages import Stage, advance
from phylopower.io.trees.newick import write_newick
from phylopower.models.diversification.bamm import chains
from phylopower.models.diversification.bamm.model import EVENT
from phylopower.models.diversification.bamm.samples import Learnt, Samples, Segment
from phylopower.models.diversification.bamm.tuning import Tuning
from phylopower.models.diversification.birth_death.composite import tree_from_ages
from phylopower.models.diversification.birth_death.constant_rates import fit_birth_death
from phylopower.models.diversification.polytomies import joined_to_parents
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.process import BisseProcess
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo import experiments
from phylopower.trees.birth_death import BirthDeath, draw_node_ages

POWER = {"kind": "shift_power", "asymmetry": [2], "subtree_age": [0.4]}
BISSE_TREES = {"kind": "simulate_trees", "process": "bisse", "asymmetry": 2}
BISSE_TREES["transitions"] = [0.03, 0.03]


@cache
def tree_of(tips, shape="usual"):
    ages = draw_node_ages(np.random.default_rng(tips), BirthDeath(0.2, 0.05), tips, None)
    tree = tree_from_ages(np.sort(ages) if shape == "ladder" else ages)
    inner = np.flatnonzero(~tree.is_tip)[1:]
    return joined_to_parents(tree, np.delete(inner, np.s_[::5])) if shape == "bush" else tree


@pytest.fixture(scope="module")
def on_tree(tmp_path_factory):
    @cache
    def keys(tips, shape="usual"):
        folder, tree = tmp_path_factory.mktemp("tree"), tree_of(tips, shape)
        rows = [f"{name},{tip * 7 // tips % 2}\n" for tip, name in enumerate(tree.tip_names)]
        (folder / "tree.nwk").write_text(write_newick(tree))
        (folder / "states.csv").write_text("species,state\n" + "".join(rows))
        return {"kind": "shift_test", "tree": folder / "tree.nwk", "traits": folder / "states.csv"}

    return keys


def start(keys):
    spec, data = library.load({"seed": 1} | keys)
    return KINDS[spec.kind].seconds(spec, data), KINDS[spec.kind].plan(spec, data)


def run(keys):
    """The result, the estimate, and the tasks. Each goes through bytes, as on a server."""
    (estimate, plan), tasks = start(keys), []
    step = advance(plan)
    while isinstance(step, Stage):
        tasks += step.tasks
        content = packing.pack([(task.function, task.arguments) for task in step.tasks])
        step = advance(plan, packing.unpack(packing.run_packed(content, None)))
    return step, estimate, tasks


def made_up(task):
    """An output that costs nothing and lets the plan go on. No chain ever converges."""
    if task.function is chains._segment:
        *_, samples, _, rng, _, _ = task.arguments
        none = np.zeros(0, int)
        drawn = Samples(np.arange(samples) * 1.0, np.zeros(samples, int), np.zeros(samples, EVENT))
        return Segment(drawn, drawn.events[:1], rng, Learnt(*[none] * 5))
    if task.arguments[0] is chains._pilot:
        return Tuning(np.zeros(len(task.arguments[1].nodes)), {(): 1.0}, None, None)
    if task.function is checkpoints.resume:
        return np.zeros((task.arguments[2], 8)), None
    if task.function is shift_test._fit_constant_rates:
        return BirthDeath(0.2, 0.05), None, None
    if task.function.__name__ in ("_block", "_exact_process"):
        return task.run()
    raise LookupError


def walk(plan, most=150):
    tasks, outputs = [], None
    for _ in range(most):
        if not isinstance(stage := advance(plan, outputs), Stage):
            break
        tasks += stage.tasks
        try:
            outputs = [made_up(task) for task in stage.tasks]
        except LookupError:
            break
    return tasks


def indivisible(task):
    """One MEDUSA search, one climb of BiSSE's likelihood, or one tree drawn by rejection."""
    if task.function is experiments.replicate:
        _, scoring, _, _, rows, _ = task.arguments
        return len(rows) == 1 and [each.name for each in scoring.methods] == ["medusa"]
    if task.function is checkpoints.resume:
        return task.arguments[2] == 1
    if task.function.__name__ == "_write":
        return len(task.arguments[-1]) == 1
    return task.function in (medusa._fit, medusa._finding) or task.function.__name__ == "_first"


@pytest.mark.parametrize("case", range(36))
def test_no_task_is_long_unless_it_is_one_fit(on_tree, case):
    rng = np.random.default_rng(case)

    def pick(*values):
        return values[rng.integers(len(values))]

    name = ("bisse", "medusa", "bamm")[case // 3 % 3]
    keys = {"sampling": pick(1, 0.1, 0.01), "methods": [name]}
    keys["bamm"] = pick({}, {"generations": 2_000_000}, {"generations": 10**9, "chains": 2})
    if case % 3 == 0:
        keys |= on_tree(pick(60, 2000, 12_000), pick("usual", "ladder")) | {"replicates": 0}
        keys["bamm"]["other_expected_shifts"] = []
    elif case % 3 == 1:
        keys |= POWER | {"tips": [pick(50, 2000, 20_000)], "replicates": pick(1, 2)}
    else:
        composite = {"process": "composite", "asymmetry": 2, "subtree_age": 0.4}
        process = pick({"process": "birth_death"}, composite, BISSE_TREES)
        keys = {"kind": "simulate_trees", "sampling": keys["sampling"], **process}
        keys["tips"] = pick(20, 3000, 100_000)
        keys["replicates"] = 10**6 // (keys["tips"] + 100)
    tasks = walk(start(keys)[1])
    assert tasks
    assert all(task.seconds <= 10 or indivisible(task) for task in tasks)


@pytest.mark.parametrize("tips", [60, 5000, 500_000])
@pytest.mark.parametrize("turnover", [5, 9000])
def test_bisses_searches_are_divided_on_any_tree(monkeypatch, tips, turnover):
    load, fitter = Workload(tips, 0.01, turnover, 20), bisse.Bisse(BisseOptions())
    monkeypatch.setattr(Workload, "of_sample", lambda _: load)
    profiling = fitter.fit(None, 1)
    (search,) = advance(profiling).tasks
    found = dict.fromkeys(bisse.constraints.SLOTS), None
    profiles = advance(
        profiling, [(None, found) if search.function is checkpoints.resume else found]
    )
    tasks = [search, *profiles.tasks, *walk(fitter.statistic(None, None, load))]
    assert max(task.seconds for task in tasks) <= 8


@pytest.mark.parametrize("name", ["bisse", "bamm"])
def test_dividing_the_work_changes_no_number(on_tree, monkeypatch, name):
    options = {"methods": [name], "bamm": {"other_expected_shifts": [], "generations": 1500}}
    test = on_tree(30) | options | {"replicates": 3, "level": 0.25, "subtree_age": 0.4}
    test["bamm"] |= {"chains": 2, "ess": 50}
    specs = test, POWER | options | {"tips": [30], "replicates": 2}
    whole = [run(keys) for keys in specs]
    monkeypatch.setattr(experiments, "LONGEST_WHOLE", 0)
    monkeypatch.setattr("phylopower.engine.stages.LONGEST_TASK", 2e-3)
    monkeypatch.setattr(chains, "TASK_SECONDS", 1e-3)
    monkeypatch.setattr(bisse, "TASK_SECONDS", 1e-3)
    for keys, (expected, _, few) in zip(specs, whole, strict=True):
        result, _, many = run(keys)
        assert len(many) > 2 * len(few)
        assert result.to_dict() == expected.to_dict()
        np.testing.assert_equal(result.draws, expected.draws)


def test_a_chain_can_pause_between_two_samples(monkeypatch):
    model = BammOptions().model(tree_of(30), 1.0)
    schedule = chains.Schedule(2, 10, 2500, 25_000, 50, stop_early=False)
    whole = execute(chains.sample_posterior(model, schedule, 1)).samples
    monkeypatch.setattr(chains, "TASK_SECONDS", 1e-3)
    divided = execute(chains.sample_posterior(model, schedule, 1)).samples
    assert divided.events.tolist() == whole.events.tolist()


def test_a_block_hands_back_the_replicates_that_outlast_its_estimate(monkeypatch):
    keys = POWER | {"methods": ["bamm"], "tips": [30], "replicates": 3}
    expected, _, (block,) = run(keys)
    assert len(experiments.replicate(*block.arguments[:-1], 1.5 * block.seconds / 3)) == 1
    monkeypatch.setattr(experiments.stages, "TASK_SECONDS", 0.0)
    monkeypatch.setattr(Bamm, "seconds", lambda *_: 1e-3)
    result, _, tasks = run(keys)
    assert chains._segment in {task.function for task in tasks}
    np.testing.assert_equal(result.draws, expected.draws)


def test_the_estimate_is_the_sum_of_the_tasks(on_tree):
    everything = {"methods": ["bisse", "medusa", "bamm"], "bamm": {"other_expected_shifts": [2]}}
    for keys in (
        on_tree(30) | everything | {"replicates": 3, "level": 0.25},
        POWER | everything | {"tips": [30, 60], "replicates": 2, "export_trees": 1},
        BISSE_TREES | {"tips": 200},
    ):
        _, estimate, tasks = run(keys)
        assert cost(tasks) == pytest.approx(estimate, rel=0.05)


@pytest.mark.parametrize("sampling", [1, 0.1, 0.01])
def test_the_rough_turnover_is_near_the_fitted_one(sampling):
    sample = SampledTree(tree_of(2000), sampling)
    fitted = fit_birth_death(sample)[1].speciation * sample.tree.height
    assert Workload.of_sample(sample).turnover == pytest.approx(fitted, rel=0.3)


def test_estimates_allow_for_sampling_ladders_and_polytomies():
    def slower(fitter, tips, shape, sampling=1.0):
        samples = SampledTree(tree_of(tips, shape), sampling), SampledTree(tree_of(tips))
        odd, usual = (fitter.seconds(Workload.of_sample(sample)) for sample in samples)
        return odd / usual

    assert 8 < slower(bisse.Bisse(BisseOptions()), 500, "usual", 0.01) < 25
    assert 30 < slower(medusa.Medusa(MedusaOptions()), 3000, "ladder") < 150
    assert 4 < slower(Bamm(BammOptions()), 100, "bush") < 15


def test_fisses_estimate_allows_for_a_trait_with_few_changes(on_tree):
    """On 2,000 tips, a trait that marks one clade takes about 20 times as long as 30 changes."""
    study = POWER | {"methods": ["fisse"], "tips": [2000]}
    assert 7 < start(study)[0] / start(study | {"neutral_changes": 30})[0] < 30
    test = on_tree(2000) | {"methods": ["fisse"]}
    assert start(test | {"subtree_age": 0.4})[0] > 2 * start(test)[0]


def test_the_rough_size_of_bisse_trees():
    equal = BisseProcess((0.3, 0.3, 0.1, 0.1, 0.05, 0.02), 20.0, (0.1, 0.1))
    assert equal.rough_mean_tips() == pytest.approx(equal.mean_tips(), rel=1e-6)
    unequal = equal._replace(rates=(0.2, 0.4, 0.05, 0.05, 0.03, 0.03))
    assert unequal.rough_mean_tips() == pytest.approx(unequal.mean_tips(), rel=0.3)


def test_checking_a_long_study_lists_only_its_first_tasks():
    keys = POWER | {"methods": ["bamm"], "tips": [1000], "replicates": 500_000}
    start(keys)
    tracemalloc.start()
    stage = advance(start(keys)[1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(stage.tasks) == 5000
    assert peak < 10e6


def test_rows_keep_their_order_over_several_stages(monkeypatch):
    keys = POWER | {"methods": ["medusa"], "tips": [30, 40], "replicates": 5}
    expected = run(keys)[0]
    monkeypatch.setattr(experiments.stages, "TASK_SECONDS", 1e-3)
    monkeypatch.setattr(stages, "_MOST_TASKS", 3)
    np.testing.assert_equal(run(keys)[0].draws, expected.draws)


def test_checking_solves_no_equation_and_looks_up_names_once(on_tree, monkeypatch):
    monkeypatch.setattr(BisseProcess, "solve", None)
    for size in ({"tips": 500}, {"age": 10}):
        assert advance(start(BISSE_TREES | size)[1]).label == "Finding the trees' size"
    calls, find = [], clades.find_nodes
    monkeypatch.setattr(clades, "find_nodes", lambda *given: calls.append(1) or find(*given))
    fractions = [{"clade": [f"t{tip}"], "fraction": 0.5} for tip in range(1, 61)]
    advance(start(on_tree(60) | {"methods": ["bamm"], "clade_sampling": fractions})[1])
    assert len(calls) == 2  # for the estimate and for the plan


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"methods": ["medusa"], "replicates": 10**6, "power_curve": [*range(3, 53)]}, "shorter"),
        ({"methods": ["bamm"], "bamm": {"ess": 5000, "expected_shifts": 100}}, "Lower BAMM's"),
        (POWER | {"methods": ["bisse", "medusa"], "tips": [50], "replicates": 10**6}, "fewer"),
        (POWER | {"methods": ["bamm"], "tips": [30_000], "replicates": 500}, "unfinished fits"),
        (POWER | {"methods": ["bamm"], "tips": [50_000]}, "30,000 tips"),
        (BISSE_TREES | {"tips": 5, "replicates": 400_000}, "too many to export"),
        (BISSE_TREES | {"age": 1e12, "replicates": 1}, "over 100,000 tips"),
    ],
)
def test_too_large_a_request_is_refused_at_once(on_tree, keys, words):
    spec, data = library.load(keys if "kind" in keys else on_tree(60) | keys)
    kind = KINDS[spec.kind]
    for check in (kind.seconds, lambda *given: advance(kind.plan(*given))):
        with pytest.raises(InputError, match=words):
            check(spec, data)
