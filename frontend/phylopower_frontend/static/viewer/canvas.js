// Draws the part of a tree that is in view. The work grows with the pixels, not with the tips.

import { count } from "../dom.js";
import { Radial, Rectangular, STEM } from "./projections.js";

const [INK, FAINT, GRID, FOUND] = ["#1f2933", "#7b8794", "#e4e8ec", "#ffe08a"];
const DASHES = [[], [6, 3], [2, 2], [6, 2, 2, 2]];
const REACH = 14; // how near a click must be to a branch

const short = (value) => String(Number(value.toPrecision(3)));

export class TreeCanvas {
  radial = false;
  rowHeight = 1; // at the rim, if the view is radial
  scroll = { x: 0, y: 0 };
  from = 0; // the depth at the left edge, as a share of the height
  trait = null; // { values: by node, levels } or { values, low, high }
  found = new Set();
  selected = null;
  hovered = null;

  constructor(canvas, layout, regimes, colours) {
    Object.assign(this, { canvas, layout, regimes, colours, pen: canvas.getContext("2d") });
    this.nameWidth = 12 + 7.2 * layout.tips.reduce((most, tip) => Math.max(most, layout.labels[tip].length), 8);
  }

  resize(width, height) {
    Object.assign(this, { width, height });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
  }

  colour(index) {
    return this.colours[index % this.colours.length];
  }

  get projection() {
    return new (this.radial ? Radial : Rectangular)(this);
  }

  /** Where the branch above a node starts. */
  #start(view, node) {
    return node ? view.along(this.layout.x[this.layout.parent[node]]) : view.along(0) - 0.75 * STEM;
  }

  /** The middle of the branch above a node or, if it is long, a point in sight of the node. */
  pointOf(node) {
    const view = this.projection;
    const [start, end] = [Math.max(0, this.#start(view, node)), view.along(this.layout.x[node])];
    return view.point(Math.max((start + end) / 2, end - Math.min(this.width, this.height) / 3), this.layout.y[node]);
  }

  /** Calls `visit(node, closed)` on each node in view; `closed` if its clade is not entered. */
  walk(visit, coarse) {
    const { layout, rowHeight, projection } = this;
    for (let node = 0; node < layout.n; ) {
      const away = projection.hides(node);
      const closed = layout.isLeaf(node) || (coarse && layout.rows[node] * rowHeight < 1 && !this.regimes.mixed[node]);
      visit(node, closed && !away);
      node += away || closed ? layout.size[node] : 1;
    }
  }

  /** The node whose branch, or else whose name, is nearest to a point. */
  nodeAt(point) {
    const { x, y, reach } = this.layout;
    const view = this.projection;
    const { along, row } = view.locate(point);
    let [best, least] = [null, REACH];
    this.walk((node, closed) => {
      const end = view.along(x[node]);
      const beyond = closed && along > end ? (along > view.along(reach[node]) ? 2 : 0) : along - end;
      const distance = Math.hypot(Math.max(this.#start(view, node) - along, beyond, 0), (row - y[node]) * view.pitch(along));
      if (distance < least) [best, least] = [node, distance];
    });
    return best;
  }

  draw() {
    const { pen, projection: view } = this;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    pen.font = `${Math.min(13, Math.max(10, this.rowHeight - 1))}px system-ui, sans-serif`;
    pen.textBaseline = "middle";
    if (this.hovered !== null) this.#highlight(view, this.hovered, "#0b5c8f0d");
    if (this.selected !== null) this.#highlight(view, this.selected, "#0b5c8f12");
    if (this.found.size) this.#found(view);
    const leaves = this.#branches(view);
    if (view.named) this.#names(view, leaves);
    if (this.trait) this.#trait(view);
    if (this.selected !== null) this.#cursor();
    this.#scales(view);
  }

  #highlight(view, node, fill) {
    const first = this.layout.top[node];
    const last = first + Math.max(this.layout.rows[node], 2 / this.rowHeight);
    const [path, start] = [new Path2D(), this.#start(view, node)];
    view.moveTo(path, start, first);
    view.across(path, start, first, last);
    view.lineTo(path, view.end, last);
    view.across(path, view.end, last, first);
    this.pen.fillStyle = fill;
    this.pen.fill(path);
  }

  #found(view) {
    const { y, reach } = this.layout;
    this.pen.fillStyle = view.named ? FOUND : "#d55e00";
    this.walk((node, closed) => {
      if (!closed || !this.found.has(node)) return;
      const start = 2 + (view.named ? view.nameStart(view.along(reach[node])) : view.rim);
      view.bar(this.pen, start, y[node], view.traitStart - start - 4, Math.min(20, Math.max(3, this.rowHeight)));
    });
  }

  #branches(view) {
    const { pen, layout, regimes } = this;
    const { x, y, parent, reach } = layout;
    const paths = regimes.names.map(() => new Path2D());
    const leaves = [];
    this.walk((node, closed) => {
      const path = paths[regimes.regime[node]];
      const [start, row, parentRow] = [this.#start(view, node), y[node], y[Math.max(0, parent[node])]];
      view.moveTo(path, start, parentRow);
      view.across(path, start, parentRow, row);
      const wedge = closed && layout.collapsed.has(node);
      view.lineTo(path, view.along(closed && !wedge ? reach[node] : x[node]), row);
      if (wedge) {
        const half = Math.max(2 / this.rowHeight, 0.4);
        view.lineTo(path, view.along(reach[node]), row - half);
        view.lineTo(path, view.along(reach[node]), row + half);
        view.lineTo(path, view.along(x[node]), row);
      }
      if (closed) leaves.push(node);
    }, true);
    const painted = regimes.mixed[0] || regimes.regime[0];
    pen.lineWidth = Math.max(1, Math.min(painted ? 2.5 : 1.5, this.rowHeight / 3.5));
    paths.forEach((path, index) => {
      pen.strokeStyle = painted ? this.colour(index) : INK;
      pen.setLineDash(DASHES[Math.floor(index / this.colours.length) % DASHES.length]);
      pen.stroke(path);
    });
    pen.setLineDash([]);
    return leaves;
  }

  #names(view, leaves) {
    const { pen, layout, trait } = this;
    for (const node of leaves) {
      const tip = layout.size[node] === 1;
      const name = tip ? layout.labels[node].replaceAll("_", " ") : count(layout.tipCount[node], "tip");
      const [end, row] = [view.along(layout.reach[node]), layout.y[node]];
      const start = view.nameStart(end);
      pen.fillStyle = GRID;
      view.bar(pen, end, row, start - end, 1);
      pen.fillStyle = trait && tip && trait.values[node] === null ? FAINT : INK;
      view.text(pen, start + 6, row, this.#fitted(name, view.traitStart - start - 10));
    }
  }

  #fitted(text, room) {
    const width = this.pen.measureText(text).width;
    return width <= room ? text : `${text.slice(0, Math.floor((text.length * room) / width) - 2)}…`;
  }

  #trait(view) {
    const { pen, layout } = this;
    const { values, levels, low, high } = this.trait;
    const [start, span] = [view.traitStart + 8, view.end - view.traitStart - 20];
    const [worded, size] = [view.named && view.wordsFit, Math.min(8, Math.max(1.5, this.rowHeight * 0.6))];
    this.walk((node, closed) => {
      if (!closed || layout.size[node] > 1) return;
      const [value, row] = [values[node], layout.y[node]];
      pen.fillStyle = value === null ? FAINT : GRID;
      if (value === null) return worded && view.text(pen, start, row, "no data");
      if (levels) {
        pen.fillStyle = this.colour(levels.get(value));
        view.bar(pen, start, row, worded ? size : span, size);
        pen.fillStyle = INK;
        return worded && view.text(pen, start + 14, row, this.#fitted(value, span - 4));
      }
      if (view.named) view.bar(pen, start, row, span, 1);
      pen.fillStyle = INK;
      view.bar(pen, start + (span * (value - low)) / (high - low || 1) - size / 2, row, size, size);
    });
  }

  #cursor() {
    const { x, y } = this.pointOf(this.selected);
    Object.assign(this.pen, { fillStyle: "white", strokeStyle: INK, lineWidth: 2 });
    this.pen.beginPath();
    this.pen.arc(x, y, 4, 0, 2 * Math.PI);
    this.pen.fill();
    this.pen.stroke();
  }

  #scales(view) {
    const { pen, layout, trait, width } = this;
    const row = this.height - 10;
    const right = (text) => pen.fillText(text, width - 12 - pen.measureText(text).width, row);
    pen.fillStyle = "#ffffffe6";
    pen.fillRect(0, row - 10, width, 20);
    Object.assign(pen, { fillStyle: "#52606d", font: "11px system-ui, sans-serif" });
    if (layout.lengths) {
      const perPixel = layout.height / view.span;
      const unit = 10 ** Math.floor(Math.log10((perPixel * Math.min(view.rim, width)) / 2));
      pen.fillText(short(unit), STEM + unit / perPixel + 6, row);
      pen.fillRect(STEM, row, unit / perPixel, 1.5);
    }
    if (!trait || trait.levels) return;
    if (!view.wordsFit) return right(`${short(trait.low)} (inner) to ${short(trait.high)} (outer)`);
    pen.fillText(short(trait.low), view.traitStart + 4, row);
    right(short(trait.high));
  }
}
