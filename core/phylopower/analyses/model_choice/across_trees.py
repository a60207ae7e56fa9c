"""`across_trees`: a test on each tree of a posterior sample, and how stable its verdict is."""

from typing import Literal

import numpy as np

from phylopower.analyses.base import Kind, Result
from phylopower.analyses.histories.mapped_paintings import map_count
from phylopower.analyses.model_choice import repeated_tests
from phylopower.analyses.model_choice.repeated_tests import Case, Outcome, Refusal, RepeatedSpec
from phylopower.analyses.model_choice.stability import (
    MAPS_RULE,
    Stability,
    outcome_table,
    stability,
    stability_blocks,
    stability_sentences,
    verdict_figures,
)
from phylopower.analyses.traits.report import trait_name
from phylopower.analyses.traits.specs import provenance
from phylopower.engine.stages import Plan
from phylopower.errors import InputError
from phylopower.io.dataset import Dataset
from phylopower.report.document import Report
from phylopower.report.numbers import counted

_MAP = " of tree "  # in the name of a map, as in "3 of tree 12"


class AcrossTreesSpec(RepeatedSpec):
    """Run a comparison on every tree of a file, to see whether its verdict depends on the tree."""

    kind: Literal["across_trees"] = "across_trees"


class AcrossTreesResult(Stability, Result):
    spec: AcrossTreesSpec
    trees: list[Outcome]
    """If a painting has `maps`, there is one for each map of each tree."""
    untested: list[Refusal]


def _cases(spec: AcrossTreesSpec, data: Dataset) -> list[Case]:
    kept, trait, maps = data.trees.file.kept, spec.match(data, data.tree).column, map_count(spec)
    if maps * len(kept) > data.limits.trees:
        raise InputError(
            f"{maps:,} maps on each of {len(kept):,} trees are more than the limit of "
            f"{data.limits.trees:,} tests (PHYLOPOWER_MAX_TREES). Ask for fewer 'maps': with many "
            "trees, one on each is enough."
        )
    return [
        Case(f"{number}{_MAP}" * bool(maps) + str(place + 1), index, trait, spec.se, map=number)
        for index, place in enumerate(kept)
        for number in range(bool(maps), maps + 1)
    ]


def _tree_number(outcome: Outcome) -> int:
    return int(outcome.name.rpartition(_MAP)[2])


def analyse(spec: AcrossTreesSpec, data: Dataset) -> Plan[AcrossTreesResult]:
    account = data.account(spec.match(data, data.tree))
    if account is not None:  # every tree is used, so there is none to choose
        account.notes = [
            n for n in account.notes if (n.level, n.option) != ("warning", "tree_number")
        ]
    cases = _cases(spec, data)
    trees, untested = yield from repeated_tests.run_cases(
        spec, data, cases, lambda so_far: verdict_figures(spec, so_far)[:1]
    )
    return AcrossTreesResult(
        **provenance(spec, account, None),
        **dict(stability(trees)),
        trees=trees,
        untested=untested,
        draws={"tree": np.array(list(map(_tree_number, trees))), **outcome_table(trees)},
    )


def describe(result: AcrossTreesResult) -> Report:
    spec, trees = result.spec, result.trees
    title = (
        f"{spec.null.label} against {spec.alternative.label}, across trees: {trait_name(result)}"
    )
    methods = (
        f"We did so on {counted(len(set(map(_tree_number, trees))), 'tree')}, pruning and painting "
        "each anew, and simulating on each from the same random numbers."
    )
    if trees[0].map:
        methods += f" Each tree had its own rates and maps, and each map its own test. {MAPS_RULE}"
    sentences = stability_sentences(spec, result, trees)
    blocks = stability_blocks(spec, result, trees)
    return repeated_tests.repeated_report(result, title, sentences, blocks, methods)


KIND = Kind("Compare across trees", AcrossTreesResult, analyse, describe, every_tree=True)
