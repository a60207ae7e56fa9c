"""The challenge `uneven_sampling`: could the missing species alone explain a shift?

A clade that is sampled more fully than the rest has more young splits, just as one that speciates
faster. So the missing species are placed where they best explain the tree without a shift, and the
test is repeated as if the user had given those fractions.

Tips that were chosen to represent the oldest lineages look like a slowdown. Where the tree's splits
suggest that scheme, `diversified_sampling` repeats the test under it too.
"""

from collections.abc import Sequence
from typing import Any

from phylopower.analyses.shifts.calibration import Calibration
from phylopower.analyses.shifts.method import MethodResult, MethodStatistic
from phylopower.analyses.shifts.methods import AnyMethod
from phylopower.analyses.shifts.sampling.schemas import SamplingChallenge, Scheme, UnevenSampling
from phylopower.analyses.shifts.sampling.stated import as_diversified, uneven_sampling
from phylopower.analyses.shifts.scenarios import ConstantRates
from phylopower.analyses.shifts.shift_spec import ShiftTestSpec
from phylopower.engine.stages import Plan, Refused, attempted, one_task, together
from phylopower.errors import InputError
from phylopower.models.diversification.sample import SampledTree
from phylopower.models.diversification.workload import Workload
from phylopower.montecarlo.challenges import LABEL, ChallengeName, Retest, run_challenge, unfitted
from phylopower.montecarlo.streams import stream
from phylopower.montecarlo.test import magnitude
from phylopower.trees.birth_death import MOST_EXPECTED_TIPS

UNEVEN: ChallengeName = "uneven_sampling"
DIVERSIFIED: ChallengeName = "diversified_sampling"


def challenged(
    spec: ShiftTestSpec,
    sample: SampledTree,
    results: Sequence[MethodResult],
    likelier: Scheme | None,
) -> Plan[list[Calibration | None]]:
    """The calibrated test of each of the spec's methods, challenged if it rejects."""
    tests, methods = [result.calibration for result in results], spec.chosen
    # By method and challenge: first any reason why it cannot be run, and later its result.
    outcomes: dict[tuple[int, ChallengeName], Any] = {}
    for index, (method, test) in enumerate(zip(methods, tests, strict=True)):
        if is_challenged(spec, sample, method) and test and test.verdict == "supported":
            if likelier == "diversified" and method.misled_by_diversified_sampling:
                is_huge = sample.tree.n_tips / sample.sampling > MOST_EXPECTED_TIPS
                outcomes[index, DIVERSIFIED] = "there are too many species to simulate" * is_huge
            outcomes[index, UNEVEN] = _obstacle(spec, method)
    runnable = [key for key, obstacle in outcomes.items() if not obstacle]
    resampled = {}
    for name in dict.fromkeys(name for _, name in runnable):
        resample = _place if name == UNEVEN else _diversify
        resampled[name] = yield from one_task(LABEL, placing_seconds(sample), resample, sample)
    if runnable:
        plans = (
            attempted(_retest(spec, name, methods[index], results[index], *resampled[name]))
            for index, name in runnable
        )
        outcomes |= zip(runnable, (yield from together(plans)), strict=True)
    for (index, name), outcome in outcomes.items():
        test = tests[index]
        assert test is not None
        if isinstance(outcome, SamplingChallenge):
            test = test.model_copy(update={"challenges": [*test.challenges, outcome]})
        else:
            why = unfitted(outcome.reason) if isinstance(outcome, Refused) else outcome
            skipped = test.skipped_challenges | {name: why}
            test = test.model_copy(update={"skipped_challenges": skipped})
        tests[index] = test.model_copy(update={"verdict": test.challenged(test.verdict)})
    return tests


def is_challenged(spec: ShiftTestSpec, sample: SampledTree, method: AnyMethod) -> bool:
    """Whether the tree lacks species, and the spec does not say which."""
    is_unstated = sample.sampling < 1 and not (spec.sampling_scheme or spec.by_clade)
    return spec.challenges and method.misled_by_uneven_sampling and is_unstated


def placing_seconds(sample: SampledTree) -> float:
    return 0.05 + 4e-4 * sample.tree.n_tips


def _obstacle(spec: ShiftTestSpec, method: AnyMethod) -> str | None:
    if spec.richness:
        return "the tips stand for whole clades, so count the missing species in 'richness'"
    if spec.bisse.sampling and method.name == "bisse":
        return "the states have sampling fractions of their own"
    return None


def _place(sample: SampledTree) -> tuple[ConstantRates, UnevenSampling]:
    from phylopower.models.diversification.birth_death.constant_rates import rates_to_simulate
    from phylopower.models.diversification.missing_species import place_missing_species

    placed, tops = place_missing_species(sample)
    return ConstantRates(placed, rates_to_simulate(placed)), uneven_sampling(placed, tops)


def _diversify(sample: SampledTree) -> tuple[ConstantRates, None]:
    from phylopower.models.diversification.birth_death.constant_rates import rates_to_simulate
    from phylopower.models.diversification.diversified import cut_off

    oldest = as_diversified(sample)
    return ConstantRates(cut_off(oldest), rates_to_simulate(oldest)), None


def _retest(
    spec: ShiftTestSpec,
    name: ChallengeName,
    method: AnyMethod,
    result: MethodResult,
    constant: ConstantRates,
    placement: UnevenSampling | None,
) -> Plan[SamplingChallenge]:
    """As in the plain test, every one of the method's nulls must be rejected."""
    if placement and not placement.clades:
        raise InputError("The tree has no clade that could be sampled apart.")
    sample, key = constant.like, (name, method.name)
    load = Workload.of_sample(sample)
    observed = yield from method.statistic(sample, stream(spec.seed, *key), load)
    statistic, found = MethodStatistic(method, load.simulated_like(sample)), []
    for label, null in method.nulls(constant, result).items():
        retest, most = Retest(observed, null, statistic), spec.replicates_for(method)
        found.append(
            (yield from run_challenge(spec, retest, most, spec.seed, (name, label), name=name))
        )
        if not found[-1].survived:
            break
    weakest = max(found, key=lambda each: magnitude(each.p_value))
    clade = placement and placement.clades[0].model_dump(exclude={"fraction"})
    return SamplingChallenge(
        **dict(weakest) | {"clade": clade}, method=method.name, placement=placement
    )
