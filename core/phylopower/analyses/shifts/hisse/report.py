"""The hidden-state models' section of a report."""

from collections.abc import Iterator

from phylopower.analyses.shifts.hisse.schemas import HisseModel, HisseOptions, HisseResult
from phylopower.analyses.shifts.method import Description
from phylopower.analyses.shifts.trait_report import (
    history_figure,
    root_text,
    single_origin,
    states_text,
)
from phylopower.models.diversification.sse.hidden_states import WITH_EFFECT
from phylopower.report.document import Block, Table, Text, warning
from phylopower.report.numbers import decimals, percent, rough
from phylopower.report.tree_figure import tree_figure
from phylopower.report.words import joined

_TITLES = {"constant": "Constant", "CID2": "CID-2", "CID4": "CID-4"}
_DEPENDS_ON = {
    "constant": "nothing",
    "BiSSE": "the trait",
    "CID2": "two hidden states",
    "HiSSE": "the trait and two hidden states",
    "CID4": "four hidden states",
}
_NOTICEABLE = 0.1  # a difference in AIC


def describe(options: HisseOptions, result: HisseResult) -> Description:
    models = {"constant": result.constant} | result.models
    ranked = sorted(models, key=lambda name: models[name].aic)
    rival = next(name for name in ranked if (name in WITH_EFFECT) != (ranked[0] in WITH_EFFECT))
    nominal = (
        f"The lowest AIC is that of {_named(ranked[0])}. It is {decimals(abs(result.aic_gap))} "
        f"below that of {_named(rival)}."
    )
    finding = _finding(result)
    if not result.significant:
        best = ranked[0]
        by_aic = "does not decide" if best in WITH_EFFECT else f"prefers {_named(best)}"
        finding += (
            f" The evidence is weak: AIC alone {by_aic}, but neutral traits seldom do as well as "
            "this one on this tree."
        )
    blocks: list[Block] = [
        Text(text=f"{nominal} {_finding(result)}"),
        Text(
            text="A hidden state stands for anything unmeasured that changes a lineage's rates. In "
            "the CID (character-independent) models only hidden states do. The trait matters if "
            "BiSSE or HiSSE beats them, and beats constant rates."
        ),
        _model_table(models),
        *map(warning, _warnings(result, models)),
        tree_figure(
            "The speciation rate of each branch, averaged over its likely states and over the "
            "models by their weights.",
            result.drawing,
            "Speciation rate",
        ),
        history_figure(result.changes, result.history),
        _rate_table(result),
    ]
    return Description(nominal, blocks, single_origin(result.changes), finding, result.significant)


def _title(name: str) -> str:
    return _TITLES.get(name, name)


def _named(name: str) -> str:
    if name == "constant":
        return "constant rates"
    return f"{_title(name)}, whose rates depend on {_DEPENDS_ON[name]}"


def _finding(result: HisseResult) -> str:
    rates = zip(result.tip_speciation, result.tip_extinction, result.states, strict=True)
    first, second = sorted(rates, key=lambda each: each[1] - each[0])
    return (
        f"Where '{result.trait}' is '{first[2]}', living species have a mean speciation rate of "
        f"{rough(first[0])} and an extinction rate of {rough(first[1])}; where it is "
        f"'{second[2]}', {rough(second[0])} and {rough(second[1])}."
    )


def _model_table(models: dict[str, HisseModel]) -> Table:
    lowest = min(model.aic for model in models.values())
    return Table.of(
        "The models, best first. k counts the free rates, and a weight is a model's share of the "
        "support by AIC.",
        [
            {
                "Model": _title(name),
                "Rates depend on": _DEPENDS_ON[name],
                "k": str(model.k),
                "Log-likelihood": decimals(model.log_likelihood),
                "AIC": decimals(model.aic),
                "ΔAIC": decimals(model.aic - lowest),
                "Weight": percent(model.weight),
            }
            for name, model in sorted(models.items(), key=lambda pair: pair[1].aic)
        ],
    )


def _rate_table(result: HisseResult) -> Table:
    return Table.of(
        f"Rates per unit of time. {states_text(result)} Letters are hidden states. A state that "
        "few lineages have can take almost any rate, so trust the averages on the tree more than "
        "these.",
        [
            {
                "Model": _title(name),
                "State": f"{i % 2}" + "ABCD"[i // 2] * (len(row) > 2),
                "Speciation λ": rough(model.speciation[i]),
                "Extinction μ": rough(model.extinction[i]),
                "Change of the trait": rough(row[i ^ 1]),
                "Change to each other letter": rough(row[i ^ 2] if len(row) > 2 else None),
            }
            for name, model in result.models.items()
            for i, row in enumerate(model.transitions)
        ],
    )


def _warnings(result: HisseResult, models: dict[str, HisseModel]) -> Iterator[str]:
    if stuck := [_title(name) for name, model in models.items() if not model.converged]:
        yield f"The search did not converge for {joined(stuck)}."
    if capped := [_title(name) for name, model in models.items() if model.at_limit]:
        yield f"In {joined(capped)} a rate reached the search's limit, which the data do not bound."
    if result.calibration and abs(result.calibration.statistic - result.aic_gap) > _NOTICEABLE:
        yield (
            f"The test's drop in AIC is {decimals(result.calibration.statistic)}, and this table's "
            f"is {decimals(result.aic_gap)}. To be fair, the test searches your data only as long "
            "as it searches each simulated trait. The table comes from a longer search."
        )


def methods_text(options: HisseOptions) -> str:
    return (
        "Constant rates, BiSSE, CID-2, HiSSE and CID-4 (Maddison et al. 2007; Beaulieu & O'Meara "
        "2016) were fitted by maximum likelihood from many starts, with a speciation and an "
        "extinction rate for each class and one rate of change among hidden states, "
        f"{'with' if options.condition_on_survival else 'without'} conditioning on survival, and "
        f"with the root's states {root_text(options.root, options.root_probabilities)}. The "
        "lower AIC of BiSSE and HiSSE was compared with the lowest of the other three."
    )
