"""The regression's false positives, coverage and power, and its agreement with R's packages."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import phylopower
from benchmarks.measure import run_r
from phylopower.analyses.regression import relations
from phylopower.analyses.regression.inversion import Inversion
from phylopower.analyses.regression.relations import Relation
from phylopower.engine.stages import finished
from phylopower.montecarlo.test import DecisionRule
from tests import trait_cases as cases
from tests.messy_data import evolve, fast_clade
from tests.oracles.regression import clade
from tests.shared import shared
from tests.trait_cases import predictors_from

TIPS = (30, 100, 300)
DESIGNS = {"one predictor": ["x"], "three correlated": ["x", "u", "v"], "a factor": ["x"]}
MESSY = ("lambda of 0.5", "a fast clade", "log-normal rates", "one jump", "one origin")
TRUTHS = ("clean", *MESSY)
FLIPS, JUMP = 1999, 10.0
tree_of = cache(cases.yule)


def factor(rng, tree, rates, forced):
    """Three states that change about twice from the root to a tip, and on a `forced` branch."""
    chance = -np.expm1(-2 * tree.length * rates / np.mean(rates))
    while True:
        changes = (rng.random(tree.n_nodes) < chance) | (np.arange(tree.n_nodes) == forced)
        states = tree.sum_from_root(changes * rng.integers(1, 3, tree.n_nodes))[tree.tips] % 3
        if np.bincount(states, minlength=3).min() >= 3:
            return np.array([*"abc"])[states]


def study(rng, tips, design, truth, count):
    """A model on a new tree with new predictors, and traits on which `x` has no effect."""
    tree, rates, node = tree_of(tips, int(rng.integers(40))), 1.0, -1
    if truth == "a fast clade":
        rates = fast_clade(rng, tree)
    elif truth == "log-normal rates":
        rates = rng.lognormal(0, 1.5, tree.n_nodes)
    elif truth in ("one jump", "one origin"):
        node = int(fast_clade(rng, tree).argmax())
    inside = clade(tree, node) if node >= 0 else np.zeros(tips)
    common, *own = (evolve(rng, tree, rates) for _ in range(4))
    columns = {name: each + common for name, each in zip("xuv", own, strict=True)}
    columns["x"] = inside if truth == "one origin" else columns["x"] + JUMP * inside
    if design == "a factor":
        columns["x"] = factor(rng, tree, rates, node)
        if truth == "one origin":
            columns["x"] = np.where(inside, "c", rng.permutation([*"ab"] * (tips // 2)))
    data = np.array([evolve(rng, tree, rates) for _ in range(count)]) + JUMP * inside
    if truth == "lambda of 0.5":
        data += rng.normal(size=data.shape)
    data += 0.5 * columns["u"] * ("u" in DESIGNS[design])
    predictors = predictors_from(DESIGNS[design], columns)
    return relations.with_predictors(cases.model_of(cases.LAMBDA, tree), predictors), data


def generator(*cell):
    return np.random.default_rng([*" ".join(map(str, cell)).encode()])


def term(model):
    return Relation.of(model, model.predictors.columns_of("x"))


def fitted(model, y):
    fitter = model.fitter()
    return fitter.fit(fitter.block(y[None])).values[0]


@cache
def false_positives(tips, design, truth):
    """Of 4,000 data sets: sixteen traits for each draw of the tree and the predictors."""
    rng, supported = generator("level", tips, design, truth), []
    for seed in range(250):
        model, data = study(rng, tips, design, truth, 16)
        supported.append(term(model).p_values(data, FLIPS, seed)[:, 1] <= 0.05)
    return np.mean(supported)


@cache
def coverage(tips, design, truth):
    """Of 400 intervals, for the term's last coefficient."""
    rng, covered = generator("coverage", tips, design, truth), []
    for seed in range(400):
        model, (y,) = study(rng, tips, design, truth, 1)
        column, true = model.predictors.columns_of("x")[-1], 0.5
        y = y + true * model.predictors.standardised[:, column]
        estimate = fitted(model, y)[column - len(model.predictors.names)]
        inversion = Inversion(Relation.of(model, [column]), y, 399, seed, challenged=True)
        low, high = finished(inversion.ends, estimate)
        covered.append((low is None or low <= true) and (high is None or true <= high))
    return np.mean(covered)


@pytest.mark.parametrize(("tips", "design", "truth"), list(product(TIPS, DESIGNS, TRUTHS)))
def test_an_absent_term_is_seldom_supported(tips, design, truth):
    rate = false_positives(tips, design, truth)
    print(f"\n{tips} tips, {design}, {truth}: {rate:.1%} supported")
    assert rate <= (0.06 if truth == "clean" else 0.08)


@pytest.mark.parametrize(("tips", "design", "truth"), list(product(TIPS, DESIGNS, TRUTHS)))
def test_intervals_cover(tips, design, truth):
    rate = coverage(tips, design, truth)
    print(f"\n{tips} tips, {design}, {truth}: {rate:.1%} covered")
    assert rate >= 0.92


@pytest.mark.parametrize("truth", TRUTHS[:4])
def test_neither_is_needlessly_cautious(truth):
    """Where rates vary, the challenge often runs, which lowers the rate of false positives."""
    cells = [(*cell, truth) for cell in product(TIPS, DESIGNS)]
    least = 0.04 if truth in TRUTHS[:2] else 0.02
    assert least <= np.mean([false_positives(*cell) for cell in cells]) <= 0.06
    assert 0.935 <= np.mean([coverage(*cell) for cell in cells]) <= 0.975


def powers(tips, design, correlation, count=2000, spec=cases.LAMBDA):
    """Ours and that of PGLS, on the same clean data sets."""
    rng, p_values = generator("power", tips, design), []
    for seed in range(count // 4):
        model, data = study(rng, tips, design, "clean", 4)
        model = relations.with_predictors(cases.model_of(spec, model.tree), model.predictors)
        values = np.array([each.role != "mean" for each in model.parameters], dtype=float)
        slopes = model.at_sizes(values, {"correlation[x]": correlation})
        effect = model.predictors.standardised @ slopes[-len(model.predictors.names) :]
        for y in data + effect:
            given = DecisionRule(), term(model), y, fitted(model, y), FLIPS, seed
            test = finished(relations.tested, *given)
            p_values.append([test.p_value(challenged=True).estimate, test.nominal])
    return np.mean(np.array(p_values) <= 0.05, axis=0)


@pytest.mark.parametrize(("tips", "design"), list(product(TIPS[1:], DESIGNS)))
def test_power_is_close_to_that_of_pgls(tips, design):
    needed = 3.15 if design == "a factor" else 2.85  # for a power of 80%
    ours, usual = powers(tips, design, needed / np.hypot(needed, np.sqrt(tips)))
    print(f"\n{tips} tips, {design}: power {ours:.1%}, and {usual:.1%} by PGLS")
    assert 0.75 < usual < 0.85
    assert 0.85 * usual <= ours <= usual + 0.02


def test_a_correlation_of_0_3_needs_about_84_species():
    ours, usual = powers(84, "one predictor", 0.3, spec=cases.BM)
    print(f"\n84 tips: power {ours:.1%}, and {usual:.1%} by PGLS")
    assert usual == pytest.approx(0.8, abs=0.03)
    assert ours == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("truth", TRUTHS)
def test_a_whole_analysis_gives_the_verdict_of_that_test(truth):
    rng = generator("whole", truth)
    for seed, design in enumerate([*DESIGNS] * 5):
        model, (y,) = study(rng, 100, design, truth, 1)
        columns = {v.column: values for v, values in model.predictors.variables.items()}
        keys = {"predictors": DESIGNS[design], "replicates": 99, "seed": seed}
        roles = {"x": "character" if design == "a factor" else "measurement"}
        result = cases.analyse("regression", model.tree, y, columns, column_roles=roles, **keys)
        p_value = term(model).p_values(y[None], 99, seed)[0, 1]
        assert result.terms[0].p_value.estimate == pytest.approx(p_value)
        assert (result.terms[0].verdict == "supported") == (p_value <= 0.05)


REAL = {
    "mammal": ("mammal.csv", "log(homeRange) ~ log(bodyMass)"),
    "eel": ("eel.csv", "log(Max_TL_cm) ~ feed_mode"),
    "anoles": ("anoles_tips.csv", "log(size) ~ OU.LP"),
    "geospiza": ("geospiza_traits.csv", "wingL ~ tarsusL * beakD"),
}
# Each gives the log-likelihood, the last coefficient's p-value, and the coefficients.
PEERS = {
    "phylolm": """m <- phylolm(f, d, tree, model = ifelse(free, 'lambda', 'BM'),
    lower.bound = 1e-9, upper.bound = 1)
found <- c(m$logLik, tail(summary(m)$coefficients[, 4], 1), coef(m))""",
    "caper": """m <- pgls(f, comparative.data(tree, d, tip), lambda = if (free) 'ML' else 1)
found <- c(logLik(m), tail(summary(m)$coefficients[, 4], 1), coef(m))""",
    "nlme": """m <- gls(f, d, corPagel(lambda, tree, ~tip, fixed = TRUE), method = 'ML')
found <- c(logLik(m), tail(summary(m)$tTable[, 4], 1), coef(m))""",
}


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("name", REAL)
def test_fits_agree_with_r_on_real_data(name, peer):
    """nlme lets lambda leave the range from 0 to 1, so it is given ours."""
    tree, table = (shared(f"published/traits/{each}") for each in (f"{name}.nwk", REAL[name][0]))
    formula = REAL[name][1]
    results = [
        phylopower.regression(tree, table, formula=formula, model=model, replicates=19, seed=1)
        for model in ("BM", "lambda")
    ]
    printed = run_r(
        ["ape", peer],
        f"""d <- read.csv('{table}', row.names = 1); d$tip <- rownames(d); f <- {formula}
tree <- keep.tip(read.tree('{tree}'), d$tip); tree$node.label <- NULL; tree$root.edge <- NULL
for (free in c(FALSE, TRUE)) {{
lambda <- if (free) {results[1].fit.parameters["lambda"].estimate} else 1
{PEERS[peer]}
cat(format(found, digits = 15), '') }}""",
    )
    if printed is None:
        pytest.skip(f"R or {peer} is not installed")
    for result, theirs in zip(results, np.reshape(printed, (2, -1)), strict=True):
        fit, last = result.fit, result.terms[-1]
        means = [
            each.estimate for key, each in fit.parameters.items() if key[:4] in ("root", "beta")
        ]
        assert fit.log_likelihood == pytest.approx(theirs[0], abs=1e-6)
        assert means == pytest.approx(theirs[2:], rel=1e-3)
        if last.estimate:
            assert last.nominal_p_value == pytest.approx(theirs[1], rel=1e-2)
