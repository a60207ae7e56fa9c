"""A character's history, as sentences and sections of a report."""

from collections.abc import Mapping

from phylopower.analyses.histories.history import FEWEST_FOR_A_RANGE, History
from phylopower.montecarlo.estimates import Estimate
from phylopower.report.document import Block, Section, Table, Text, warning
from phylopower.report.numbers import counted, decimals, interval, percent
from phylopower.report.tree_figure import tree_figure
from phylopower.trees.tree import ROOTING_REMEDY

MAP_PAPERS = ("huelsenbeck2003", "hobolth2009")
_SURE = 0.95
_LARGEST = 10


def _likeliest(probabilities: Mapping[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def history_sentences(model: str, history: History) -> list[str]:
    if history.saturated:  # which has a sentence of its own
        return []
    root = history.nodes[0].probabilities
    state = _likeliest(root)
    ancestors = [node for node in history.nodes if node.tips > 1]
    sure = sum(max(node.probabilities.values()) >= _SURE for node in ancestors)
    lead = (
        "the root was"
        if root[state] >= _SURE
        else "the root's state is uncertain. The likeliest is"
    )
    sentences = [
        f"Under {model}, {lead} '{state}', with a probability of {percent(root[state])}. The "
        f"state is at least {_SURE:.0%} certain at {sure:,} of the "
        f"{counted(len(ancestors), 'ancestor')}."
    ]
    if history.arbitrary_root:
        sentences = [
            "The tree looks unrooted, so do not report a state for its root or the direction of a "
            f"change. {ROOTING_REMEDY}"
        ]
    if total := history.total_changes:
        ends = "" if total.low is None else f" ({_range(total)} in 95% of the maps)"
        sentences.append(f"The expected number of changes is {decimals(total.estimate, 1)}{ends}.")
    return sentences


def _range(number: Estimate) -> str:
    return interval(number, lambda count: f"{count:,.0f}")


def history_sections(histories: Mapping[str, History], maps: int) -> list[Section]:
    return [
        Section(heading=f"Ancestral states and changes: {model}", blocks=_blocks(model, each, maps))
        for model, each in histories.items()
    ]


def _blocks(model: str, history: History, maps: int) -> list[Block]:
    caption = (
        f"Ancestral states under {model}. A pie gives the probability of each state, and a branch "
        "has the colour of the likeliest state at its younger end."
    )
    doubt = (
        f"{model} is saturated: the data set no upper limit to a rate. These numbers of changes "
        "follow from where its search ended, so do not report them, and do not trust the ancestors."
    )
    blocks: list[Block] = [
        *[warning(doubt)] * history.saturated,
        tree_figure(caption, history.drawing),
        _largest_table(model, history),
        Text(
            text=f"The file {history.files[0]} has every ancestor, and each tip of unknown state. "
            "These figures take the model and its fitted rates as true, so they are surer than "
            "the data allow. Trust what holds under every model that fits well."
        ),
    ]
    if history.total_changes is None:
        return [*blocks, warning(f"Under {model} changes are too fast to be counted.")]
    times = [{"State": name, "Share": percent(share)} for name, share in history.time.items()]
    blocks += [
        _changes_table(model, history, history.total_changes),
        Table.of(f"The share of the tree's length in each state, under {model}", times),
    ]
    if history.first_map is None:
        text = (
            "A stochastic map is one whole history, drawn at random given the tips. Set 'maps' to "
            f"get some. With {FEWEST_FOR_A_RANGE} or more, each number of changes gets a range."
        )
        return [*blocks, Text(text=text)]
    caption = (
        f"The first of {counted(maps, 'stochastic map')} under {model}: one history among the many "
        f"that could have led to these tips. The file {history.files[1]} has all, as SIMMAP trees."
    )
    return [*blocks, tree_figure(caption, history.first_map)]


def _largest_table(model: str, history: History) -> Table:
    ancestors = [node for node in history.nodes if node.tips > 1]
    rows = []
    for node in sorted(ancestors, key=lambda node: -node.tips)[:_LARGEST]:
        state = _likeliest(node.probabilities)
        rows.append(
            {
                "Ancestor of": "all tips (the root)" if node is ancestors[0] else node.name,
                "Tips": f"{node.tips:,}",
                "Likeliest state": state,
                "Probability": percent(node.probabilities[state]),
            }
        )
    return Table.of(f"The ancestors of the largest clades, under {model}", rows)


def _changes_table(model: str, history: History, total: Estimate) -> Table:
    listed = [(each.before, each.after, each.number) for each in history.changes]
    rows = [
        {"From": before, "To": after, "Expected number": decimals(number.estimate)}
        | ({} if number.low is None else {"Central 95% of maps": _range(number)})
        for before, after, number in [*listed, ("Any state", "Any other", total)]
    ]
    return Table.of(f"Changes under {model}, counting those that a later change undid", rows)


def history_methods(histories: Mapping[str, History], maps: int) -> str:
    text = (
        "At each model's fitted rates we computed marginal ancestral states (Yang et al. 1995) and "
        "the exact expected number of each change (Minin & Suchard 2008)."
    )
    drawn = (
        f"We drew {counted(maps, 'stochastic map')} at the same rates (Huelsenbeck et al. 2003), "
        "by uniformisation (Hobolth & Stone 2009)."
    )
    return " ".join([text] * bool(histories) + [drawn] * bool(maps))


def history_citations(histories: Mapping[str, History], maps: int) -> list[str]:
    return ["yang1995", "minin2008"] * bool(histories) + [*MAP_PAPERS] * bool(maps)
