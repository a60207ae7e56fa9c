"""What a regression's figures draw, in the user's units and for a bounded number of species."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from phylopower.analyses.regression.relations import Relation, predictors_of
from phylopower.models.continuous.model import GaussianModel
from phylopower.models.family import Model
from phylopower.models.predictors import Values, levels_of
from phylopower.models.terms import Variable
from phylopower.montecarlo.estimates import Estimate
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.report.numbers import rough
from phylopower.schema import Schema
from phylopower.trees.clades import clade_at

_MOST_POINTS, _POINTS_IN_ALL, _FEWEST_POINTS = 1500, 6000, 200
_EXTREMES = 20  # points that are drawn however many are left out
_ALONG_A_LINE = 21
_MOST_MARKED = 3  # for their size alone
_INFLUENTIAL = 0.1  # a contrast's share of the squared products, or of a jump
_SECONDS_A_POINT = 2e-5


class Series(Schema):
    """The species of one group, and their fitted line. Levels are numbered from 0 along x."""

    name: str
    x: list[float]
    y: list[float]
    species: list[str]
    at: list[float]
    fitted: list[Estimate]
    """With the usual 95% band of PGLS."""


class Scatter(Schema):
    across: str
    levels: list[str]
    """If the variable `across` is a factor."""
    by: str | None
    series: list[Series]
    held: list[str]
    """The other variables, which the lines hold at their means or their commonest levels."""
    total: int


class ContrastPlot(Schema):
    """The contrasts of a term and of the trait, given the other terms, signed so that x > 0."""

    x: list[float]
    y: list[float]
    nodes: list[str]
    influential: list[bool]
    slope: float
    is_combined: bool
    """The term has several columns, so x is of their fitted combination."""
    total: int


class TermPlots(Schema):
    term: str
    partial: Scatter | None
    """The trait less the other variables' effects. Null where the data's own plot is the same."""
    contrasts: ContrastPlot


class Plots(Schema):
    data: Scatter
    terms: list[TermPlots]


def plots_seconds(relation: Relation) -> float:
    """Without the null's fit, which a term's contrasts need too."""
    points = min(relation.null.tree.n_tips, _MOST_POINTS)
    return relation.flipping(0).shared + _SECONDS_A_POINT * points


def data_plot(model: Model, y: Floats, fitted: Floats) -> Scatter:
    """Against the first number and by the first factor, as far as there are such."""
    lines = _Lines(model, y, fitted)
    focus = sorted(lines.variables, key=lines.is_factor)
    focus = [focus[0], *filter(lines.is_factor, focus[1:])][:2]
    return lines.scatter(focus, y, _MOST_POINTS)


def term_plots(model: Model, y: Floats, fitted: Floats, term: str, terms: int) -> TermPlots:
    """`terms` is how many the regression has, which share a budget of points."""
    lines, partial = _Lines(model, y, fitted), None
    most = min(max(_POINTS_IN_ALL // terms, _FEWEST_POINTS), _MOST_POINTS)
    own = sorted(lines.predictors.parts[term], key=lines.is_factor)
    if terms > 1 or len(own) > 1:
        focus = [own[0], own[-1]][: len(own)]
        partial = lines.scatter(focus, lines.adjusted(focus), most)
    return TermPlots(term=term, partial=partial, contrasts=_contrasts(lines, term, most))


class _Lines:
    """A fitted model's predictions, in standard units until they are drawn."""

    def __init__(self, model: Model, y: Floats, fitted: Floats) -> None:
        self.model, self.y, self.fitted = cast(GaussianModel, model), y, fitted
        self.predictors = predictors_of(model)
        self.slopes = fitted[[i for i, each in enumerate(model.parameters) if each.term]]
        self.variables = {
            variable: self.predictors.variables[variable]
            for term in self.predictors.parts.values()
            for variable in term
        }

    def is_factor(self, variable: Variable) -> bool:
        return bool(levels_of(self.variables[variable][:1]))

    @cached_property
    def _usual(self) -> dict[Variable, Values]:
        return {v: np.array([_typical(values)]) for v, values in self.variables.items()}

    def _columns(self, given: dict[Variable, Values]) -> Floats:
        """With the other variables at their usual values."""
        count = max(map(len, given.values()))
        full = {v: np.broadcast_to(values, count) for v, values in (self._usual | given).items()}
        return self.predictors.at(full) / self.predictors.spreads

    def adjusted(self, focus: Sequence[Variable]) -> Floats:
        """Each species' value, had it the usual values of the other variables."""
        columns = self._columns({variable: self.variables[variable] for variable in focus})
        return self.y + (columns - self.predictors.standardised) @ self.slopes

    @cached_property
    def _uncertainty(self) -> tuple[Floats, Floats, float, float]:
        """The weighted means of the columns and the trait, through which every line passes; the
        coefficients' covariance; that of the trait's mean; and the t value of a 95% band."""
        from scipy.special import stdtrit

        from phylopower.models.continuous.contrasts import whitened
        from phylopower.models.continuous.sign_flips import in_every_lane

        relation = Relation.of(self.model, range(len(self.slopes)))
        fitter, found = relation.residuals(self.y, self.fitted)
        given = [np.ones(len(self.y)), *relation.columns.T, self.y]
        one, *others = (whitened(fitter, in_every_lane(each))[:, 0].copy() for each in given)
        freedom = found.freedom - len(self.slopes)
        columns = others[:-1] @ found.directions[..., 0].T
        variance = max(found.squares[0] - found.explained[0], 0.0) / freedom
        covariance = variance * np.linalg.pinv(columns @ columns.T)
        means = np.array(others) @ one / (one @ one)
        return means, covariance, float(variance / (one @ one)), stdtrit(freedom, 0.975)

    def _line(self, given: dict[Variable, Values]) -> list[Estimate]:
        means, covariance, of_the_mean, t_value = self._uncertainty
        offsets = self._columns(given) - means[:-1]
        variance = of_the_mean + np.einsum("ij,jk,ik->i", offsets, covariance, offsets).clip(0)
        middle, half = means[-1] + offsets @ self.slopes, t_value * np.sqrt(variance)
        rows = self._in_units(np.column_stack([middle, middle - half, middle + half])).tolist()
        return [Estimate(estimate=value, low=low, high=high) for value, low, high in rows]

    def _in_units(self, y: Floats) -> Floats:
        return self.model.units.centre + self.model.units.spread * y

    def _groups(self, by: Variable | None) -> list[tuple[str, Bools, dict[Variable, Values]]]:
        """Each one's name, its species and its value. A number is cut into thirds."""
        if by is None:
            return [("Species", np.ones(len(self.y), dtype=bool), {})]
        values = self.variables[by]
        if levels := levels_of(values):
            return [(level, values == level, {by: np.array([level])}) for level in levels]
        third = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
        middles = {each: np.median(values[third == each]) for each in np.unique(third)}
        return [(f"about {rough(m)}", third == t, {by: np.array([m])}) for t, m in middles.items()]

    def scatter(self, focus: Sequence[Variable], y: Floats, most: int) -> Scatter:
        across, by = focus[0], focus[1] if focus[1:] else None
        values, names = self.variables[across], self.model.tree.tip_names
        levels = levels_of(values)
        place = {level: index for index, level in enumerate(levels)}
        x = np.array([place[level] for level in values.tolist()], float) if levels else values
        unexplained = self.y - self.predictors.standardised @ self.slopes
        is_drawn = _thinned(np.abs(unexplained - np.median(unexplained)), most)
        series = []
        for name, inside, held in self._groups(by):
            own, tips = x[inside], np.flatnonzero(inside & is_drawn)
            at = np.unique(own if levels else np.linspace(own.min(), own.max(), _ALONG_A_LINE))
            line = self._line(held | {across: np.array(levels)[at.astype(int)] if levels else at})
            series.append(
                Series(
                    name=name,
                    x=x[tips].tolist(),
                    y=self._in_units(y[tips]).tolist(),
                    species=[names[tip] for tip in tips.tolist()],
                    at=at.tolist(),
                    fitted=line,
                )
            )
        return Scatter(
            across=across.name,
            levels=levels,
            by=by.name if by else None,
            series=series,
            held=[variable.name for variable in self.variables if variable not in focus],
            total=len(y),
        )


def _typical(values: Values) -> object:
    if not levels_of(values[:1]):
        return values.mean()
    levels, counts = np.unique(values, return_counts=True)
    return levels[counts.argmax()]


def _thinned(importance: Floats, most: int) -> Bools:
    """The most important points, and others at even steps through the tree."""
    is_drawn = np.zeros(len(importance), dtype=bool)
    is_drawn[np.linspace(0, len(importance) - 1, most - _EXTREMES).round().astype(int)] = True
    is_drawn[np.argsort(-importance)[:_EXTREMES]] = True
    return is_drawn | (len(importance) <= most)


def _contrasts(lines: _Lines, term: str, most: int) -> ContrastPlot:
    """Those that the test flips, in standard deviations. The root's own has no node to name."""
    from phylopower.models.continuous.contrasts import contrast_nodes

    columns, tree = lines.predictors.columns_of(term), lines.model.tree
    fitter, found = Relation.of(lines.model, columns).residuals(lines.y, None)
    weights = found.scores[:, 0] if columns[1:] and found.explained[0] else np.ones(len(columns))
    x, y = weights @ found.directions[:, :-1, 0], found.trait[:-1, 0]
    x, y = (each / max(np.sqrt(np.mean(each**2)), 1e-150) for each in (x, y))
    share = (x * y) ** 2 / max(np.sum((x * y) ** 2), 1e-300)
    is_marked = share >= max(_INFLUENTIAL, np.sort(share)[-_MOST_MARKED:][0])
    for node in found.influential(fitter):
        is_marked |= found.with_jump(fitter, node).basis[-1, :-1, 0] ** 2 >= _INFLUENTIAL
    drawn = np.flatnonzero(_thinned(share + is_marked, most))
    nodes: Ints = tree.parent[contrast_nodes(fitter.layout)[drawn]]
    return ContrastPlot(
        x=np.abs(x[drawn]).tolist(),
        y=np.where(x < 0, -y, y)[drawn].tolist(),
        nodes=[clade_at(tree, node).name for node in nodes.tolist()],
        influential=is_marked[drawn].tolist(),
        slope=float(np.mean(x * y)),
        is_combined=len(columns) > 1,
        total=len(x),
    )
