"""The figures that analyses share: histograms, curves with bands, and grids of proportions."""

import html
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from phylopower.montecarlo.estimates import Estimate
from phylopower.montecarlo.histogram import Histogram
from phylopower.report.document import Figure
from phylopower.report.numbers import counted

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#7F7F7F", "#000000")
DASHES = ("solid", "dash", "dot", "dashdot")
INK = "#1F2933"
_SPIKE = 3  # times the next tallest bar


class Mark(NamedTuple):
    """A labelled line across a figure."""

    label: str
    value: float
    dash: str = "solid"
    colour: str = INK


def plain(text: str) -> str:
    """Users' text, made safe from Plotly's markup and its %{...} templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def dash_index(index: int) -> int:
    """Which of `DASHES` tells a series from an earlier one of the same colour."""
    return index // len(COLOURS) % len(DASHES)


def pen(index: int) -> dict[str, str]:
    return {"color": colour(index), "dash": DASHES[dash_index(index)]}


def scatter(mode: str, x: Iterable[Any], y: Iterable[Any], **settings: Any) -> dict[str, Any]:
    """A trace of lines, markers or text."""
    return {"type": "scatter", "mode": mode, "x": list(x), "y": list(y), **settings}


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": plain(title), "font": {"size": 14}, "standoff": 10},
        "automargin": True,
        "zeroline": False,
        "gridcolor": "#E9EDF1",
        "linecolor": "#9AA5B1",
        "ticks": "outside",
        "exponentformat": "power",  # the default writes 20μ, beside a μ that is extinction
        "minexponent": 5,  # or 2,000 generations read 0.2×10⁴
        "minorloglabels": "complete",
        **settings,
    }


def figure(caption: str, data: list[dict[str, Any]], **layout: Any) -> Figure:
    """A figure in the house style."""
    style = {
        "height": 380,
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 13, "color": INK},
        "margin": {"l": 60, "r": 20, "t": 20, "b": 56},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
    }
    return Figure(caption=caption, data=data, layout=style | layout)


def _mark_trace(mark: Mark, x: Sequence[float], y: Sequence[float]) -> dict[str, Any]:
    line = {"color": mark.colour, "dash": mark.dash, "width": 2}
    return scatter("lines", x, y, name=plain(mark.label), line=line, hoverinfo="name")


def _spike_label(edges: Sequence[float], at: int, count: int) -> dict[str, Any]:
    on_left = at < len(edges) / 2
    return {
        "text": f"↑ {count:,}",
        "x": edges[at + on_left],
        "y": 1,
        "yref": "paper",
        "xanchor": "left" if on_left else "right",
        "yanchor": "top",
        "showarrow": False,
        "bgcolor": "white",
    }


def histograms(caption: str, bins: Histogram, x_title: str, marks: Sequence[Mark] = ()) -> Figure:
    """Overlaid distributions, with vertical marks."""
    centres = [(low + high) / 2 for low, high in pairwise(bins.edges)]
    alone = len(bins.counts) == 1
    bars = [
        {
            "type": "bar",
            "name": plain(name),
            "x": centres,
            "y": counts,
            "width": bins.edges[1] - bins.edges[0],
            "marker": {"color": colour(index), "line": {"width": 0}},
            "opacity": 0.85 if alone else 0.65,
            "showlegend": not alone,
        }
        for index, (name, counts) in enumerate(bins.counts.items())
    ]
    # Nested models pile up at 0. Such a bar is cut and labelled, or it would flatten the rest.
    heights = [max(column) for column in zip(*bins.counts.values(), strict=True)]
    second, tallest = sorted([1, 1, *heights])[-2:]
    cut = tallest > _SPIKE * second and second >= 10
    top = 1.5 * second if cut else 1.05 * tallest
    labels = [_spike_label(bins.edges, heights.index(tallest), tallest)] if cut else []
    lines = [_mark_trace(mark, [mark.value] * 2, [0, top]) for mark in marks]
    xs = [bins.edges[0], bins.edges[-1], *(mark.value for mark in marks)]
    margin = 0.015 * (max(xs) - min(xs))
    whole = {"dtick": 1} if top < 6 else {}
    if cut:
        caption += f" The tallest bar, of {tallest:,}, is cut short."
    if bins.beyond:
        caption += f" The bars leave out {counted(bins.beyond, 'extreme value')}."
    return figure(
        caption,
        bars + lines,
        barmode="overlay",
        annotations=labels,
        showlegend=True,
        xaxis=axis(x_title, showgrid=False, range=[min(xs) - margin, max(xs) + margin]),
        yaxis=axis(next(iter(bins.counts)) if alone else "Replicates", range=[0, top], **whole),
    )


def band(points: Sequence[tuple[float, Estimate]], index: int) -> dict[str, Any]:
    """The intervals along a line, in that series' colour."""
    banded = [(x, y) for x, y in points if y.low is not None and y.high is not None]
    return scatter(
        "none",
        [x for x, _ in banded + banded[::-1]],
        [y.low for _, y in banded] + [y.high for _, y in banded[::-1]],
        fill="toself",
        fillcolor=colour(index),
        opacity=0.18,
        showlegend=False,
        hoverinfo="skip",
    )


def curves(
    caption: str,
    series: Mapping[str, Sequence[tuple[float, Estimate]]],
    xaxis: dict[str, Any],
    yaxis: dict[str, Any],
    marks: Sequence[Mark] = (),
    mode: str = "lines+markers",
) -> Figure:
    """Lines with their intervals as bands, and horizontal marks."""
    data: list[dict[str, Any]] = []
    for index, (name, points) in enumerate(series.items()):
        across, up = [x for x, _ in points], [y.estimate for _, y in points]
        line = scatter(mode, across, up, name=plain(name), line=pen(index))
        data += [trace | {"legendgroup": str(index)} for trace in (band(points, index), line)]
    xs = [x for points in series.values() for x, _ in points]
    if xs:
        data += [_mark_trace(mark, [min(xs), max(xs)], [mark.value] * 2) for mark in marks]
    return figure(caption, data, xaxis=xaxis, yaxis=yaxis)


def share_axis(title: str) -> dict[str, Any]:
    return axis(title, range=[-0.02, 1.02], tickformat=".0%")


def share_grid(
    caption: str,
    shares: Sequence[Sequence[float | None]],
    rows: tuple[str, Sequence[str]],
    columns: tuple[str, Sequence[str]],
) -> Figure:
    """A heat map of proportions. `rows` and `columns` are each a title and the labels."""
    heatmap = {
        "type": "heatmap",
        "z": [list(row) for row in shares],
        "x": [plain(label) for label in columns[1]],
        "y": [plain(label) for label in rows[1]],
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#FFFFFF"], [1, COLOURS[0]]],
        "showscale": False,
        "texttemplate": "%{z:.0%}",
        "xgap": 2,
        "ygap": 2,
    }
    return figure(
        caption,
        [heatmap],
        xaxis=axis(columns[0], type="category", showgrid=False),
        yaxis=axis(rows[0], type="category", showgrid=False, autorange="reversed"),
        height=140 + 44 * len(rows[1]),
    )


def parameter_axis(name: str, values: Sequence[float]) -> dict[str, Any]:
    """Logarithmic where the values span a wide range, if need be without an initial 0."""
    positive = sorted(value for value in values if value > 0)
    is_wide = len(positive) > 2 and positive[-1] > 50 * positive[0]
    crowded = is_wide and positive[len(positive) // 2] < 0.1 * positive[-1]
    if crowded and len(positive) >= len(values) - (len(values) > 10) and min(values) >= 0:
        ticks = 1 if positive[-1] > 1000 * positive[0] else "D2"
        return axis(name, type="log", dtick=ticks, tickformat="~g")
    return axis(name)
