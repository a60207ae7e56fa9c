# Written by `make api` from the specs. Edit those, not this file.

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from numpy import ndarray

from phylopower.analyses.base import Result
from phylopower.analyses.correlated_evolution.spec import CorrelatedEvolutionResult
from phylopower.analyses.correlated_evolution.spec import Coupling as _Coupling
from phylopower.analyses.model_choice.across_traits import AcrossTraitsResult
from phylopower.analyses.model_choice.across_trees import AcrossTreesResult
from phylopower.analyses.model_choice.compare import CompareResult
from phylopower.analyses.model_choice.fit import FitResult
from phylopower.analyses.model_choice.model_set import ModelSetResult
from phylopower.analyses.planning.detectable_effect import DetectableEffectResult
from phylopower.analyses.planning.power_curve import PowerCurveResult
from phylopower.analyses.planning.recovery import RecoveryResult
from phylopower.analyses.planning.species_needed import SpeciesNeededResult
from phylopower.analyses.planning.trees import SimulatedTrees as _SimulatedTrees
from phylopower.analyses.planning.trees import TreeProcess as _TreeProcess
from phylopower.analyses.regimes.spec import FindRegimesResult
from phylopower.analyses.regimes.spec import ShiftEffect as _ShiftEffect
from phylopower.analyses.regression.spec import RegressionResult
from phylopower.analyses.shifts.bamm.options import BammOptions as _BammOptions
from phylopower.analyses.shifts.bisse.schemas import BisseOptions as _BisseOptions
from phylopower.analyses.shifts.fisse.schemas import FisseOptions as _FisseOptions
from phylopower.analyses.shifts.hisse.schemas import HisseOptions as _HisseOptions
from phylopower.analyses.shifts.medusa.schemas import MedusaOptions as _MedusaOptions
from phylopower.analyses.shifts.power.spec import ShiftPowerResult
from phylopower.analyses.shifts.sampling.schemas import CladeSampling as _CladeSampling
from phylopower.analyses.shifts.sampling.schemas import SamplingTable as _SamplingTable
from phylopower.analyses.shifts.shift_spec import ShiftTestResult
from phylopower.analyses.shifts.simulate_trees import SimulateTreesResult
from phylopower.analyses.shifts.time.schemas import TimeOptions as _TimeOptions
from phylopower.analyses.shifts.user_sample import Richness as _Richness
from phylopower.analyses.traits.estimates import Fit
from phylopower.engine.run import Progress
from phylopower.errors import InputError
from phylopower.io.account import Account
from phylopower.io.reading import OtherTable as _OtherTable
from phylopower.io.reading import Synonyms as _Synonyms
from phylopower.library import run
from phylopower.models.continuous.spec import ContinuousSpec as _ContinuousSpec
from phylopower.models.discrete.spec import CharacterSpec as _CharacterSpec
from phylopower.models.family import ModelSpec
from phylopower.montecarlo.estimates import Estimate
from phylopower.trees.painting_spec import PaintedClade as _PaintedClade
from phylopower.trees.painting_spec import PaintingSpec as _PaintingSpec
from phylopower.trees.tree import Tree
from phylopower.version import __version__

__all__ = [
    "Account",
    "AcrossTraitsResult",
    "AcrossTreesResult",
    "BammOptions",
    "BisseOptions",
    "CharacterSpec",
    "CladeSampling",
    "CompareResult",
    "ContinuousSpec",
    "CorrelatedEvolutionResult",
    "Coupling",
    "DetectableEffectResult",
    "Estimate",
    "FindRegimesResult",
    "FisseOptions",
    "Fit",
    "FitResult",
    "HisseOptions",
    "InputError",
    "MedusaOptions",
    "ModelSetResult",
    "ModelSpec",
    "OtherTable",
    "PaintedClade",
    "PaintingSpec",
    "PowerCurveResult",
    "Progress",
    "RecoveryResult",
    "RegressionResult",
    "Result",
    "Richness",
    "SamplingTable",
    "ShiftEffect",
    "ShiftPowerResult",
    "ShiftTestResult",
    "SimulateTreesResult",
    "SimulatedTrees",
    "SpeciesNeededResult",
    "Synonyms",
    "TimeOptions",
    "TreeProcess",
    "__version__",
    "across_traits",
    "across_trees",
    "compare",
    "correlated_evolution",
    "detectable_effect",
    "find_regimes",
    "fit",
    "inspect",
    "model_set",
    "power_curve",
    "recovery",
    "regression",
    "run",
    "shift_power",
    "shift_test",
    "simulate_trees",
    "species_needed",
]

def compare(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    null: Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    alternative: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    effect: Mapping[str, float] = {},
    calibrate: bool = True,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> CompareResult:
    """Test one trait model against another by simulation, with the test's power.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    null
        The simpler model, which stands unless the data reject it. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    alternative
        The model to test against it. The null need not be a special case of it. Takes a model's
        name, `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at,
        name, root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    effect
        The smallest effect that you would care about. If the test finds nothing, its power to
        find this effect decides between "not supported" and "this tree cannot tell". Give one
        parameter's value, such as `half_life`, `lambda`, `error_variance`, `drift` or one
        regime's rate. Or give a size. `gap` is the distance between the lowest and the highest
        optimum, in the trait's units. `gap_sd` is that distance in stationary standard
        deviations. One of these is √(σ² / 2α), the spread of species around an optimum in the
        long run. `sigma2_ratio`, `alpha_ratio` and `q_ratio` are the highest rate, pull or rate
        of change over the lowest. `correlation[mass]` is the trait's correlation with the
        predictor mass. By default a half-life of half the tree's height, λ = 0.5, a `gap_sd` of
        2, a ratio of 3, or a correlation of 0.3.
    calibrate
        If the null model has a parameter such as alpha or λ, whose estimate is uncertain,
        repeat the test at its other plausible values and report the largest p-value.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    CompareResult
    """

def fit(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    models: Sequence[
        Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
        | str
        | ModelSpec
        | Mapping[str, Any]
        | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"]
    ]
    | ndarray,
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    maps: int = 0,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> FitResult:
    """Fit models to a trait. With no replicates there are no intervals and no test of adequacy.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    models
        The models to fit. Takes a model's name, `ContinuousSpec(...)` or a dict of its keys:
        model, bounds, fixed, simulate_at, name, root, painting, varies, predictors,
        measurement_error. Takes a model's name, `CharacterSpec(...)` or a dict of its keys:
        model, bounds, fixed, simulate_at, name, states, rates, matrix, root, rate_classes,
        signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    maps
        For a discrete character: how many stochastic maps to draw under each model, as SIMMAP
        trees. A map is one possible history of the character. Ancestral states and the expected
        numbers of changes are calculated exactly, so they need no maps.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    FitResult
    """

def model_set(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    models: Sequence[
        Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
        | str
        | ModelSpec
        | Mapping[str, Any]
        | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"]
    ]
    | ndarray,
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    effect: Mapping[str, float] = {},
    calibrate: bool = True,
    strategy: Literal["ladder", "all_pairs", "top_aic"] = "all_pairs",
    top: int = 1,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> ModelSetResult:
    """Choose among several trait models, and see how often AIC, AICc and BIC would be right.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    models
        The candidates, in any order. Takes a model's name, `ContinuousSpec(...)` or a dict of
        its keys: model, bounds, fixed, simulate_at, name, root, painting, varies, predictors,
        measurement_error. Takes a model's name, `CharacterSpec(...)` or a dict of its keys:
        model, bounds, fixed, simulate_at, name, states, rates, matrix, root, rate_classes,
        signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    effect
        The smallest effect that you would care about. If the test finds nothing, its power to
        find this effect decides between "not supported" and "this tree cannot tell". Give one
        parameter's value, such as `half_life`, `lambda`, `error_variance`, `drift` or one
        regime's rate. Or give a size. `gap` is the distance between the lowest and the highest
        optimum, in the trait's units. `gap_sd` is that distance in stationary standard
        deviations. One of these is √(σ² / 2α), the spread of species around an optimum in the
        long run. `sigma2_ratio`, `alpha_ratio` and `q_ratio` are the highest rate, pull or rate
        of change over the lowest. `correlation[mass]` is the trait's correlation with the
        predictor mass. By default a half-life of half the tree's height, λ = 0.5, a `gap_sd` of
        2, a ratio of 3, or a correlation of 0.3.
    calibrate
        If the null model has a parameter such as alpha or λ, whose estimate is uncertain,
        repeat the test at its other plausible values and report the largest p-value.
    strategy
        Which models to test against each other. `all_pairs` tests every pair. `ladder` starts
        at the simplest model, and moves to a more complex one for as long as one is supported.
        `top_aic` tests every model against the one with the lowest AIC.
    top
        For `top_aic`: how many of the best models each other one is tested against.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    ModelSetResult
    """

def across_traits(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    null: Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    alternative: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    effect: Mapping[str, float] = {},
    calibrate: bool = True,
    columns: Sequence[str] | ndarray | None = None,
    se_columns: Mapping[str, str] = {},
    adjustment: Literal["holm", "fdr"] = "holm",
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> AcrossTraitsResult:
    """Run a comparison on several columns of the trait table.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    null
        The simpler model, which stands unless the data reject it. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    alternative
        The model to test against it. The null need not be a special case of it. Takes a model's
        name, `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at,
        name, root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    effect
        The smallest effect that you would care about. If the test finds nothing, its power to
        find this effect decides between "not supported" and "this tree cannot tell". Give one
        parameter's value, such as `half_life`, `lambda`, `error_variance`, `drift` or one
        regime's rate. Or give a size. `gap` is the distance between the lowest and the highest
        optimum, in the trait's units. `gap_sd` is that distance in stationary standard
        deviations. One of these is √(σ² / 2α), the spread of species around an optimum in the
        long run. `sigma2_ratio`, `alpha_ratio` and `q_ratio` are the highest rate, pull or rate
        of change over the lowest. `correlation[mass]` is the trait's correlation with the
        predictor mass. By default a half-life of half the tree's height, λ = 0.5, a `gap_sd` of
        2, a ratio of 3, or a correlation of 0.3.
    calibrate
        If the null model has a parameter such as alpha or λ, whose estimate is uncertain,
        repeat the test at its other plausible values and report the largest p-value.
    columns
        The traits. By default every measurement or, for models of a character, every character.
    se_columns
        For each trait that has one, its column of standard errors.
    adjustment
        How to allow for testing many traits. `holm` limits the chance of even one false
        positive. `fdr` is less strict: it limits the share of the supported traits that are
        false positives.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    AcrossTraitsResult
    """

def across_trees(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    null: Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    alternative: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    effect: Mapping[str, float] = {},
    calibrate: bool = True,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> AcrossTreesResult:
    """Run a comparison on every tree of a file, to see whether its verdict depends on the tree.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    null
        The simpler model, which stands unless the data reject it. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    alternative
        The model to test against it. The null need not be a special case of it. Takes a model's
        name, `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at,
        name, root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    effect
        The smallest effect that you would care about. If the test finds nothing, its power to
        find this effect decides between "not supported" and "this tree cannot tell". Give one
        parameter's value, such as `half_life`, `lambda`, `error_variance`, `drift` or one
        regime's rate. Or give a size. `gap` is the distance between the lowest and the highest
        optimum, in the trait's units. `gap_sd` is that distance in stationary standard
        deviations. One of these is √(σ² / 2α), the spread of species around an optimum in the
        long run. `sigma2_ratio`, `alpha_ratio` and `q_ratio` are the highest rate, pull or rate
        of change over the lowest. `correlation[mass]` is the trait's correlation with the
        predictor mass. By default a half-life of half the tree's height, λ = 0.5, a `gap_sd` of
        2, a ratio of 3, or a correlation of 0.3.
    calibrate
        If the null model has a parameter such as alpha or λ, whose estimate is uncertain,
        repeat the test at its other plausible values and report the largest p-value.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    AcrossTreesResult
    """

def find_regimes(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    varies: Literal["theta", "sigma2"] = "theta",
    measurement_error: bool = False,
    most_shifts: int = 20,
    smallest_regime: int = 1,
    effect: _ShiftEffect | Mapping[str, Any] | None = None,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> FindRegimesResult:
    """Search the tree for clades where a trait's optimum or rate shifts, and test them.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    varies
        The optimum of an OU process (`theta`), or the rate of Brownian motion (`sigma2`).
    measurement_error
        Allow for measurement error, by estimating one error variance that all species share.
    most_shifts
        The most shifts to look for. The search also stops at one shift for every four species.
    smallest_regime
        The fewest species that must lie inside a shifted clade, and also in the regime around
        it.
    effect
        The smallest shift that you would care about. If the search finds nothing, its power to
        find this shift decides between "not supported" and "this tree cannot tell". Takes
        `ShiftEffect(...)` or a dict of its keys: gap_sd, gap, half_life, sigma2_ratio.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    FindRegimesResult
    """

def regression(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    formula: str | None = None,
    predictors: Sequence[str] | ndarray = [],
    model: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"]
    | None = None,
    effect: Mapping[str, float] = {},
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> RegressionResult:
    """Test whether a trait is related to other traits, or differs between groups.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a term as supported only if it does not rest on a single event. The test is
        repeated with a jump in the trait allowed on the most influential branch. False gives
        the plain test.
    formula
        The trait and its predictors as in R, such as "log(brain) ~ log(mass) * diet". It stands
        for `trait`, `transform` and `predictors`. Put awkward names in backticks.
    predictors
        Terms on which the trait may depend: a column, log(NAME), log10(NAME), or an
        interaction, written A:B. A column of text is a factor, whose values are groups.
    model
        The model of the residuals, which are what the predictors leave unexplained. By default
        Pagel's λ. Takes a model's name, `ContinuousSpec(...)` or a dict of its keys: model,
        bounds, fixed, simulate_at, name, root, painting, varies, predictors, measurement_error.
        Takes a model's name, `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed,
        simulate_at, name, states, rates, matrix, root, rate_classes, signal, origins.
    effect
        The smallest effect that you would care about. If a term is not supported, the power to
        find this effect decides whether the verdict is "not supported" or "this tree cannot
        tell". Give `correlation` for every term, `correlation[TERM]` for one, or a coefficient
        such as `beta[mass]`. By default a correlation of 0.3, once the other terms are allowed
        for.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    RegressionResult
    """

def correlated_evolution(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any],
    *,
    characters: Sequence[str] | ndarray,
    replicates: int = 2000,
    seed: int | None = None,
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    effect: _Coupling | Mapping[str, Any] | None = None,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> CorrelatedEvolutionResult:
    """Test whether two characters with two states each evolve together (Pagel's test).

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    characters
        Two columns, each with two states. A species may lack either.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it holds without the most influential clade, and
        when rates vary between clades. False gives the plain test.
    effect
        The dependence whose power backs a negative verdict. Takes `Coupling(...)` or a dict of
        its keys: q_ratio.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    CorrelatedEvolutionResult
    """

def power_curve(
    tree: str | PathLike[str] | Iterable[Any] | Tree | None = None,
    traits: str | PathLike[str] | Iterable[Any] | None = None,
    *,
    null: Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    alternative: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    simulated_trees: _SimulatedTrees | Mapping[str, Any] | None = None,
    simulated_columns: Mapping[
        str,
        Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
        | str
        | ModelSpec
        | Mapping[str, Any]
        | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    ] = {},
    error_share: float | None = None,
    distortions: Sequence[float] | ndarray = [1.0],
    parameter: str | None = None,
    values: Sequence[float] | ndarray | None = None,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> PowerCurveResult:
    """How power grows with an effect, on your tree or on simulated ones.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    null
        The simpler model, which stands unless the data reject it. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    alternative
        The model to test against it. The null need not be a special case of it. Takes a model's
        name, `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at,
        name, root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    simulated_trees
        Also work on simulated trees of these sizes. Takes `SimulatedTrees(...)` or a dict of
        its keys: relative_extinction, height, tips.
    simulated_columns
        Predictors and paintings to simulate anew on each tree, by the name that the models use.
        A continuous model, such as BM, gives a column of numbers. A model of a discrete
        character, such as ER, gives a column of groups. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    error_share
        The share of the variance among species that is measurement error. It is added to the
        data for the realistic answer, which counts only the results that survive the
        challenges. By default it is estimated from the trait. With no trait it is 0.05.
    distortions
        To see how the shape of a tree affects power, also reshape it by these values of Pagel's
        λ. Lower values push its nodes towards the root, so that it is more like a star. 1
        changes nothing.
    parameter
        What to vary: a parameter of the alternative, such as `alpha`, or the size of an effect.
        One such size is `gap_sd`, the distance from the lowest optimum to the highest in
        stationary standard deviations, √(σ² / 2α). Another is `correlation[mass]`, the trait's
        correlation with the predictor mass. By default it is what the alternative adds to the
        null.
    values
        The parameter's true values, in your units. By default 13 values, from no effect up.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    PowerCurveResult
    """

def detectable_effect(
    tree: str | PathLike[str] | Iterable[Any] | Tree | None = None,
    traits: str | PathLike[str] | Iterable[Any] | None = None,
    *,
    null: Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    alternative: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    simulated_trees: _SimulatedTrees | Mapping[str, Any] | None = None,
    simulated_columns: Mapping[
        str,
        Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
        | str
        | ModelSpec
        | Mapping[str, Any]
        | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    ] = {},
    error_share: float | None = None,
    distortions: Sequence[float] | ndarray = [1.0],
    parameter: str | None = None,
    search: Sequence[float] | ndarray | None = None,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> DetectableEffectResult:
    """How weak an effect could this tree detect?

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    null
        The simpler model, which stands unless the data reject it. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    alternative
        The model to test against it. The null need not be a special case of it. Takes a model's
        name, `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at,
        name, root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    simulated_trees
        Also work on simulated trees of these sizes. Takes `SimulatedTrees(...)` or a dict of
        its keys: relative_extinction, height, tips.
    simulated_columns
        Predictors and paintings to simulate anew on each tree, by the name that the models use.
        A continuous model, such as BM, gives a column of numbers. A model of a discrete
        character, such as ER, gives a column of groups. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    error_share
        The share of the variance among species that is measurement error. It is added to the
        data for the realistic answer, which counts only the results that survive the
        challenges. By default it is estimated from the trait. With no trait it is 0.05.
    distortions
        To see how the shape of a tree affects power, also reshape it by these values of Pagel's
        λ. Lower values push its nodes towards the root, so that it is more like a star. 1
        changes nothing.
    parameter
        What measures the effect: a parameter of the alternative, such as `alpha`, or a size.
        One size is `gap_sd`, the distance from the lowest optimum to the highest in stationary
        standard deviations, √(σ² / 2α). Another is `correlation[mass]`, the trait's correlation
        with the predictor mass. By default it is what the alternative adds to the null.
    search
        Two values of `parameter` to search between: the one that means no effect, and then the
        strongest effect to try. By default the parameter's whole range.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    DetectableEffectResult
    """

def recovery(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any] | None = None,
    *,
    model: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    coverage_replicates: int | None = None,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> RecoveryResult:
    """Simulate under a model and refit it, to see the bias and spread of its estimates.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    model
        The true model. Give its values under `simulate_at`, or a trait to fit. Takes a model's
        name, `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at,
        name, root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    coverage_replicates
        How many of the simulated data sets also get 95% intervals, to count how often these
        hold the true value. By default up to 2,000, or 200 for a model whose intervals are slow
        to find.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    RecoveryResult
    """

def species_needed(
    tree: str | PathLike[str] | Iterable[Any] | Tree | None = None,
    traits: str | PathLike[str] | Iterable[Any] | None = None,
    *,
    null: Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    alternative: Literal[
        "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
    ]
    | str
    | ModelSpec
    | Mapping[str, Any]
    | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    replicates: int = 2000,
    seed: int | None = None,
    trait: str | None = None,
    transform: Literal["log", "log10"] | None = None,
    se: str | None = None,
    interval: Literal["calibrated", "percentile"] = "calibrated",
    level: float = 0.05,
    target_power: float = 0.8,
    challenges: bool = True,
    simulated_trees: _TreeProcess | Mapping[str, Any] | None = None,
    simulated_columns: Mapping[
        str,
        Literal["BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"]
        | str
        | ModelSpec
        | Mapping[str, Any]
        | Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"],
    ] = {},
    error_share: float | None = None,
    most_tips: int = 5000,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> SpeciesNeededResult:
    """How many species would it take? Set the effect under the alternative's `simulate_at`.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    null
        The simpler model, which stands unless the data reject it. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    alternative
        The model to test against it. The null need not be a special case of it. Takes a model's
        name, `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at,
        name, root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    replicates
        How many data sets to simulate. Four times as many halve the Monte Carlo error.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    trait
        The column to analyse. It may be left out if the table has only one that suits the
        models. Recovery and planning need no trait. There, give "" to leave the table's trait
        unused.
    transform
        Analyse the trait's logarithm, as is usual for sizes.
    se
        A column of standard errors (not variances), on the scale of the untransformed trait.
    interval
        How to find each parameter's 95% interval. Calibrated intervals are adjusted by
        simulation to hold the true value 95% of the time. Percentile intervals span the central
        95% of the estimates from simulated data, as in Boettiger et al. (2012), and can miss it
        more often.
    level
        The test's false-positive rate.
    target_power
        The power that counts as enough.
    challenges
        Count a result as supported only if it still holds once ordinary nuisances are allowed
        for, such as measurement error or an outlier. False gives the plain test of Boettiger et
        al. (2012).
    simulated_trees
        Use simulated trees, which can be larger than yours. By default, subsamples of your
        tree. Takes `TreeProcess(...)` or a dict of its keys: relative_extinction, height.
    simulated_columns
        Predictors and paintings to simulate anew on each tree, by the name that the models use.
        A continuous model, such as BM, gives a column of numbers. A model of a discrete
        character, such as ER, gives a column of groups. Takes a model's name,
        `ContinuousSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        root, painting, varies, predictors, measurement_error. Takes a model's name,
        `CharacterSpec(...)` or a dict of its keys: model, bounds, fixed, simulate_at, name,
        states, rates, matrix, root, rate_classes, signal, origins.
    error_share
        The share of the variance among species that is measurement error. It is added to the
        data for the realistic answer, which counts only the results that survive the
        challenges. By default it is estimated from the trait. With no trait it is 0.05.
    most_tips
        The largest tree to try.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    SpeciesNeededResult
    """

def shift_test(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any] | None = None,
    *,
    methods: Sequence[Literal["bisse", "medusa", "bamm", "hisse", "fisse", "time"]] | ndarray,
    replicates: int | None = None,
    seed: int | None = None,
    level: float = 0.05,
    target_power: float = 0.8,
    sampling: float = 1.0,
    sampling_scheme: Literal["random", "diversified"] | None = None,
    bisse: _BisseOptions | Mapping[str, Any] | None = None,
    medusa: _MedusaOptions | Mapping[str, Any] | None = None,
    bamm: _BammOptions | Mapping[str, Any] | None = None,
    hisse: _HisseOptions | Mapping[str, Any] | None = None,
    fisse: _FisseOptions | Mapping[str, Any] | None = None,
    time: _TimeOptions | Mapping[str, Any] | None = None,
    clade_sampling: Sequence[_CladeSampling | Mapping[str, Any]] | ndarray = [],
    sampling_table: _SamplingTable | Mapping[str, Any] | None = None,
    challenges: bool = True,
    trait: str | None = None,
    richness: _Richness | Mapping[str, Any] | None = None,
    asymmetry: float = 2.0,
    subtree_age: float | None = None,
    clade: Sequence[str] | ndarray | None = None,
    power_curve: Sequence[float] | ndarray = [],
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> ShiftTestResult:
    """Test a tree for shifts in the speciation rate, and find what the test could have detected.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    methods
        The methods of finding a shift. MEDUSA and BAMM look for clades with a rate of their
        own. BiSSE, HiSSE and FiSSE ask whether the rate follows a trait. `time` asks whether it
        changed through time.
    replicates
        Simulated trees for each null and each shift; by default each method's own number. 0
        skips calibration and power.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    level
        The significance level of the calibrated tests.
    target_power
        The power that counts as enough.
    sampling
        The share of living species that are in the tree.
    sampling_scheme
        How those species were chosen: at random (`random`), or one for each of the oldest
        lineages (`diversified`). Left out, it is taken as random, and a shift in your own tree
        must then survive the challenge of uneven sampling.
    bisse
        Settings of the BiSSE fits. Takes `BisseOptions(...)` or a dict of its keys: replicates,
        approach, root, root_probabilities, condition_on_survival, sampling.
    medusa
        Settings of the MEDUSA search. Takes `MedusaOptions(...)` or a dict of its keys:
        replicates, regimes, threshold.
    bamm
        BAMM's priors, in the tree's units, and the length of its chains. Takes
        `BammOptions(...)` or a dict of its keys: replicates, expected_shifts, speciation_prior,
        extinction_prior, trend_prior, time_variable, min_clade_size, core_threshold, chains,
        ess, max_generations, generations, other_expected_shifts, clades.
    hisse
        Settings of the hidden-state fits. Takes `HisseOptions(...)` or a dict of its keys:
        replicates, root, root_probabilities, condition_on_survival.
    fisse
        Settings of FiSSE. Takes `FisseOptions(...)` or a dict of its keys: replicates.
    time
        Settings of the test for a change through time. Takes `TimeOptions(...)` or a dict of
        its keys: replicates.
    clade_sampling
        Clades that are sampled more or less fully than the rest of the tree, whose fraction is
        then `sampling`. A clade within another keeps its own fraction. Takes
        `CladeSampling(...)` or a dict of its keys: clade, fraction.
    sampling_table
        In place of `clade_sampling`: the known species of each group, or a BAMM sampling file.
        Takes `SamplingTable(...)` or a dict of its keys: file, species, group.
    challenges
        Where only an overall fraction is given, count a shift as supported only if uneven
        sampling cannot explain it. False gives the plain test.
    trait
        The column of a two-state trait. BiSSE, HiSSE and FiSSE need one.
    richness
        For MEDUSA, where tips stand for whole clades. Takes `Richness(...)` or a dict of its
        keys: column, file.
    asymmetry
        Power is found for a shift that multiplies the speciation rate by this. For `time` it is
        found for a fall by this factor from the root to the present.
    subtree_age
        The age of the clade that shifts, as a fraction of the tree's. By default 0.4, and for
        the tests of a trait the rate follows one that changes as the real one does.
    clade
        Find the power for a clade of the tree, both at its age and at its size: a node's label,
        or tips that span it.
    power_curve
        More asymmetries at which to find the power.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    ShiftTestResult
    """

def shift_power(
    *,
    methods: Sequence[Literal["bisse", "medusa", "bamm", "hisse", "fisse", "time"]] | ndarray,
    replicates: int = 100,
    seed: int | None = None,
    level: float = 0.05,
    target_power: float = 0.8,
    sampling: float = 1.0,
    sampling_scheme: Literal["random", "diversified"] | None = None,
    bisse: _BisseOptions | Mapping[str, Any] | None = None,
    medusa: _MedusaOptions | Mapping[str, Any] | None = None,
    bamm: _BammOptions | Mapping[str, Any] | None = None,
    hisse: _HisseOptions | Mapping[str, Any] | None = None,
    fisse: _FisseOptions | Mapping[str, Any] | None = None,
    time: _TimeOptions | Mapping[str, Any] | None = None,
    preset: Literal["set1", "set2"] | None = None,
    tips: Sequence[int] | ndarray = [],
    asymmetry: Sequence[float] | ndarray = [],
    subtree_age: Sequence[float] | ndarray = [],
    tip_ratio: Sequence[str] | ndarray = [],
    subtree_age_range: Sequence[float] | ndarray | None = None,
    speciation: float = 0.2,
    extinction: float = 0.05,
    tips_tolerance: int = 10,
    neutral_changes: float | None = None,
    calibrated: bool = False,
    null_replicates: int = 199,
    export_trees: int = 0,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> ShiftPowerResult:
    """Plan a study: how often does each method find a known shift in simulated trees?

    Parameters
    ----------
    methods
        The methods of finding a shift. MEDUSA and BAMM look for clades with a rate of their
        own. BiSSE, HiSSE and FiSSE ask whether the rate follows a trait. `time` asks whether it
        changed through time.
    replicates
        Trees in each cell.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    level
        The significance level of the calibrated tests.
    target_power
        The power that counts as enough.
    sampling
        The share of living species that are in the tree.
    sampling_scheme
        How those species were chosen: at random (`random`), or one for each of the oldest
        lineages (`diversified`). Left out, it is taken as random, and a shift in your own tree
        must then survive the challenge of uneven sampling.
    bisse
        Settings of the BiSSE fits. Takes `BisseOptions(...)` or a dict of its keys: replicates,
        approach, root, root_probabilities, condition_on_survival, sampling.
    medusa
        Settings of the MEDUSA search. Takes `MedusaOptions(...)` or a dict of its keys:
        replicates, regimes, threshold.
    bamm
        BAMM's priors, in the tree's units, and the length of its chains. Takes
        `BammOptions(...)` or a dict of its keys: replicates, expected_shifts, speciation_prior,
        extinction_prior, trend_prior, time_variable, min_clade_size, core_threshold, chains,
        ess, max_generations, generations, other_expected_shifts, clades.
    hisse
        Settings of the hidden-state fits. Takes `HisseOptions(...)` or a dict of its keys:
        replicates, root, root_probabilities, condition_on_survival.
    fisse
        Settings of FiSSE. Takes `FisseOptions(...)` or a dict of its keys: replicates.
    time
        Settings of the test for a change through time. Takes `TimeOptions(...)` or a dict of
        its keys: replicates.
    preset
        A design of Kodandaramaiah & Murali (2018), which fills in the keys that are left out.
    tips
        The sizes of the trees.
    asymmetry
        The subtree's speciation rate over the base tree's. 1 is no shift; less is a slowdown.
    subtree_age
        The subtree's age, as a fraction of the tree's.
    tip_ratio
        In place of `subtree_age`: base tips to subtree tips, such as 1:9.
    subtree_age_range
        With `tip_ratio`, the lowest and the highest subtree age in cells that have a shift.
    speciation
        The base tree's speciation rate.
    extinction
        The extinction rate of the whole tree.
    tips_tolerance
        How far a tree's size may be from its cell's.
    neutral_changes
        By default the trait marks the subtree. This gives each tree a trait without any effect
        instead, which changes about so many times. Every detection is then false.
    calibrated
        Also find the power of tests whose thresholds come from trees without a shift.
    null_replicates
        Trees without a shift, for each calibrated threshold.
    export_trees
        How many trees of each cell to offer for download, with their states.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    ShiftPowerResult
    """

def simulate_trees(
    *,
    process: Literal["birth_death", "composite", "bisse"],
    replicates: int = 10,
    seed: int | None = None,
    tips: int | None = None,
    age: float | None = None,
    tips_tolerance: int = 10,
    speciation: float = 0.2,
    extinction: float = 0.05,
    sampling: float = 1.0,
    sampling_scheme: Literal["random", "diversified"] = "random",
    asymmetry: float | None = None,
    subtree_age: float | None = None,
    extinction_1: float | None = None,
    transitions: Sequence[float] | ndarray | None = None,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: str | Path | None = None,
) -> SimulateTreesResult:
    """Simulate dated trees of living species, with or without a shift in the speciation rate.

    Parameters
    ----------
    process
        Constant rates; one clade with another speciation rate; or rates that follow a trait.
    replicates
        How many trees.
    seed
        The same seed gives the same numbers. Left out, one is drawn and recorded.
    tips
        The size of each tree.
    age
        The age of the root. Give this, `tips` or both; a composite tree takes only `tips`.
    tips_tolerance
        How far the size of a composite or a BiSSE tree may be from `tips`.
    speciation
        The speciation rate of the base tree, or of state 0.
    extinction
        The extinction rate.
    sampling
        The share of living species that are in the tree.
    sampling_scheme
        How those species are chosen: at `random`, or `diversified`, which is one for each of
        the oldest lineages.
    asymmetry
        The speciation rate of the subtree, or of state 1, over `speciation`.
    subtree_age
        The age of a composite tree's subtree, as a fraction of the tree's.
    extinction_1
        Under BiSSE, the extinction rate of state 1 if it differs.
    transitions
        Under BiSSE, the rates of change from 0 to 1 and from 1 to 0. The root has state 0.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.
    jobs
        How many threads to use, by default one for each core. It never changes the numbers.
    progress
        A function that is called with a `Progress` as work finishes.
    resume
        A folder that keeps finished work. The same call then continues from it.

    Returns
    -------
    SimulateTreesResult
    """

def inspect(
    tree: str | PathLike[str] | Iterable[Any] | Tree,
    traits: str | PathLike[str] | Iterable[Any] | None = None,
    *,
    sheet: str | None = None,
    name_column: str | None = None,
    header_row: int | None = None,
    separator: Literal["tab", ";", ",", "|", "space"] | None = None,
    decimal: Literal[".", ","] | None = None,
    missing_values: Sequence[str] | ndarray | None = None,
    encoding: str | None = None,
    select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
    column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
    | None = None,
    tree_number: int | None = None,
    burn_in: float | None = None,
    thin: int | None = None,
    outgroup: Sequence[str] | ndarray | None = None,
    rooted: bool = False,
    negative_lengths: Literal["collapse"] | None = None,
    drop_tips: Sequence[str] | ndarray | None = None,
    repeated_rows: Literal["mean", "mean_se", "median"] | None = None,
    synonyms: _Synonyms | Mapping[str, Any] | None = None,
    table_options: Sequence[_OtherTable | Mapping[str, Any]] | ndarray | None = None,
) -> Account:
    """What is read from a tree and a trait table, changed and matched.

    Parameters
    ----------
    tree
        A path, Newick or NEXUS text, a DendroPy tree, or a list of trees.
    traits
        The trait table: a path, its text, a data frame or series, or a dict.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    tree_number
        Use only this tree of the file, counted from 1.
    burn_in
        Trees to skip at the start of the file: a fraction below 1, or a count. By default a
        quarter of a sampler's raw output, and none of any other file. 0 keeps all.
    thin
        Keep one tree in this many, after the burn-in.
    outgroup
        Tips that lie outside the group of interest. The root is put midway along their branch.
    rooted
        Confirm that the root is right as written, although the tree looks unrooted.
    negative_lengths
        Repair negative branches: move each such node to its parent, and keep the other dates.
    drop_tips
        Tips to leave out of the analysis.
    repeated_rows
        How to join a species' rows: their mean, their mean with its standard error, or median.
    synonyms
        Other names under which a table lists the tips. Takes `Synonyms(...)` or a dict of its
        keys: file, names, binomials.
    table_options
        How to read tables other than the trait table, such as a painting's. Takes
        `OtherTable(...)` or a dict of its keys: sheet, name_column, header_row, separator,
        decimal, missing_values, encoding, select_rows, column_roles, file.

    Returns
    -------
    Account
    """

class Synonyms(_Synonyms):
    """Parameters
    ----------
    file
        A table in which each row lists names of one species, in any order.
    names
        The tip for each of these names in the table.
    binomials
        Match names by the genus and species inside, as in Hominidae_Homo_sapiens_ott770315.
    """
    def __init__(
        self,
        *,
        file: str | PathLike[str] | Iterable[Any] | None = None,
        names: Mapping[str, str] = {},
        binomials: bool = False,
    ) -> None: ...

class OtherTable(_OtherTable):
    """Parameters
    ----------
    file
        The table that these options are for.
    sheet
        The workbook's sheet. By default, the one that matches the most tips.
    name_column
        The column of species names. By default, the one that matches the most tips and rows.
    header_row
        The row that names the columns, counted from 1; 0 if there is none.
    separator
        What stands between the cells of a text file.
    decimal
        The decimal mark, where numbers such as 1,234 leave it open.
    missing_values
        What marks a missing value besides an empty cell, in place of the usual NA, ? and so on.
    encoding
        The text encoding, such as cp1252 or mac_roman, if accented names come out wrong.
    select_rows
        Keep only the rows with this value, or one of these values, in each of these columns.
    column_roles
        What a column holds, if the guess is wrong: measurement, character, id or
        standard_error.
    """
    def __init__(
        self,
        *,
        file: str | PathLike[str] | Iterable[Any],
        sheet: str | None = None,
        name_column: str | None = None,
        header_row: int | None = None,
        separator: Literal["tab", ";", ",", "|", "space"] | None = None,
        decimal: Literal[".", ","] | None = None,
        missing_values: Sequence[str] | ndarray | None = None,
        encoding: str | None = None,
        select_rows: Mapping[str, str | Sequence[str] | ndarray] | None = None,
        column_roles: Mapping[str, Literal["measurement", "character", "id", "standard_error"]]
        | None = None,
    ) -> None: ...

class ContinuousSpec(_ContinuousSpec):
    """A model of a continuous trait. Values are in the units of the tree and the analysed trait.

    Parameters
    ----------
    model
    bounds
        The lowest and the highest value to search, by parameter.
    fixed
        Parameters to hold at a value, in fitting too.
    simulate_at
        Values used only to simulate, in recovery and planning. Besides parameters it takes the
        size of an effect: `gap_sd`, `gap`, `sigma2_ratio`, `alpha_ratio`, `q_ratio` or
        correlation[mass].
    name
        What to call the model in reports.
    root
        OU only. Fixed at the root's optimum (the default, as in geiger), or stationary (ouch).
    painting
        Regimes. By default each has its own optimum under OU, and its own rate under BM. Takes
        `PaintingSpec(...)` or a dict of its keys: column, file, maps, map_model, clades,
        background, painted_on, found_in, simmap.
    varies
        Under OU, what each regime has of its own. By default only `theta`. Add `sigma2` for
        OUwie's OUMV, `alpha` for OUMA, or both for OUMVA.
    predictors
        Terms on which the trait's mean depends: a column, `log(NAME)`, `log10(NAME)` or `A:B`.
    measurement_error
        Estimate an error variance that all species share.
    """
    def __init__(
        self,
        *,
        model: Literal[
            "BM", "OU", "lambda", "kappa", "delta", "EB", "white", "rate_trend", "mean_trend"
        ]
        | str,
        bounds: Mapping[str, Sequence[float] | ndarray] = {},
        fixed: Mapping[str, float] = {},
        simulate_at: Mapping[str, float] = {},
        name: str | None = None,
        root: Literal["fixed", "stationary"] | None = None,
        painting: _PaintingSpec | Mapping[str, Any] | None = None,
        varies: Sequence[Literal["theta", "sigma2", "alpha"]] | ndarray | None = None,
        predictors: Sequence[str] | ndarray = [],
        measurement_error: bool = False,
    ) -> None: ...

class PaintingSpec(_PaintingSpec):
    """Give one of `column`, `clades` and `simmap`.

    Parameters
    ----------
    column
        A column of regimes: for every labelled node, or for tips, to be completed by parsimony.
    file
        The table that holds the column, if it is not the trait table.
    maps
        In place of parsimony, draw this many stochastic maps of the column, and test on each.
        Only `compare` and `across_trees` take them.
    map_model
        The model of the column from which the maps are drawn, by default ER.
    clades
        Later clades paint over earlier ones. Takes `PaintedClade(...)` or a dict of its keys:
        regime, tips, stem, descendants.
    background
        The regime outside the clades.
    painted_on
        The tree on which the clades were chosen, as Newick text. The tree viewer writes it.
        Each clade must then hold the same tips in the tree that is analysed, apart from tips
        that only one of the two trees has.
    found_in
        The trait in which `find_regimes` found the clades. A test on that trait is circular.
    simmap
        Take the regimes that a SIMMAP tree carries.
    """
    def __init__(
        self,
        *,
        column: str | None = None,
        file: str | PathLike[str] | Iterable[Any] | None = None,
        maps: int | None = None,
        map_model: Literal["ER", "SYM", "ARD"] | None = None,
        clades: Sequence[_PaintedClade | Mapping[str, Any]] | ndarray | None = None,
        background: str = "background",
        painted_on: str | None = None,
        found_in: str | None = None,
        simmap: bool = False,
    ) -> None: ...

class PaintedClade(_PaintedClade):
    """Parameters
    ----------
    regime
    tips
        The clade is the smallest that holds all these tips or labelled nodes.
    stem
        Paint the branch above the clade too. Otherwise the regime starts at the crown.
    descendants
        Paint the branches within the clade.
    """
    def __init__(
        self,
        *,
        regime: str,
        tips: Sequence[str] | ndarray,
        stem: bool = True,
        descendants: bool = True,
    ) -> None: ...

class CharacterSpec(_CharacterSpec):
    """An Mk model of a character, which jumps between a few states at constant rates.

    Parameters
    ----------
    model
    bounds
        The lowest and the highest value to search, by parameter.
    fixed
        Parameters to hold at a value, in fitting too.
    simulate_at
        Values used only to simulate, in recovery and planning. Besides parameters it takes the
        size of an effect: `gap_sd`, `gap`, `sigma2_ratio`, `alpha_ratio`, `q_ratio` or
        correlation[mass].
    name
        What to call the model in reports.
    states
        Their names in order, or with no data their number. By default those of your column,
        sorted, or else a and b.
    rates
        For ordered and irreversible: whether the possible changes share one rate (the default),
        one for each pair of states, or none.
    matrix
        For custom: a number for each change, from a row's state to a column's. 0 forbids the
        change, and changes with the same number share a rate. The diagonal is ignored.
    root
        The root's state: each equally likely (flat, the default), at the model's equilibrium,
        or weighted by how well each explains the data.
    rate_classes
        Hidden classes of lineages, each with rates of its own, as in corHMM. 1 means none.
    signal
        Also estimate Pagel's λ, named `lambda`, which measures the phylogenetic signal.
    origins
        For a simulated column: how many times each state after the first arose, independently.
        This replaces the rate.
    """
    def __init__(
        self,
        *,
        model: Literal["ER", "SYM", "ARD", "ordered", "irreversible", "custom"] | str,
        bounds: Mapping[str, Sequence[float] | ndarray] = {},
        fixed: Mapping[str, float] = {},
        simulate_at: Mapping[str, float] = {},
        name: str | None = None,
        states: Sequence[str] | ndarray | None = None,
        rates: Literal["equal", "symmetric", "different"] | None = None,
        matrix: Sequence[Sequence[int] | ndarray] | ndarray | None = None,
        root: Literal["flat", "equilibrium", "weighted"] | None = None,
        rate_classes: int = 1,
        signal: bool = False,
        origins: int | None = None,
    ) -> None: ...

class ShiftEffect(_ShiftEffect):
    """A shift in one clade.

    Parameters
    ----------
    gap_sd
        How far the optimum moves, in stationary standard deviations. One of these is √(σ² /
        2α), the spread of species around an optimum in the long run. By default 4.
    gap
        How far the optimum moves, in the units of the analysed trait. Give this or `gap_sd`.
    half_life
        The time that the trait takes to move halfway to a new optimum, in the tree's units. By
        default the fitted half-life, or half the tree's height if that is shorter.
    sigma2_ratio
        The clade's rate over the rate around it, in a search for rates. By default 4.
    """
    def __init__(
        self,
        *,
        gap_sd: float | None = None,
        gap: float | None = None,
        half_life: float | None = None,
        sigma2_ratio: float | None = None,
    ) -> None: ...

class Coupling(_Coupling):
    """How strongly each character's rates depend on the other's state.

    Parameters
    ----------
    q_ratio
        Every rate of change is this many times as high in one state of the other character.
    """
    def __init__(self, *, q_ratio: float = 3) -> None: ...

class SimulatedTrees(_SimulatedTrees):
    """Parameters
    ----------
    tips
        The numbers of species. One tree is drawn of each size.
    relative_extinction
        The rate of extinction divided by that of speciation. 0 gives pure-birth (Yule) trees.
    height
        The time from the root to the tips. By default that of your tree, or 1 if there is none.
    """
    def __init__(
        self,
        *,
        tips: Sequence[int] | ndarray,
        relative_extinction: float = 0.0,
        height: float | None = None,
    ) -> None: ...

class TreeProcess(_TreeProcess):
    """Birth-death trees, scaled to one height, so that only the ratio of the two rates matters.

    Parameters
    ----------
    relative_extinction
        The rate of extinction divided by that of speciation. 0 gives pure-birth (Yule) trees.
    height
        The time from the root to the tips. By default that of your tree, or 1 if there is none.
    """
    def __init__(
        self, *, relative_extinction: float = 0.0, height: float | None = None
    ) -> None: ...

class BisseOptions(_BisseOptions):
    """Settings of the BiSSE fits.

    Parameters
    ----------
    replicates
        Simulated trees for this method's calibration on your tree, if not as for the others.
    approach
        The test that is calibrated: 1 compares the best models with and without equal
        speciation rates, 2 compares V with III, and 3 compares VIII with VI.
    root
        How the root's two states are weighted: by their likelihoods, equally, by the process's
        equilibrium, or by `root_probabilities`.
    root_probabilities
        Of state 0 and state 1, for a given root.
    condition_on_survival
        Condition on both of the root's lineages having sampled descendants.
    sampling
        The shares of state 0 and of state 1 species that are in the tree, where they differ.
    """
    def __init__(
        self,
        *,
        replicates: int | None = None,
        approach: int = 1,
        root: Literal["weighted", "flat", "equilibrium", "given"] = "weighted",
        root_probabilities: Sequence[float] | ndarray | None = None,
        condition_on_survival: bool = True,
        sampling: Sequence[float] | ndarray | None = None,
    ) -> None: ...

class MedusaOptions(_MedusaOptions):
    """Settings of the MEDUSA search.

    Parameters
    ----------
    replicates
        Simulated trees for this method's calibration on your tree, if not as for the others.
    regimes
        Whether regimes have extinction, have none, or have it where AIC favours that.
    threshold
        The drop in AICc that a shift needs. By default turboMEDUSA's, which grows with the
        tips.
    """
    def __init__(
        self,
        *,
        replicates: int | None = None,
        regimes: Literal["birth_death", "yule", "mixed"] = "birth_death",
        threshold: float | None = None,
    ) -> None: ...

class BammOptions(_BammOptions):
    """BAMM's priors, in the tree's units, and the length of its chains.

    Parameters
    ----------
    replicates
        Simulated trees for this method's calibration on your tree, if not as for the others.
    expected_shifts
        The prior mean of the number of shifts.
    speciation_prior
        The rate of the exponential prior on a regime's first speciation rate (lambdaInitPrior).
        Left out, it is set from the tree, as setBAMMpriors does.
    extinction_prior
        The rate of the exponential prior on extinction (muInitPrior). Left out, it is set from
        the tree.
    trend_prior
        The standard deviation of the normal prior on k, the change of speciation through time
        (lambdaShiftPrior). Left out, it is set from the tree.
    time_variable
        The prior probability that a regime's speciation changes through time. With 0 all
        regimes have constant rates, as in MEDUSA.
    min_clade_size
        Shifts are barred from branches that lead to fewer tips.
    core_threshold
        The odds ratio from which a branch's shift counts in a configuration.
    chains
        Independent chains. Half start with shifts, and half without.
    ess
        The effective sample size that the log-likelihood and the shift count must both pass.
    max_generations
        A chain that has not converged stops at this length, and the run is marked unconverged.
    generations
        A fixed length for each chain, such as 2000000, in place of stopping on convergence.
    other_expected_shifts
        Your own tree is analysed again under each of these priors, to show whether they matter.
    clades
        Clades of your own tree to report rates for. Each is a list: a node's label, or tips
        whose most recent common ancestor it is.
    """
    def __init__(
        self,
        *,
        replicates: int | None = None,
        expected_shifts: float = 1.0,
        speciation_prior: float | None = None,
        extinction_prior: float | None = None,
        trend_prior: float | None = None,
        time_variable: float = 1.0,
        min_clade_size: int = 1,
        core_threshold: float = 5.0,
        chains: int = 4,
        ess: int = 200,
        max_generations: int = 10000000,
        generations: int | None = None,
        other_expected_shifts: Sequence[float] | ndarray = [0.1, 0.5, 2.0, 10.0],
        clades: Sequence[Sequence[str] | ndarray] | ndarray = [],
    ) -> None: ...

class HisseOptions(_HisseOptions):
    """Settings of the hidden-state fits.

    Parameters
    ----------
    replicates
        Simulated trees for this method's calibration on your tree, if not as for the others.
    root
        How the root's states are weighted: by their likelihoods, equally, or by
        `root_probabilities`, which the hidden states then share equally.
    root_probabilities
        Of state 0 and state 1, for a given root.
    condition_on_survival
        Condition on both of the root's lineages having sampled descendants.
    """
    def __init__(
        self,
        *,
        replicates: int | None = None,
        root: Literal["weighted", "flat", "given"] = "weighted",
        root_probabilities: Sequence[float] | ndarray | None = None,
        condition_on_survival: bool = True,
    ) -> None: ...

class FisseOptions(_FisseOptions):
    """Settings of FiSSE.

    Parameters
    ----------
    replicates
        Simulated trees for this method's calibration on your tree, if not as for the others.
    """
    def __init__(self, *, replicates: int | None = None) -> None: ...

class TimeOptions(_TimeOptions):
    """Settings of the test for a change through time.

    Parameters
    ----------
    replicates
        Simulated trees for this method's calibration on your tree, if not as for the others.
    """
    def __init__(self, *, replicates: int | None = None) -> None: ...

class CladeSampling(_CladeSampling):
    """Parameters
    ----------
    clade
        A node's label, or tips whose most recent common ancestor it is.
    fraction
        The share of the clade's species that are in the tree.
    """
    def __init__(self, *, clade: Sequence[str] | ndarray, fraction: float) -> None: ...

class SamplingTable(_SamplingTable):
    """Groups with their numbers of known species, or a sampling file of BAMM.

    Parameters
    ----------
    file
        The table, if it is not the trait table. Alone, it is read as BAMM's sampling file.
    species
        The column with each group's number of known species, in the tree or not.
    group
        The column with each tip's group, in that table or in the trait table. Without it, each
        row names a genus or a labelled node.
    """
    def __init__(
        self,
        *,
        file: str | PathLike[str] | Iterable[Any] | None = None,
        species: str | None = None,
        group: str | None = None,
    ) -> None: ...

class Richness(_Richness):
    """How many species each tip stands for. A tip without a number stands for one.

    Parameters
    ----------
    column
        The column of counts.
    file
        The table that holds it, if not the trait table.
    """
    def __init__(
        self, *, column: str, file: str | PathLike[str] | Iterable[Any] | None = None
    ) -> None: ...
