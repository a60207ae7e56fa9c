"""The figures of a regression: the data with their lines, partial plots, and contrasts."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

from phylopower.analyses.regression.plots import ContrastPlot, Scatter, Series
from phylopower.report import figures
from phylopower.report.document import Figure
from phylopower.report.words import joined

_SYMBOLS = ("circle", "square", "diamond", "triangle-up")
_SLOT = 0.7  # of the distance between two levels, which their groups share
_GOLDEN = 0.618034  # its multiples spread evenly, and need no random numbers
_HOVER = "%{text}<br>%{x:.4g}, %{y:.4g}<extra></extra>"
_LEVEL_HOVER = "%{text}<br>%{y:.4g}<extra></extra>"
_CROWDED = 300  # points


def data_figure(plot: Scatter, trait: str) -> Figure:
    held = f" They are drawn {_at_usual_values(plot)}." if plot.held else ""
    return _scatter(plot, f"{trait} against {plot.across}. {_key(plot)}{held}", trait)


def partial_figure(plot: Scatter, trait: str, term: str) -> Figure:
    held = f": each species as it would be {_at_usual_values(plot)}" if plot.held else ""
    caption = f"The partial plot of {term}{held}. {_key(plot)}"
    return _scatter(plot, caption, trait + ", adjusted" * bool(plot.held))


def _at_usual_values(plot: Scatter) -> str:
    return f"at the mean or the commonest level of {joined(plot.held)}"


def _key(plot: Scatter) -> str:
    fitted = "The fitted means and their bars" if plot.levels else "The fitted line and its band"
    if plot.by and not plot.levels:
        fitted = "The fitted lines and their bands"
    return f"{fitted} (95%) are those of PGLS, and include the uncertain value at the root."


def _thinned(drawn: int, total: int, things: str) -> str:
    sample = f" Of {total:,} {things}, {drawn:,} are drawn: the most extreme, and an even sample."
    return sample * (drawn < total)


def _scatter(plot: Scatter, caption: str, y_title: str) -> Figure:
    data = [
        trace | {"legendgroup": str(index)}
        for index, series in enumerate(plot.series)
        for trace in (_means if plot.levels else _line)(plot, index, series)
    ]
    data.sort(key=lambda trace: "fill" not in trace)  # no band covers another group's points
    xaxis = figures.axis(plot.across)
    if plot.levels:
        ticks = {"tickvals": list(range(len(plot.levels))), "showgrid": False}
        xaxis |= ticks | {"ticktext": list(map(figures.plain, plot.levels))}
        xaxis["range"] = [-0.5, len(plot.levels) - 0.5]
    drawn = sum(len(series.x) for series in plot.series)
    figure = figures.figure(
        caption + _thinned(drawn, plot.total, "species"),
        data,
        xaxis=xaxis,
        yaxis=figures.axis(y_title),
        showlegend=plot.by is not None,
        hovermode="closest",
    )
    figure.layout["legend"]["title"] = {"text": figures.plain(f"{plot.by}: " if plot.by else "")}
    return figure


def _marker(index: int, count: int) -> dict[str, Any]:
    size, opacity = (7, 0.75) if count < _CROWDED else (4, 0.5)
    symbol = _SYMBOLS[figures.dash_index(index)]
    return {"color": figures.colour(index), "symbol": symbol, "size": size, "opacity": opacity}


def _points(plot: Scatter, index: int, series: Series, x: list[float]) -> dict[str, Any]:
    return figures.scatter(
        "markers",
        x,
        series.y,
        name=figures.plain(series.name),
        text=list(map(figures.plain, series.species)),
        marker=_marker(index, plot.total),
        hovertemplate=_LEVEL_HOVER if plot.levels else _HOVER,
    )


def _line(plot: Scatter, index: int, series: Series) -> Iterator[dict[str, Any]]:
    yield figures.band(list(zip(series.at, series.fitted, strict=True)), index)
    yield _points(plot, index, series, series.x)
    heights, pen = [each.estimate for each in series.fitted], figures.pen(index)
    yield figures.scatter("lines", series.at, heights, line=pen, showlegend=False, hoverinfo="skip")


def _means(plot: Scatter, index: int, series: Series) -> Iterator[dict[str, Any]]:
    """Groups stand side by side at each level, with their species spread out."""
    width = _SLOT / len(plot.series)
    middle = (index + 0.5) * width - _SLOT / 2
    spread = [x + middle + 0.7 * width * (i * _GOLDEN % 1 - 0.5) for i, x in enumerate(series.x, 1)]
    yield _points(plot, index, series, spread)
    halves = [((each.high or 0.0) - (each.low or 0.0)) / 2 for each in series.fitted]
    yield figures.scatter(
        "markers",
        [x + middle for x in series.at],
        [each.estimate for each in series.fitted],
        marker={"color": figures.INK, "symbol": "diamond", "size": 10},
        error_y={"array": halves, "color": figures.INK, "thickness": 1.5},
        showlegend=False,
        hovertemplate="Fitted mean: %{y:.4g}<extra></extra>",
    )


def contrast_figure(plot: ContrastPlot, trait: str, term: str, has_others: bool) -> Figure:
    kinds = {
        "Contrasts": ([not each for each in plot.influential], _marker(0, plot.total)),
        "Influential": (plot.influential, _marker(4, 0) | {"symbol": "diamond", "size": 11}),
    }
    data = [
        figures.scatter(
            "markers",
            compress(plot.x, chosen),
            compress(plot.y, chosen),
            name=name,
            text=[figures.plain(f"At {node}") for node in compress(plot.nodes, chosen)],
            marker=marker,
            hovertemplate=_HOVER,
        )
        for name, (chosen, marker) in kinds.items()
        if any(chosen)
    ]
    ends, pen = [0.0, max(plot.x)], {"color": figures.INK, "width": 1.5}
    heights = [plot.slope * end for end in ends]
    data.append(
        figures.scatter("lines", ends, heights, line=pen, showlegend=False, hoverinfo="skip")
    )
    given = ", less what the other terms explain" * has_others
    marked = (
        " An influential one holds a large share of the evidence, or of a jump that stands out."
        * any(plot.influential)
    )
    return figures.figure(
        f"The contrasts of {trait} and {term}{given}, in standard deviations. With no relation, "
        f"each is as likely to lie below 0 as above.{marked}"
        + _thinned(len(plot.x), plot.total, "contrasts"),
        data,
        xaxis=figures.axis(f"Contrast in {'the fitted effect of ' * plot.is_combined}{term}"),
        yaxis=figures.axis(f"Contrast in {trait}", zeroline=True, zerolinecolor="#9AA5B1"),
        showlegend=any(plot.influential),
        hovermode="closest",
    )
