"""One test, run over many trees, traits or maps. One that cannot be run is listed, with why."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from phylopower.analyses.histories.mapped_paintings import MapAccount, MappedPaintings
from phylopower.analyses.model_choice.effects import Effect
from phylopower.analyses.model_choice.likelihood_ratio import Comparison, TestName
from phylopower.analyses.model_choice.likelihood_ratio_report import is_overruled, test_methods
from phylopower.analyses.model_choice.pairs import PairTests
from phylopower.analyses.traits.report import trait_report
from phylopower.analyses.traits.sample import Sample, prepare
from phylopower.analyses.traits.specs import PairSpec, VerdictSpec
from phylopower.engine import stages
from phylopower.engine.costs import Load
from phylopower.errors import InputError
from phylopower.fitting.refits import BUILDING
from phylopower.io.dataset import Dataset, Inputs
from phylopower.io.paintings import Painted
from phylopower.montecarlo.challenges import Challenged
from phylopower.montecarlo.estimates import TIE, Estimate
from phylopower.montecarlo.test import Verdict
from phylopower.report.challenges import NUISANCES, without_allowing
from phylopower.report.document import Block, Report, Section, Table
from phylopower.report.numbers import counted
from phylopower.report.verdict import failures
from phylopower.schema import Schema

_READING_SECONDS_A_BYTE = 1e-8
_PREPARING_SECONDS = 2e-3
_MOST_LISTED = 20
_OUTCOME_BYTES = 4000
# Slow cases run side by side, up to this much work and this many tips.
_SECONDS_AT_ONCE = 100
_TIPS_AT_ONCE = 50_000


class RepeatedSpec(VerdictSpec, PairSpec):
    """The keys of a comparison that may be run many times."""


class Case(NamedTuple):
    name: str
    tree: int  # among those kept
    trait: str | None
    se: str | None
    tests: int = 1  # how many share the level, if their p-values will be adjusted
    map: int = 0  # the number of its stochastic map, from 1, if its paintings ask for them


class Outcome(Challenged):
    name: str
    tips: int
    verdict: Verdict
    delta: float
    test: TestName = "likelihood_ratio"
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
    map: MapAccount | None = None

    @property
    def deciding_p_value(self) -> Estimate:
        return self.calibrated_p_value or self.p_value


class Refusal(Schema):
    name: str
    reason: str


def _sample(spec: RepeatedSpec, data: Dataset, case: Case, mapped: Mapping[str, Painted]) -> Sample:
    tree = data.trees[case.tree]
    matched = spec.read(data, tree, case.trait, case.se)
    return prepare(spec.keyed_models(), data, tree, matched, mapped=mapped)


def sample_of(
    spec: RepeatedSpec, data: Dataset, case: Case
) -> stages.Plan[tuple[Sample, MapAccount | None]]:
    if not case.map:
        return _sample(spec, data, case, {}), None
    paintings = MappedPaintings(spec, data.trees[case.tree], data)
    mapped, account = yield from paintings.drawn(case.tree, case.map)
    return _sample(spec, data, case, mapped), account


def stand_in(spec: RepeatedSpec, data: Dataset, case: Case) -> tuple[Sample, float]:
    """A sample from which to estimate a case's work, and the seconds that its map will take."""
    if not case.map:
        return _sample(spec, data, case, {}), 0.0
    paintings = MappedPaintings(spec, data.trees[case.tree], data)
    return _sample(spec, data, case, paintings.stand_ins()), paintings.seconds


def _tests(spec: RepeatedSpec, sample: Sample, case: Case) -> PairTests:
    # Power is that of the strictest step of an adjustment.
    strictest = spec.model_copy(update={"level": spec.level / case.tests})
    # Trees and maps share their random numbers, so that copies of one cannot differ by chance.
    stream = case.name if spec.kind == "across_traits" else "1"
    return PairTests(strictest, sample, key=("case", stream), loosest=spec)


def _outcome(spec: RepeatedSpec, data: Dataset, case: Case) -> stages.Plan[Outcome]:
    sample, account = yield from sample_of(spec, data, case)
    tests = _tests(spec, sample, case)
    observed = yield from tests.observe()
    yield from tests.run(observed)
    test = tests.comparisons[0, 1]
    fitted = zip(tests.models[1].parameters, observed[1].values, strict=True)
    shared = (Outcome.model_fields.keys() & Comparison.model_fields.keys()) - {"failed"}
    return Outcome(
        name=case.name,
        tips=tests.models[0].tree.n_tips,
        deciding_power=test.deciding.power,
        estimates={parameter.name: parameter.to_user(value) for parameter, value in fitted},
        failed=sum(test.failed.values()),
        map=account,
        **{key: getattr(test, key) for key in shared},
    )


def _try(spec: RepeatedSpec, data: Dataset, case: Case) -> stages.Plan[Outcome | Refusal]:
    found = yield from stages.attempted(_outcome(spec, data, case))
    return (
        Refusal(name=case.name, reason=found.reason) if isinstance(found, stages.Refused) else found
    )


def _run_whole(
    spec: RepeatedSpec, inputs: Inputs, cases: Sequence[Case]
) -> list[Outcome | Refusal]:
    """Reads the files itself, so that a plan need not prepare thousands of trees."""
    data = Dataset(inputs, spec)
    return [stages.finished(_try, spec, data, case) for case in cases]


def _case_load(spec: RepeatedSpec, data: Dataset, cases: Sequence[Case]) -> Load | InputError:
    """Of the first case that can be run. If none of the first few can, gives the first error."""
    errors, account = [], data.account()
    for case in cases[:_MOST_LISTED]:
        try:
            sample, mapping = stand_in(spec, data, case)
            tests = _tests(spec, sample, case)
        except InputError as error:
            errors.append(error)
            continue
        load, tips = tests.load(), tests.models[0].tree.n_tips
        # Another trait may have a value for every species.
        most = account.matched if account and len({each.trait for each in cases}) > 1 else None
        seconds = _PREPARING_SECONDS + BUILDING * tips + mapping + load.seconds
        return load._replace(seconds=seconds * max((most or tips) / tips, 1))
    return errors[0]


def _groups(
    spec: RepeatedSpec, data: Dataset, cases: Sequence[Case]
) -> list[tuple[list[Case], Load]]:
    """Cases that cost about the same, with the load of one. Standard errors make fits slower."""
    groups = [[case for case in cases if (case.se is None) == plain] for plain in (True, False)]
    found = [(group, _case_load(spec, data, group)) for group in groups if group]
    loads = [load for _, load in found if isinstance(load, Load)]
    if not loads:
        raise next(error for _, error in found if isinstance(error, InputError))
    priced = [(group, load if isinstance(load, Load) else loads[0]) for group, load in found]
    # A case that takes a single task keeps none of its replicates.
    size = sum(
        len(group) * load.size for group, load in priced if load.seconds > stages.LONGEST_TASK
    )
    remedy = "Ask for fewer replicates, or test fewer traits or trees (see 'columns' and 'thin')."
    data.limits.check_result(size + _OUTCOME_BYTES * len(cases), remedy)
    return priced


def _quick_tasks(
    spec: RepeatedSpec, data: Dataset, cases: list[Case], each: float
) -> list[stages.Task]:
    sources = [source for source in (data.inputs.tree, data.inputs.traits) if source]
    reading = _READING_SECONDS_A_BYTE * sum(len(source.content) for source in sources)
    # Longer tasks spend less of their time on reading large files.
    longer = min(max(1.0, 5 * reading), 2 * stages.LONGEST_TASK)
    parts = [cases[span.start : span.stop] for span in stages.chunks(len(cases), each / longer)]
    return [stages.Task(_run_whole, (spec, data.inputs, p), reading + each * len(p)) for p in parts]


def run_cases(
    spec: RepeatedSpec,
    data: Dataset,
    cases: Sequence[Case],
    view: Callable[[list[Outcome]], list[Block]],
    afterwards: float = 0.0,
) -> stages.Plan[tuple[list[Outcome], list[Refusal]]]:
    """It yields the whole analysis's estimate, which adds the seconds needed `afterwards`."""
    done: list[Outcome | Refusal] = []

    def preview(batches: Sequence[Any]) -> list[Block]:
        so_far = [*done, *(each for batch in batches for each in batch or ())]
        return view([each for each in so_far if isinstance(each, Outcome)])

    groups = _groups(spec, data, cases)
    yield stages.estimated(afterwards + sum(len(group) * load.seconds for group, load in groups))
    for group, load in groups:
        if load.seconds <= stages.LONGEST_TASK:
            tasks = _quick_tasks(spec, data, group, load.seconds)
            batches = yield from stages.in_stages("Testing", tasks, preview)
            done += [each for batch in batches for each in batch]
            continue
        count = min(_SECONDS_AT_ONCE / load.seconds, _TIPS_AT_ONCE / data.tree.n_tips)
        plans = (_try(spec, data, case) for case in group)
        done += yield from stages.side_by_side(
            "Testing", plans, count, lambda some: preview([some])
        )
    place = {case.name: index for index, case in enumerate(cases)}
    done.sort(key=lambda each: place[each.name])
    outcomes = [each for each in done if isinstance(each, Outcome)]
    refusals = [each for each in done if isinstance(each, Refusal)]
    if not outcomes:
        raise InputError(refusals[0].reason)
    return outcomes, refusals


def _looks_swapped(spec: RepeatedSpec, outcomes: Sequence[Outcome]) -> bool:
    null, alternative = (
        len(model.parameters) - len(model.fixed) + bool(model.painted_by)
        for model in (spec.null, spec.alternative)
    )
    return null > alternative and all(each.delta <= TIE for each in outcomes)


def repeated_report(
    result: Any, title: str, sentences: list[str], blocks: list[Block], methods: str, *cited: str
) -> Report:
    """Of `across_trees` or `across_traits`, with whatever went wrong added."""
    key = result.kind.removeprefix("across_")
    outcomes = getattr(result, key)
    things = "maps" if outcomes[0].map else key
    section = repeated_section(result.spec, things, outcomes, result.untested, sentences, blocks)
    cited += ("besag1991",) * any(each.challenges for each in outcomes)
    paragraph = [test_methods(result.spec, outcomes), methods]
    return trait_report(result, title, sentences, [section], paragraph, cited)


def repeated_section(
    spec: RepeatedSpec,
    things: str,
    outcomes: Sequence[Outcome],
    refusals: Sequence[Refusal],
    sentences: list[str],
    blocks: list[Block],
) -> Section:
    """Adds to the `sentences` and the `blocks` what explains the verdicts, and what went wrong."""
    if _looks_swapped(spec, outcomes):
        sentences[0] = (
            f"The models are swapped: the null should be the simpler one, {spec.alternative.label}."
            f" Test them the other way round. {sentences[0]}"
        )
    if count := sum(is_overruled(spec, outcome) for outcome in outcomes):
        sentences.append(
            f"In {count:,} of them p is small, but {spec.alternative.label} fits worse than "
            f"{spec.null.label}: the data are unlike those of either model."
        )
    explained = [each.cause for each in outcomes if each.verdict == "explained otherwise"]
    if causes := Counter(NUISANCES[each] for each in explained if each):
        counts = ", ".join(f"{cause} ({count:,})" for cause, count in causes.most_common())
        sentences.insert(
            1,
            f"In {len(explained):,} of them {spec.null.label} is rejected, but that is "
            f"explained by {counts}.",
        )
    if untried := [o.untried for o in outcomes if o.verdict == "supported" and o.untried]:
        names = dict.fromkeys(name for each in untried for name in each)
        sentences.insert(
            1, f"In {len(untried):,} of them the support is {without_allowing(names)}."
        )
    challenges = [each for outcome in outcomes for each in outcome.challenges]
    blocks += failures(sum(o.failed for o in outcomes) + sum(c.failed for c in challenges))
    if refusals:
        more = counted(len(refusals), f"more {things[:-1]}")
        sentences.append(f"{more} could not be tested; see below.")
        rows = [{things[:-1].title(): r.name, "Reason": r.reason} for r in refusals[:_MOST_LISTED]]
        first = ", of which these are the first" * (len(rows) < len(refusals))
        blocks.append(Table.of(f"Not tested: {len(refusals):,}{first}", rows))
    return Section(heading=f"Across {things}", blocks=blocks)
