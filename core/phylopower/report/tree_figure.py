"""A tree as a figure, coloured by its regimes or by a number for each node."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from phylopower.checksums import digest
from phylopower.numerics.arrays import Bools, Floats
from phylopower.report import whole_tree
from phylopower.report.document import Figure
from phylopower.report.figures import INK, axis, colour, figure, pen, plain, scatter
from phylopower.report.whole_tree import TreeView, WholeTree
from phylopower.schema import Schema
from phylopower.trees.painting_spec import PaintingSpec
from phylopower.trees.reshape import prune
from phylopower.trees.tree import Painting, Tree

MOST_TIPS = 300
_MOST_NAMES = 100
_MOST_PINS = 20  # more would hide the tree, and the viewer has them all
_SOME_NAMES = 50  # on a larger tree
_LONG_NAME, _LONGEST_NAME = 40, 80
_SURE = 0.95
_CORNERS = 24  # of a whole pie, since Plotly's paths have no arcs
_STEPS = 200  # a change of colour within a branch is placed to this share of the height

# Viridis without its palest end, which would vanish on white.
SHADES = (
    *("#440154", "#481F70", "#443983", "#3B528B", "#31688E", "#287C8E"),
    *("#21918C", "#20A486", "#35B779", "#5EC962", "#90D743", "#C8E020"),
)


class Lines(Schema):
    """All the lines of one regime or shade. A null separates one line from the next."""

    name: str
    x: list[float | None] = Field(default=[])
    y: list[float | None] = Field(default=[])


class Pin(Schema):
    label: str
    x: float
    y: float
    ends: list[int] = Field(default=[])
    """The rows of the outermost tips of its clade, by which reports name the clade."""


class Pie(Schema):
    x: float
    y: float
    shares: list[float]
    """The probability of each state, in the order of the strokes."""


class TreeDrawing(Schema):
    """Lines to draw, with distance from the root across and a row for each drawn tip."""

    tips: int
    names: list[str]
    """The drawn tips. A large tree is thinned evenly, keeping its changes of regime."""
    strokes: list[Lines]
    scale: tuple[float, float] | None = None
    """The values of the first and the last shade."""
    pins: list[Pin] = Field(default=[])
    pies: list[Pie] = Field(default=[])
    whole: WholeTree | None = None
    """Every branch, for the tree viewer, unless the tree has more than 50,000 tips."""


def draw_tree(
    tree: Tree,
    *,
    values: Floats | None = None,
    pins: Mapping[int, str] | None = None,
    crowns: Collection[int] = (),
    probabilities: Floats | None = None,
) -> TreeDrawing:
    """`values` colours the branch above each node, and `pins` labels some of those branches.

    A pin stands halfway along its branch, or at the node if that is among the `crowns`.
    `probabilities` has shape (nodes, regimes), in the order of the tree's painting.
    """
    pins = pins or {}
    whole = None
    if tree.n_tips <= whole_tree.MOST_TIPS:
        whole = whole_tree.whole_tree(
            tree, values=values, pins=pins, crowns=crowns, probabilities=probabilities
        )
    scale = None
    painting = tree.regimes
    notable = list(pins)[:_MOST_PINS]
    if values is None:
        regime = painting.at_nodes
        changes = 1 + np.flatnonzero(regime[1:] != regime[tree.parent[1:]])
        notable += changes[np.argsort(-tree.clade_size[changes], kind="stable")].tolist()
    else:
        scale = float(values[1:].min()), float(values[1:].max())
        shade = np.digitize(values, np.linspace(*scale, len(SHADES) + 1)[1:-1], right=True)
        painting = Painting.of_branches([""] * len(SHADES), shade)
    numbered = replace(tree, labels=tuple(map(str, range(tree.n_nodes))), painting=painting)
    drawn = prune(numbered, _tips_to_draw(tree, notable))
    original = np.array(drawn.labels, dtype=np.int64)
    rows, middles = _rows(drawn), tree.depth - tree.length / 2 - tree.depth[original[0]]
    middles[list(crowns)] += tree.length[list(crowns)] / 2

    def pin(node: int, label: str) -> Pin:
        first, end = np.searchsorted(original[drawn.tips], [node, node + tree.clade_size[node]])
        row = rows[np.searchsorted(original, node)]
        return Pin(label=label, x=middles[node], y=row, ends=[first, end - 1])

    return TreeDrawing(
        tips=tree.n_tips,
        names=[tree.labels[tip] for tip in original[drawn.tips].tolist()],
        strokes=_strokes(drawn, rows),
        scale=scale,
        pins=[pin(node, label) for node, label in list(pins.items())[:_MOST_PINS]],
        pies=[] if probabilities is None else _pies(drawn, rows, probabilities[original]),
        whole=whole,
    )


def _pies(tree: Tree, rows: list[float], probabilities: Floats) -> list[Pie]:
    """A tip whose state is known needs none. On a crowded tree, nor does a node that is sure."""
    surest = probabilities.max(axis=1)
    wanted = ~tree.is_tip | (surest < 1) if tree.n_tips <= _MOST_NAMES else surest < _SURE
    return [
        Pie(x=tree.depth[node], y=rows[node], shares=probabilities[node].round(3).tolist())
        for node in np.flatnonzero(wanted).tolist()
    ]


def _tips_to_draw(tree: Tree, notable: list[int]) -> Bools:
    """Evenly spaced tips, and the outermost tips of notable clades, so that these stay whole."""
    keep = np.full(tree.n_tips, tree.n_tips <= MOST_TIPS)
    clades = np.array(notable[: MOST_TIPS // 4], dtype=np.int64)
    keep[np.searchsorted(tree.tips, clades)] = True
    keep[np.searchsorted(tree.tips, clades + tree.clade_size[clades]) - 1] = True
    keep[np.linspace(0, tree.n_tips - 1, MOST_TIPS - keep.sum()).round().astype(int)] = True
    return keep


def _rows(tree: Tree) -> list[float]:
    """Each node lies midway between its outer children."""
    rows: list[float] = (np.cumsum(tree.is_tip) - 1.0).tolist()
    last_child = dict(zip(tree.parent.tolist(), range(tree.n_nodes), strict=True))
    for node in np.flatnonzero(~tree.is_tip)[::-1].tolist():
        rows[node] = round((rows[node + 1] + rows[last_child[node]]) / 2, 2)
    return rows


def _strokes(tree: Tree, rows: list[float]) -> list[Lines]:
    painting = tree.regimes
    strokes = [Lines(name=name) for name in painting.names]
    starts = np.searchsorted(painting.branch, np.arange(tree.n_nodes + 1))
    for node in range(1, tree.n_nodes):
        segments = slice(starts[node], starts[node + 1])
        start, length = tree.depth[tree.parent[node]], tree.length[node]
        steps = 1 + int(_STEPS * length / (tree.height or 1))
        ends = np.cumsum(painting.share[segments])[:-1]
        regimes = painting.regime[segments][np.searchsorted(ends, (np.arange(steps) + 0.5) / steps)]
        cuts = [0, *(1 + np.flatnonzero(np.diff(regimes))).tolist(), steps]
        xs = [float(f"{start + length * cut / steps:.4g}") for cut in cuts]
        strokes[regimes[0]].x.append(xs[0])
        strokes[regimes[0]].y.append(rows[tree.parent[node]])
        for index, cut in enumerate(cuts[:-1]):
            strokes[regimes[cut]].x += [xs[index], xs[index + 1], None]
            strokes[regimes[cut]].y += [rows[node], rows[node], None]
    return strokes


def tree_figure(
    caption: str, drawing: TreeDrawing, scale_title: str = "", painting: PaintingSpec | None = None
) -> Figure:
    """`scale_title` names the values of a tree that is coloured by number.

    `painting` is what the viewer saves, where the analysis has made one of its own.
    """
    view = None
    if drawing.whole:
        key = digest((caption + drawing.whole.model_dump_json()).encode())[:12]
        view = TreeView(
            key=key, caption=caption, tree=drawing.whole, scale_title=scale_title, painting=painting
        )
    shown = _figure(caption, drawing, scale_title)
    shown.viewer = view
    return shown


def _figure(caption: str, drawing: TreeDrawing, scale_title: str) -> Figure:
    rows = len(drawing.names)
    named = rows <= _MOST_NAMES
    data = [
        scatter(
            "lines",
            stroke.x or [None],  # a state that only pies show still needs its key
            stroke.y or [None],
            name=plain(stroke.name),
            line={"width": 2 if named else 1.2, **_pen(drawing, index)},
            showlegend=bool(stroke.name),
            hoverinfo="name" if stroke.name else "skip",
        )
        for index, stroke in enumerate(drawing.strokes)
        if stroke.x or drawing.pies
    ]
    if drawing.scale:
        data.append(_colour_bar(drawing.scale, scale_title))
    if drawing.pins:
        data.append(_pins(drawing.pins))
    if drawing.pies:
        data.append(_pie_readings(drawing))
    if rows < drawing.tips:
        caption += f" {rows:,} of the {drawing.tips:,} tips are drawn."
    labelled = list(range(rows)) if named else _rows_to_name(drawing)
    if not named:
        caption += " Only some tips are named."
    if drawing.whole and len(drawing.whole.pins) > len(drawing.pins):
        caption += f" Only the first {len(drawing.pins)} circles are drawn."
    if drawing.pies and not named:
        caption += f" Only nodes where no state reaches {_SURE:.0%} have a pie."
    height = max(x or 0 for stroke in drawing.strokes for x in stroke.x)
    room = 0.025 if drawing.pies else 0.01
    across = [-room * height, (1 + room) * height]
    radius = 7 if rows <= 40 else 5.5 if named else 4
    slices = [each for pie in drawing.pies for each in _slices(pie, radius)]
    are_long = max(map(len, drawing.names)) > _LONG_NAME
    names = {
        "side": "right",
        "range": [rows, -1],
        "tickvals": labelled,
        "ticktext": [plain(_shortened(name)) for name in map(drawing.names.__getitem__, labelled)],
        "tickfont": {"size": 9 if are_long else 12 if rows <= 40 else 10},
    }
    return figure(
        caption,
        data,
        xaxis=axis("Distance from the root, in the tree's units", showgrid=False, range=across),
        yaxis=axis("", showgrid=False, showline=False, ticks="", **names),
        height=(200 if drawing.scale else 130)
        + ((16 if rows <= 40 else 12) * max(rows, 10) if named else 620),
        margin={"l": 20, "r": 20, "t": 20, "b": 50},
        **({"shapes": slices} if slices else {}),
    )


def _rows_to_name(drawing: TreeDrawing) -> list[int]:
    """The tips that span the pinned clades, and then others, as far as their names have room."""
    rows = len(drawing.names)
    gap, chosen = rows / _SOME_NAMES, list[int]()
    for row in [*(end for pin in drawing.pins for end in pin.ends), *range(rows)]:
        if all(abs(row - other) >= gap for other in chosen):
            chosen.append(row)
    return sorted(chosen)


def _shortened(name: str) -> str:
    """A long name would squeeze the tree. Its end stays, where similar names often differ."""
    name = name.replace("_", " ")
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 11]}…{name[-10:]}"


def _pen(drawing: TreeDrawing, index: int) -> dict[str, str]:
    if drawing.scale:
        return {"color": SHADES[index]}
    return pen(index) if drawing.strokes[index].name else {"color": INK}


def _colour_bar(scale: tuple[float, float], title: str) -> dict[str, Any]:
    bar = {"orientation": "h", "thickness": 10, "len": 0.7, "outlinewidth": 0}
    bar["exponentformat"] = "power"
    marker = {
        "color": list(scale),
        "colorscale": [[index / (len(SHADES) - 1), shade] for index, shade in enumerate(SHADES)],
        "colorbar": bar | {"title": {"text": plain(title), "side": "top"}},
    }
    return scatter("markers", [None, None], [None, None], marker=marker, showlegend=False)


def _slices(pie: Pie, radius: float) -> Iterator[dict[str, Any]]:
    """Sized in pixels, so that a pie stays round whatever the axes. It runs clockwise from noon."""
    ends = 2 * math.pi * np.cumsum([0, *pie.shares]) / sum(pie.shares)
    for state in np.flatnonzero(np.array(pie.shares) >= 0.005).tolist():
        corners = 2 + int(_CORNERS * pie.shares[state])
        angles = np.linspace(ends[state], ends[state + 1], corners)
        rim = "".join(f"L{radius * math.sin(a):.1f},{radius * math.cos(a):.1f}" for a in angles)
        yield {
            "type": "path",
            "path": f"M0,0{rim}Z",
            "xsizemode": "pixel",
            "xanchor": pie.x,
            "ysizemode": "pixel",
            "yanchor": pie.y,
            "fillcolor": colour(state),
            "line": {"width": 0},
        }


def _pie_readings(drawing: TreeDrawing) -> dict[str, Any]:
    """Plotly's shapes show no text on hover, so an invisible marker lies on each pie."""
    names, pies = [plain(stroke.name) for stroke in drawing.strokes], drawing.pies
    text = [
        "<br>".join(f"{n}: {p:.1%}" for n, p in zip(names, pie.shares, strict=True) if p)
        for pie in pies
    ]
    x, y, unseen = [pie.x for pie in pies], [pie.y for pie in pies], {"opacity": 0, "color": INK}
    return scatter("markers", x, y, text=text, marker=unseen, showlegend=False, hoverinfo="text")


def _pins(pins: list[Pin]) -> dict[str, Any]:
    return scatter(
        "markers+text",
        [pin.x for pin in pins],
        [pin.y for pin in pins],
        text=[plain(pin.label) for pin in pins],
        textposition="top left",
        marker={"size": 10, "color": "white", "line": {"color": INK, "width": 2}},
        showlegend=False,
        hoverinfo="text",
    )
