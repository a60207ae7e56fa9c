"""BiSSE's section of a report."""

from phylopower.analyses.shifts.bisse.schemas import BisseOptions, BisseResult, NominalTest
from phylopower.analyses.shifts.method import Description
from phylopower.analyses.shifts.trait_report import (
    STRICTER,
    history_figure,
    root_text,
    single_origin,
    states_text,
)
from phylopower.models.diversification.sse.constraints import RATES, equal_pairs
from phylopower.report.document import Block, Table, Text
from phylopower.report.numbers import decimals, p_number, rough, with_interval

ONE_DEGREE = (
    "Approach 1 may pair models that are not nested or that have the same number of parameters. "
    "The paper does not say what it did then; here the test has at least one degree of freedom."
)


def describe(options: BisseOptions, result: BisseResult) -> Description:
    approach = options.approach
    test = result.tests[options.test]
    rates = result.models[test.alternative].parameters
    nominal = (
        f"BiSSE's nominal test (approach {approach}, model {test.alternative} against "
        f"{test.null}) gives p = {p_number(test.p_value)}, with speciation rates of "
        f"{rough(rates['lambda0'].estimate)} in state '{result.states[0]}' and "
        f"{rough(rates['lambda1'].estimate)} in '{result.states[1]}'."
    )
    caveat = single_origin(result.changes)
    blocks: list[Block] = [
        Text(text=nominal),
        _test_table(result),
        _model_table(result),
        _rate_table(result),
        *(Text(text=text, warning=True) for text in _warnings(result)),
        history_figure(result.changes, result.drawing),
    ]
    return Description(nominal, blocks, caveat, _finding(result, test), test.significant)


def _finding(result: BisseResult, test: NominalTest) -> str:
    rates = result.models[test.alternative].parameters
    by_state = [rates[key].estimate or 0.0 for key in ("lambda0", "lambda1")]
    (low, slow), (high, fast) = sorted(zip(by_state, result.states, strict=True))
    return (
        f"Speciation is faster where '{result.trait}' is '{fast}': {rough(high)} against "
        f"{rough(low)} where it is '{slow}'." + STRICTER * (not test.significant)
    )


def _test_table(result: BisseResult) -> Table:
    return Table(
        caption=f"Nominal likelihood ratio tests of equal speciation rates. {ONE_DEGREE}",
        columns=["Approach", "Equal λ", "Unequal λ", "δ", "Degrees of freedom", "Nominal p"],
        rows=[
            [
                str(approach),
                test.null,
                test.alternative,
                decimals(test.delta),
                str(test.degrees_of_freedom),
                p_number(test.p_value),
            ]
            for approach, test in enumerate(result.tests.values(), start=1)
        ],
    )


def _model_table(result: BisseResult) -> Table:
    lowest = min(model.aic for model in result.models.values())
    return Table(
        caption="The eight models: λ is speciation, μ extinction and q the change of state.",
        columns=["Model", "Equal in both states", "k", "Log-likelihood", "AIC", "ΔAIC"],
        rows=[
            [
                name,
                ", ".join(r for r, same in zip("λμq", equal_pairs(name), strict=True) if same)
                or "none",
                str(model.k),
                *map(decimals, (model.log_likelihood, model.aic, model.aic - lowest)),
            ]
            for name, model in result.models.items()
        ],
    )


def _rate_table(result: BisseResult) -> Table:
    return Table(
        caption=f"Rates per unit of time, with 95% profile intervals. {states_text(result)}",
        columns=["Model", "λ0", "λ1", "μ0", "μ1", "q01", "q10"],
        rows=[
            [name, *(with_interval(model.parameters[rate], rough) for rate in RATES)]
            for name, model in result.models.items()
        ],
    )


def _warnings(result: BisseResult) -> list[str]:
    texts = []
    if stuck := [name for name, model in result.models.items() if not model.converged]:
        texts.append(f"The search did not converge for model {', '.join(stuck)}.")
    if capped := [name for name, model in result.models.items() if model.at_limit]:
        texts.append(
            f"In model {', '.join(capped)} a rate reached the search's limit, so the data set no "
            "upper bound on it. For q, that means that the trait has no phylogenetic signal."
        )
    return texts


def methods_text(options: BisseOptions) -> str:
    root = root_text(options.root, options.root_probabilities)
    sampling = f", and sampling fractions of {options.sampling}" if options.sampling else ""
    return (
        "Eight BiSSE models (Maddison et al. 2007; FitzJohn et al. 2009) were fitted by "
        f"maximum likelihood, {'with' if options.condition_on_survival else 'without'} "
        f"conditioning on survival, with the root's states {root}{sampling}. Speciation "
        "rates were compared by likelihood ratio tests: of the lowest-AIC models with and "
        "without equal rates, with at least one degree of freedom (approach 1), of models V "
        "and III (approach 2), and of VIII and VI (approach 3)."
    )
