"""One test, run over many trees or many traits. One that cannot be run is listed, with why."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from phylopower.analyses.traits import comparison_report, wording
from phylopower.analyses.traits.comparison import Comparison, Effect
from phylopower.analyses.traits.specs import PairSpec, VerdictSpec
from phylopower.analyses.traits.study import Study, one_pair
from phylopower.engine import execute
from phylopower.errors import InputError
from phylopower.io.dataset import Dataset, Inputs
from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.verdict import Verdict
from phylopower.report.document import Block, Table
from phylopower.schema import Schema
from phylopower.stages import Plan, Stage, Task, chunks
from phylopower.traits.sample import prepare

_READING_SECONDS_A_BYTE = 1e-8
_MOST_LISTED = 20


class BatterySpec(VerdictSpec, PairSpec):
    pass


class Case(NamedTuple):
    name: str
    tree: int  # among those kept
    trait: str | None
    se: str | None


class Outcome(Schema):
    name: str
    tips: int
    verdict: Verdict
    delta: float
    p_value: Estimate
    calibrated_p_value: Estimate | None
    power: Estimate
    """At the fitted values."""
    alternative_refuted: bool
    effect: Effect | None
    deciding_power: Estimate
    """The power that the verdict rests on: at `effect`, if there is one."""
    estimates: dict[str, float | None]
    """Of the alternative's parameters."""
    failed: int

    @property
    def deciding_p_value(self) -> Estimate:
        return self.calibrated_p_value or self.p_value


class Refusal(Schema):
    name: str
    reason: str


def study_of(spec: BatterySpec, data: Dataset, case: Case) -> Study:
    tree = data.trees[case.tree]
    matched = data.continuous(tree, case.trait, transform=spec.transform, se=case.se)
    sample = prepare(spec.keyed_models(), data, tree, matched)
    return Study(spec, sample, one_pair, intervals=False, key=("case", case.name))


def _run_cases(spec: BatterySpec, inputs: Inputs, cases: Sequence[Case]) -> list[Outcome | Refusal]:
    """Reads the files itself, so that a plan need not prepare thousands of trees."""
    data, outcomes = Dataset(inputs, spec), list[Outcome | Refusal]()
    for case in cases:
        try:
            study = study_of(spec, data, case)
            findings = execute(study.plan())
        except InputError as error:
            outcomes.append(Refusal(name=case.name, reason=str(error)))
            continue
        test: Comparison = findings.comparisons[0, 1]
        shared = (Outcome.model_fields.keys() & Comparison.model_fields.keys()) - {"failed"}
        outcomes.append(
            Outcome(
                name=case.name,
                tips=study.models[0].tree.n_tips,
                deciding_power=test.deciding_power,
                estimates={name: p.estimate for name, p in findings.fits[1].parameters.items()},
                failed=sum(test.failed.values()),
                **{key: getattr(test, key) for key in shared},
            )
        )
    return outcomes


def case_seconds(spec: BatterySpec, data: Dataset, cases: Sequence[Case]) -> float:
    """Of the first case that can be run. If none of the first few can, raises the first error."""
    errors = []
    for case in cases[:_MOST_LISTED]:
        try:
            return study_of(spec, data, case).seconds()
        except InputError as error:
            errors.append(error)
    raise errors[0]


def run_battery(
    spec: BatterySpec,
    data: Dataset,
    cases: Sequence[Case],
    view: Callable[[list[Outcome]], list[Block]],
) -> Plan[tuple[list[Outcome], list[Refusal]]]:
    each = case_seconds(spec, data, cases)
    sources = [source for source in (data.inputs.tree, data.inputs.traits) if source]
    reading = _READING_SECONDS_A_BYTE * sum(len(source.content) for source in sources)
    tasks = [
        Task(
            _run_cases,
            (spec, data.inputs, cases[span.start : span.stop]),
            reading + each * len(span),
        )
        for span in chunks(len(cases), each / max(1.0, 5 * reading))
    ]

    def split(outputs: Sequence[Any]) -> tuple[list[Outcome], list[Refusal]]:
        done = [each for batch in outputs for each in batch or ()]
        return [o for o in done if isinstance(o, Outcome)], [
            o for o in done if isinstance(o, Refusal)
        ]

    outcomes, refusals = split(
        (yield Stage("Testing", tasks, lambda so_far: view(split(so_far)[0])))
    )
    if not outcomes:
        raise InputError(refusals[0].reason)
    return outcomes, refusals


def troubles(outcomes: Sequence[Outcome], refusals: Sequence[Refusal], what: str) -> list[Block]:
    blocks = wording.failures(sum(outcome.failed for outcome in outcomes))
    if refusals:
        shown = [[each.name, each.reason] for each in refusals[:_MOST_LISTED]]
        caption = f"Not tested: {len(refusals):,}" + (
            ", of which these are the first" if len(shown) < len(refusals) else ""
        )
        blocks.append(Table(caption=caption, columns=[what, "Reason"], rows=shown))
    return blocks


def overruled(spec: BatterySpec, outcomes: Sequence[Outcome]) -> list[str]:
    count = sum(comparison_report.is_overruled(spec, outcome) for outcome in outcomes)
    sentence = (
        f"In {count:,} of them p is small, but {spec.alternative.label} fits worse than "
        f"{spec.null.label}: the data are unlike those of either model."
    )
    return [sentence] if count else []


def power_basis(outcomes: Sequence[Outcome]) -> str:
    return comparison_report.power_basis(outcomes[0].effect, bare=True)
