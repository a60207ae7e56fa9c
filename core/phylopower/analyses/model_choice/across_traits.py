"""`across_traits`: a test on each of several traits, with p-values adjusted for their number."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from pydantic import Field

from phylopower.analyses.base import Kind, Result
from phylopower.analyses.model_choice import repeated_tests
from phylopower.analyses.model_choice.effects import power_basis
from phylopower.analyses.model_choice.repeated_tests import Case, Outcome, Refusal, RepeatedSpec
from phylopower.analyses.traits.adjustment import adjusted
from phylopower.analyses.traits.specs import provenance
from phylopower.engine.stages import Plan
from phylopower.errors import InputError, listing
from phylopower.io.dataset import Dataset
from phylopower.models.families import models_for
from phylopower.montecarlo.challenges import largest_p_value
from phylopower.montecarlo.estimates import Estimate, fewest_replicates
from phylopower.report.challenges import verdict_cell
from phylopower.report.document import Report, Table
from phylopower.report.numbers import decimals, p_number, percent, with_interval
from phylopower.schema import Hint

_METHODS = {
    "holm": ("Holm's method", "holm1979"),
    "fdr": ("Benjamini and Hochberg's false discovery rate", "benjamini1995"),
}
_SE_PARTS = "Trait", "Its error column"
_LABELS = {"holm": "Holm", "fdr": "False discovery rate"}


class AcrossTraitsSpec(RepeatedSpec):
    """Run a comparison on several columns of the trait table."""

    kind: Literal["across_traits"] = "across_traits"
    columns: list[str] | None = Field(default=None, min_length=1)
    """The traits. By default every measurement or, for models of a character, every character."""
    se_columns: dict[str, str] = Field(default={}, title="Standard errors, by trait")
    """For each trait that has one, its column of standard errors."""
    adjustment: Literal["holm", "fdr"] = "holm"
    """How to allow for testing many traits. `holm` limits the chance of even one false positive.
    `fdr` is less strict: it limits the share of the supported traits that are false positives."""

    hints = {
        **dict.fromkeys(["trait", "se"], Hint(unused=True)),
        "columns": Hint(title="Traits", names="trait", place=-2),
        "se_columns": Hint(
            parts=_SE_PARTS,
            names="measurement",
            values="standard_error",
            role="measurement",
            place=-1,
        ),
        "adjustment": Hint(title="Adjustment of p-values", choices=_LABELS, place=1),
    }


class TraitOutcome(Outcome):
    """Its verdict rests on the adjusted p-value, and its power is at the level over the traits."""

    adjusted_p_value: Estimate


class AcrossTraitsResult(Result):
    spec: AcrossTraitsSpec
    traits: list[TraitOutcome]
    untested: list[Refusal]


def _cases(spec: AcrossTraitsSpec, data: Dataset) -> list[Case]:
    for key, plural in ("trait", "columns"), ("se", "se_columns"):
        if getattr(spec, key) is not None:
            raise InputError(f"For several traits, use '{plural}' in place of '{key}'.", key)
    columns = spec.columns or spec.candidate_traits(data, *spec.se_columns.values())
    if not columns:
        sort, others = "characters" if spec.reads_states else "measurements", not spec.reads_states
        has_others = data.character_columns() if others else data.trait_columns()
        raise InputError(
            f"The trait table has no {sort}. To test other columns, name them under 'columns'."
            + f" {models_for(others)}" * bool(has_others),
            "columns",
        )
    tested = dict.fromkeys(columns)
    if strays := [name for name in spec.se_columns if name not in tested]:
        raise InputError(
            f"'se_columns' names {listing(strays)}, which is not tested.", "se_columns"
        )
    named = dict.fromkeys([*(spec.columns or ()), *spec.se_columns.values()])
    titles = set(data.trait_columns()) if named else set()
    for column in named:
        if column not in titles:
            data.cells(data.tree, column)  # a misspelt column is a mistake in the spec
    return [Case(name, 0, name, spec.se_columns.get(name), len(tested)) for name in tested]


def analyse(spec: AcrossTraitsSpec, data: Dataset) -> Plan[AcrossTraitsResult]:
    cases = _cases(spec, data)
    if spec.replicates < (fewest := fewest_replicates(spec.level / len(cases))):
        raise InputError(
            f"With {len(cases):,} traits, an adjusted p-value can reach {spec.level:g} only with "
            f"{fewest:,} replicates or more.",
            "replicates",
        )
    outcomes, untested = yield from repeated_tests.run_cases(
        spec, data, cases, lambda so_far: [_table(so_far)] if so_far else []
    )
    plain = adjusted([each.deciding_p_value for each in outcomes], spec.adjustment)
    # The challenges are as many as the traits, so they must meet the same standard.
    largest = [largest_p_value(each.deciding_p_value, each.challenges) for each in outcomes]
    with_challenges, traits = adjusted(largest, spec.adjustment), []
    for outcome, p_value, challenged in zip(outcomes, plain, with_challenges, strict=True):
        outcome.verdict = spec.verdict(p_value, outcome.deciding_power, outcome.alternative_refuted)
        _settle_challenges(outcome, spec.rejects(challenged))
        traits.append(TraitOutcome(**dict(outcome), adjusted_p_value=p_value))
    matches = []
    for case in cases:
        with suppress(InputError):  # it stands among the untested
            matches.append(spec.read(data, data.tree, case.trait, case.se))
    return AcrossTraitsResult(
        **provenance(spec, data.account(*matches), None), traits=traits, untested=untested
    )


def _settle_challenges(outcome: Outcome, holds: bool) -> None:
    """Each was first judged at the strictest level. `holds` is the adjusted test's answer."""
    for challenge in outcome.challenges:
        challenge.survived |= holds
    outcome.verdict = outcome.challenged(outcome.verdict)


def _table(traits: Sequence[Outcome]) -> Table:
    def row(each: Outcome) -> dict[str, str]:
        p_value = each.adjusted_p_value if isinstance(each, TraitOutcome) else None
        return {
            "Trait": each.name,
            "Tips": f"{each.tips:,}",
            "δ": decimals(each.delta),
            "p-value": with_interval(each.deciding_p_value, p_number),
            "Power": with_interval(each.deciding_power, percent),
            "Adjusted p-value": with_interval(p_value, p_number) if p_value else "",
            "Verdict": verdict_cell(each.verdict, each) if p_value else "",
        }

    basis = power_basis(traits[0].effect, bare=True)
    caption = f"Each trait's test. Power is {basis}, and allows for the number of traits"
    return Table.of(caption, list(map(row, traits)))


def describe(result: AcrossTraitsResult) -> Report:
    spec, traits = result.spec, result.traits
    supported = [each.name for each in traits if each.verdict == "supported"]
    undecided = sum(each.verdict == "this tree cannot tell" for each in traits)
    which = f": {listing(supported, 8)}" if supported else ""
    sentences = [
        f"{spec.alternative.label} is supported over {spec.null.label} for "
        f"{len(supported) or 'none'} of {len(traits):,} traits{which}."
    ]
    if undecided:
        sentences.append(f"For {undecided:,} of them this tree cannot tell.")
    title = f"{spec.null.label} against {spec.alternative.label}, across traits"
    method, paper = _METHODS[spec.adjustment]
    methods = f"We adjusted the {len(traits):,} p-values by {method}."
    return repeated_tests.repeated_report(
        result, title, sentences, [_table(traits)], methods, paper
    )


KIND = Kind("Compare across traits", AcrossTraitsResult, analyse, describe)
