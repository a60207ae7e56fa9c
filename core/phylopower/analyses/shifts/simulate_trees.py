"""`simulate_trees`: birth-death, composite and BiSSE trees to download."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phylopower.analyses.base import Kind, Result, Spec
from phylopower.analyses.shifts import export, keys
from phylopower.analyses.shifts.power.cells import sizes_of
from phylopower.analyses.shifts.power.spec import Sizes
from phylopower.analyses.shifts.sampling.schemas import SCHEMES, Scheme
from phylopower.analyses.shifts.trait_report import trait_history
from phylopower.citations import cite
from phylopower.engine.stages import Plan, Stage, Task, chunks, estimated, one_task
from phylopower.errors import InputError
from phylopower.io.dataset import Dataset
from phylopower.io.limits import Limits
from phylopower.models.diversification.birth_death.design import Design, by_age, solve_size
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.sse.process import BisseProcess
from phylopower.montecarlo.streams import stream
from phylopower.report.document import Report, Section
from phylopower.report.numbers import counted
from phylopower.report.tree_figure import TreeDrawing, draw_tree, tree_figure
from phylopower.schema import Hint
from phylopower.trees.birth_death import BirthDeath, birth_death_tree

_WHEN = {
    "age": {"process": ["birth_death", "bisse"]},
    "asymmetry": {"process": ["composite", "bisse"]},
    "extinction_1": {"process": ["bisse"]},
    "subtree_age": {"process": ["composite"]},
    "transitions": {"process": ["bisse"]},
}
_LABELS = {
    "birth_death": "Constant rates",
    "composite": "A shift in one clade",
    "bisse": "Rates follow a trait",
}
_NEEDED = {"composite": ["tips", "asymmetry", "subtree_age"], "bisse": ["asymmetry", "transitions"]}
_MODELS = {
    "birth_death": ("the birth-death model (Nee et al. 1994)", "nee1994"),
    "composite": ("the design of Kodandaramaiah & Murali (2018)", "kodandaramaiah2018"),
    "bisse": ("BiSSE (Maddison et al. 2007)", "maddison2007"),
}
_SETTINGS = (
    ("tips", "a size of {:,} tips"),
    ("age", "a crown age of {:g}"),
    ("speciation", "a speciation rate of {:g}"),
    ("extinction", "an extinction rate of {:g}"),
    ("asymmetry", "a {:g}-fold speciation rate in state 1"),
    ("subtree_age", "a subtree in that state {:g} times as old as the tree"),
    ("extinction_1", "an extinction rate of {:g} in state 1"),
    ("transitions", "rates of change of {0[0]:g} from state 0 and {0[1]:g} from state 1"),
    ("sampling", "a sampling fraction of {:g}"),
)


class SimulateTreesSpec(Spec):
    """Simulate dated trees of living species, with or without a shift in the speciation rate."""

    kind: Literal["simulate_trees"] = "simulate_trees"
    process: Literal["birth_death", "composite", "bisse"]
    """Constant rates; one clade with another speciation rate; or rates that follow a trait."""
    replicates: int = Field(default=10, ge=1)
    """How many trees."""
    tips: Annotated[keys.Tips | None, Hint(place=1, first=100)] = None
    """The size of each tree."""
    age: Annotated[float, Field(ge=1e-12, le=1e12)] | None = None
    """The age of the root. Give this, `tips` or both; a composite tree takes only `tips`."""
    tips_tolerance: int = Field(default=10, ge=0, le=100_000)
    """How far the size of a composite or a BiSSE tree may be from `tips`."""
    speciation: keys.SpeciationRate = 0.2
    """The speciation rate of the base tree, or of state 0."""
    extinction: keys.Rate = 0.05
    """The extinction rate."""
    sampling: Annotated[keys.Fraction, Hint(title="Sampling fraction", place=2)] = 1.0
    """The share of living species that are in the tree."""
    sampling_scheme: Annotated[Scheme, Hint(choices=SCHEMES, place=2)] = "random"
    """How those species are chosen: at `random`, or `diversified`, which is one for each of the
    oldest lineages."""
    asymmetry: Annotated[keys.Asymmetry | None, Hint(place=1, first=4)] = None
    """The speciation rate of the subtree, or of state 1, over `speciation`."""
    subtree_age: Annotated[keys.SubtreeAge | None, Hint(place=1, first=0.3)] = None
    """The age of a composite tree's subtree, as a fraction of the tree's."""
    extinction_1: keys.Rate | None = Field(default=None, title="Extinction in state 1")
    """Under BiSSE, the extinction rate of state 1 if it differs."""
    transitions: Annotated[list[keys.Rate] | None, Hint(place=1)] = Field(
        default=None, min_length=2, max_length=2
    )
    """Under BiSSE, the rates of change from 0 to 1 and from 1 to 0. The root has state 0."""

    hints = {key: Hint(when=when) for key, when in _WHEN.items()}
    hints["process"] = Hint(choices=_LABELS, first="composite")

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, when in _WHEN.items():
            if self.process not in when["process"] and getattr(self, key) is not None:
                raise InputError(f"The process '{self.process}' does not use '{key}'.", key)
        for key in _NEEDED.get(self.process, []):
            if getattr(self, key) is None:
                raise InputError(f"The process '{self.process}' needs '{key}'.", key)
        if self.tips is None and self.age is None:
            raise InputError("Give the trees' 'tips', their 'age' or both.", "tips")
        if self.transitions and self.transitions[0] == 0:
            raise InputError("With no change from 0 to 1, state 1 never arises.", "transitions")
        keys.check_species(self.tips or 0, self.oldest_share)
        return self

    @property
    def oldest_share(self) -> float:
        return self.sampling if self.sampling_scheme == "diversified" else 1.0

    @property
    def whole(self) -> Self:
        """The trees to draw. Under diversified sampling they hold every species."""
        share = self.oldest_share
        sizes = {"tips": self.tips and round(self.tips / share), "sampling": self.sampling / share}
        return self.model_copy(update=sizes | {"tips_tolerance": int(self.tips_tolerance / share)})


class SimulateTreesResult(Result):
    kind: Literal["simulate_trees"] = "simulate_trees"
    spec: SimulateTreesSpec
    tips: Sizes
    drawing: TreeDrawing
    """The first tree."""


Process = BirthDeath | Design | BisseProcess


_SOLVING_SECONDS = 0.01


def _process(spec: SimulateTreesSpec, exact: bool) -> tuple[Process, float]:
    """What to draw from, and the trees' mean size. Under BiSSE the exact size takes time."""
    base = BirthDeath(spec.speciation, spec.extinction, spec.sampling)
    tips, asymmetry = spec.tips or 0, spec.asymmetry or 1.0
    try:
        if spec.subtree_age:
            return by_age(
                base, asymmetry, spec.subtree_age, tips, spec.tips_tolerance
            ).check(), tips
        if spec.transitions is None:
            return base, tips or 2 + 2 * base.growth(spec.age or 0.0)
        extinction_1 = spec.extinction if spec.extinction_1 is None else spec.extinction_1
        rates = base.speciation, base.speciation * asymmetry, base.extinction, extinction_1

        def process(age: float) -> BisseProcess:
            return BisseProcess((*rates, *(spec.transitions or ())), age, (spec.sampling,) * 2)

        if not exact:
            return process(spec.age or 0.0), tips or process(spec.age or 0.0).rough_mean_tips()
        age = spec.age or solve_size(lambda t: process(t).mean_tips(), tips, 1 / base.speciation)
        return process(age), tips or process(age).mean_tips()
    except InputError as error:
        raise InputError(f"These trees cannot be simulated: {error}.") from None


def _check_size(spec: SimulateTreesSpec, species: float, limits: Limits) -> None:
    tips = species * spec.oldest_share
    if not tips <= keys.MOST_TIPS:
        raise InputError(
            f"Trees of this age would have over {keys.MOST_TIPS:,} tips on average, which is too "
            "many to export. Lower the age or the speciation rate.",
            "age",
        )
    keys.check_species(tips, spec.oldest_share)
    export.check_size(limits, spec.replicates, tips, "replicates")


def _draw(spec: SimulateTreesSpec, process: Process, replicate: int) -> SampledTree:
    from phylopower.models.diversification.birth_death.composite import composite_tree
    from phylopower.models.diversification.sse.simulation import bisse_tree

    rng = stream(spec.seed, "trees", replicate)
    if isinstance(process, BirthDeath):
        return SampledTree(birth_death_tree(rng, tips=spec.tips, age=spec.age, **process._asdict()))
    if isinstance(process, Design):
        sample = composite_tree(rng, process)
    elif spec.tips:
        slack = spec.tips_tolerance
        sample = bisse_tree(rng, process, (spec.tips - slack, spec.tips + slack))
    else:
        sample = bisse_tree(rng, process, (2, 20 * keys.MOST_TIPS))
    if sample is None:
        raise InputError(
            "These trees cannot be simulated: at these rates, hardly any has the wanted size with "
            "both states among its tips. Widen 'tips_tolerance', or change the age or the rates."
        )
    return sample


def _sampled(spec: SimulateTreesSpec, process: Process, replicate: int) -> SampledTree:
    from phylopower.models.diversification.diversified import diversified_share

    sample = _draw(spec.whole, process, replicate)
    return sample if spec.oldest_share == 1 else diversified_share(sample, spec.oldest_share)


def _write(spec: SimulateTreesSpec, process: Process, rows: range) -> list[export.Written]:
    return [export.written(_sampled(spec, process, replicate)) for replicate in rows]


def _first(spec: SimulateTreesSpec, process: Process) -> TreeDrawing:
    names = ("Base tree (0)", "Subtree (1)") if spec.subtree_age else ("State 0", "State 1")
    sample = _sampled(spec, process, 0)._replace(state_names=names)
    return draw_tree(sample.tree) if sample.states is None else trait_history(sample)[1]


def analyse(spec: SimulateTreesSpec, data: Dataset) -> Plan[SimulateTreesResult]:
    process, tips = _process(spec.whole, exact=False)
    _check_size(spec, tips, data.limits)
    solving = _SOLVING_SECONDS * (spec.process == "bisse")
    yield estimated(solving + (1 + spec.replicates) * _tree_seconds(spec.whole, process, tips))
    if solving:
        label = "Finding the trees' size"
        process, tips = yield from one_task(label, solving, _process, spec.whole, True)
        _check_size(spec, tips, data.limits)
    each = _tree_seconds(spec.whole, process, tips)
    tasks = [Task(_write, (spec, process, r), each * len(r)) for r in chunks(spec.replicates, each)]
    drawing, *parts = yield Stage("Simulating trees", [Task(_first, (spec, process), each), *tasks])
    trees = [tree for part in parts for tree in part]
    sizes = sizes_of(np.array([tree.facts["tips"] for tree in trees]))
    files = export.files(trees)
    return SimulateTreesResult(seed=spec.seed, spec=spec, tips=sizes, drawing=drawing, files=files)


def _tree_seconds(spec: SimulateTreesSpec, process: Process, tips: float) -> float:
    """Whole trees are rejected until one has the size, unless the process can be told it."""
    drawing = process.seconds if isinstance(process, Design) else 5e-5
    if spec.transitions:
        tries = 1 + (2 * tips / (1 + 2 * spec.tips_tolerance) if spec.tips else 0.0)
        # Thinner sampling leaves longer branches, with more changes of state along them.
        changes = min(spec.transitions) / spec.speciation * (1 - math.log(spec.sampling))
        events = min(tries * tips * (2 + changes), 5e6 + 1e4 * (spec.tips or 0))
        drawing += 4e-8 * events
    return drawing + export.writing_seconds(tips)


def describe(result: SimulateTreesResult) -> Report:
    spec, sizes = result.spec, result.tips
    model, citation = _MODELS[spec.process]
    given = [
        text.format(value) for key, text in _SETTINGS if (value := getattr(spec, key)) is not None
    ]
    given += ["diversified sampling (Höhna et al. 2011)"] * (spec.oldest_share < 1)
    span = f"{sizes.lowest:,}" + f" to {sizes.highest:,}" * (sizes.highest > sizes.lowest)
    summary = ["trees.nwk has a tree on each line, and trees.csv describes each."]
    caption = "The first tree."
    if spec.process != "birth_death":
        summary.append("states.csv has the tips' states, with a column for each tree.")
    if spec.process == "bisse":
        caption = "The first tree, coloured by the most parsimonious history of its states."
    return Report(
        title="Simulated trees",
        verdict=f"Simulated {counted(spec.replicates, 'tree')} of {span} tips.",
        summary=summary,
        sections=[Section(heading="An example", blocks=[tree_figure(caption, result.drawing)])],
        methods=f"Trees were simulated under {model} with phylopower {result.version}, seed "
        f"{result.seed}, with {', '.join(given[:-1])} and {given[-1]}.",
        citations=cite(citation, *["höhna2011"] * (spec.oldest_share < 1)),
    )


KIND = Kind(
    "Simulate trees", SimulateTreesResult, analyse, describe, tree="unused", traits="unused"
)
