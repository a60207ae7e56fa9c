"""What the report of every trait analysis has: its warnings, its methods and its citations."""

from collections.abc import Sequence
from typing import Any

from phylopower.analyses.base import Result
from phylopower.analyses.traits.estimates_report import saturation
from phylopower.analyses.traits.methods_paragraph import methods_paragraph, traits_used, transformed
from phylopower.analyses.traits.specs import TraitSpec, VerdictSpec
from phylopower.citations import cite
from phylopower.io.account import Account, account_section
from phylopower.report.document import Report, Section


def trait_name(result: Any) -> str:
    used = [use.column for use in traits_used(result, result.spec)]
    return transformed(result.spec.trait or next(iter(used), "the trait"), result.spec)


def _doubts(account: Account, has_error: bool) -> list[str]:
    """The warnings about the data. Measurement error answers the one about close sister tips."""
    notes = (note for use in account.used for note in use.notes if note.level == "warning")
    answered = "dominant_sisters" if has_error else None
    return list(dict.fromkeys(note.text for note in notes if note.topic != answered))


def _circular(result: Any) -> str:
    """For a test of a painting on the trait that chose it."""
    paintings = [model.painted_by for model in result.spec.keyed_models().values()]
    sources = {each.found_in for each in paintings if each}
    same = [use.column for use in traits_used(result, result.spec) if use.column in sources]
    if not same or not isinstance(result.spec, VerdictSpec):
        return ""
    return (
        f" But 'find_regimes' chose these regimes to fit '{same[0]}', so a test of them on the "
        "same values is circular, and its p-value is far too small. Report the search's own."
    )


def trait_report(
    result: Result,
    title: str,
    sentences: Sequence[str],
    sections: Sequence[Section],
    methods: Sequence[str],
    also_cited: Sequence[str] = (),
) -> Report:
    """`sentences` start with the verdict. `methods` need word only the kind's own work."""
    spec = result.spec
    assert isinstance(spec, TraitSpec)
    models = list(spec.keyed_models().values())
    cited = [c for model in models for c in model.citations(with_errors=spec.has_standard_errors)]
    cited += ["pennell2015"] * any("Pennell et al. (2015)" in each for each in methods)
    if any(model.simulate_at for model in models) and not hasattr(result, "simulated_at"):
        sentences = [*sentences, "'simulate_at' was not used: this analysis simulates at the fits."]
    if result.data:
        doubts = _doubts(
            result.data,
            all(any(each.role == "error" for each in model.parameters) for model in models),
        )
        left_out = [note.text for note in result.data.notes if note.topic == "left_out"]
        sentences = [sentences[0], *doubts, *sentences[1:], *left_out]
    sentences = [sentences[0], *saturation(getattr(result, "fits", [])), *sentences[1:]]
    data = [account_section(result.data)] if result.data else []
    return Report(
        title=title,
        verdict=sentences[0] + _circular(result),
        summary=list(sentences[1:]),
        sections=[section for section in sections if section.blocks] + data,
        methods=methods_paragraph(result, methods),
        citations=cite("boettiger2012", *cited, *also_cited),
    )
