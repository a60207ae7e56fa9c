"""Newick strings, read straight into arrays with no loop over nodes.

Comments are cut and quoted labels masked first. What is left is marks, one of `(),:` each, and
the words between them. A node starts at every `(` and `,`, which gives the preorder, and the
running count of brackets gives its level, and so its parent.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylopower.errors import InputError
from phylopower.io.limits import Limits
from phylopower.io.source import place
from phylopower.io.trees import simmap, syntax
from phylopower.io.trees.read_tree import ReadTree
from phylopower.numerics.arrays import Bools, Floats, Ints
from phylopower.trees.tree import Tree

_OPEN, _CLOSE, _COMMA, _COLON = b"(),:"
_NOT_MARKS = bytes(set(range(256)) - set(b"(),:"))
_PLAIN, _MASKED = "(),:]'\"", "\x01\x02\x03\x04\x05\x06\x07"
_MASK, _UNMASK = str.maketrans(_PLAIN, _MASKED), str.maketrans(_MASKED, _PLAIN)
_MAP = "\x08"  # stands for a branch's SIMMAP history

_ASIDE = re.compile(rf"{syntax.COMMENT}|{syntax.QUOTED}|:\s*+\{{[^{{}}]*+\}}")
_ASIDE_OR_MARK = re.compile(rf"{_ASIDE.pattern}|[(),:]")
_STRAY = re.compile(r"\]|(?<![^(),:])\s*+['\"]")
# Before a tree may stand its name, PAML's counts, or the other columns of a RevBayes trace.
_PREFIX = re.compile(rf"(?:[^(),\[]++|{syntax.COMMENT})*+")
# Whole lines of prose, such as a title or a source. Their brackets hold no lengths and do not nest.
_PROSE = re.compile(r"(?:\s++|(?![(;])(?:[^()\[\r\n]++|\([^():\r\n]*+\))++(?<![,=])(?![^\r\n]))*+")
_NO_ROOT_EDGE = ("", "na", "nan")  # as ape can write it
_TO_COMMA = rf"""(?:[^,\['"{{]++|{syntax.COMMENT}|{syntax.QUOTED}|\{{[^{{}}]*+\}}|['"{{])*+,"""
_ROOTING = re.compile(r"\[\s*&\s*([RU])\s*\]", re.IGNORECASE)
_TRACE = re.compile(r"\s*+(?:iteration|generation|gen|state|sample)[\t ]", re.IGNORECASE)
# From the start of a word to the fault in it.
_TO_WORD = re.compile(rf"(?:\s++|{syntax.COMMENT})*+")
_TO_SECOND_WORD = re.compile(rf"{_TO_WORD.pattern}[-+.\deE]*+{_TO_WORD.pattern}")
_TO_BRACKET = re.compile(rf"(?:{syntax.COMMENT}|{syntax.QUOTED}|[^\]])*+")
_NEEDS_QUOTES = re.compile(r"""[\s(),:;\[\]{}'"=]""")


class TreeString(NamedTuple):
    """A tree string in its file."""

    statement: syntax.Statement
    name: str
    translate: Mapping[str, str]  # the names that its tips' tokens stand for
    all_taxa: bool = False  # the file lists its taxa, so any other number is a mistake


class _Fault(NamedTuple):
    mark: int
    problem: str
    within: re.Pattern[str] | None = None  # leads into the word after the mark, if it is there


def newick_trees(text: str) -> Iterator[TreeString]:
    """A tree in a sampler's trace, which is a table, is named by the generation in its row."""
    is_trace = _TRACE.match(text) is not None
    start = syntax.skip(_PROSE, text, 0)
    if start == len(text):
        start = 0  # with no tree below it, the prose is what an error should show
    found = False
    while statement := next(syntax.statements(text, start), None):
        bracket = syntax.skip(_PREFIX, text, statement.start, statement.end)
        if found and bracket == statement.end and not statement.finished:
            return  # words after the last tree
        _tree_start(statement)
        line = text[statement.start : bracket].rstrip().replace("\r", "\n").rpartition("\n")[2]
        yield TreeString(statement, "gen." * is_trace + line.strip()[:100], {})
        found, start = True, syntax.skip(_PROSE, text, statement.end + 1)


def _tree_start(statement: syntax.Statement) -> int:
    text = statement.text
    start = syntax.skip(_PREFIX, text, statement.start, statement.end)
    if text.startswith("(", start):
        return start
    start = min(syntax.first_word(statement), statement.end)
    if start == len(text):
        raise InputError(f"The file is cut off: it ends at {place(text, start)}, before a tree.")
    raise InputError(
        f"No tree starts at {place(text, start)}, where the file has {text[start : start + 30]!r}. "
        "Trees are read from Newick, NEXUS, NeXML and PhyloXML."
    )


def parse_newick(text: str) -> Tree:
    """The first tree of a Newick string, as written. A missing length is NaN."""
    for string in newick_trees(text):
        return read_newick(string, Limits()).tree
    raise InputError("There is no tree in the text.")


def read_newick(string: TreeString, limits: Limits) -> ReadTree:
    return _Reader(string.statement, limits).read(string)


class _Reader:
    def __init__(self, statement: syntax.Statement, limits: Limits) -> None:
        self.text, self.start, self.end = statement.text, _tree_start(statement), statement.end
        self.finished = statement.finished
        rooting = _ROOTING.search(self.text, statement.start, self.start)
        self.rooted = rooting[1] in "Rr" if rooting else None
        self.faults: list[_Fault] = []
        self.maps: list[str] = []
        self.quoted = False
        bare = self._bare(limits)
        limits.check_tree(bare.count(",") + 1, max(map(bare.count, "():")))
        # Word i follows mark i. A comma in front starts the root like any other node.
        bare = "," + bare
        marks = bare.encode(errors="replace").translate(None, _NOT_MARKS)
        self.marks = np.frombuffer(marks, dtype=np.uint8)
        words = bare.replace("(", ",").replace(")", ",").replace(":", ",").split(",")
        self.words = np.array(words[1:], dtype=object)
        self.level = np.cumsum((self.marks == _OPEN).astype(np.int64) - (self.marks == _CLOSE))
        self.after = np.append(self.marks[1:], np.uint8(0))
        self._check_marks(bare)

    def _bare(self, limits: Limits) -> str:
        """The tree's text without comments or line breaks, and with its quoted labels masked."""
        if self.text.count(",", self.start, self.end) >= limits.tips:
            # Count again past comments and quotes, before any copy is made.
            too_many = re.compile(f"(?:{_TO_COMMA}){{{limits.tips}}}+")
            if too_many.match(self.text, self.start, self.end):
                limits.check_tree(limits.tips + 1, 0)
        # A node may have a few comments, quotes and SIMMAP segments, but not endlessly many.
        signs = sum(self.text.count(sign, self.start, self.end) for sign in "[:'\"(")
        limits.check_tree(0, signs // 8)
        body = self.text[self.start : self.end]
        if _MAP in body:
            where = place(self.text, self.start + body.index(_MAP))
            raise InputError(f"There is a control character at {where}. Is the file damaged?")
        if any(sign in body for sign in "['\"{"):
            body = _ASIDE.sub(self._set_aside, body)
        # Some programs wrap lines in the middle of a word.
        return body.replace("\n", "").replace("\r", "")

    def _set_aside(self, match: re.Match[str]) -> str:
        found = match[0]
        if found[0] in "'\"":
            self.quoted = True
            return syntax.unquote(found).translate(_MASK)
        if found[0] == "[" and not found.startswith("[&map={"):
            return ""
        self.maps.append(found)
        return _MAP if found[0] == "[" else ":" + _MAP

    def _error(self, fault: _Fault) -> InputError:
        found = _ASIDE_OR_MARK.finditer(self.text, self.start, self.end)
        offsets = (match.start() for match in found if match[0][0] in "(),:")
        offset = self.start
        if fault.mark:  # the first mark is not in the file
            offset = next(islice(offsets, fault.mark - 1, None), self.end)
        if fault.within:
            offset = syntax.skip(fault.within, self.text, offset + bool(fault.mark), self.end)
        near = " ".join(self.text[max(self.start, offset - 20) : offset + 20].split())
        return InputError(f"{fault.problem}, at {place(self.text, offset)}, near {near!r}.")

    def _flag(self, marks: Ints, problem: str, within: re.Pattern[str] | None = _TO_WORD) -> None:
        """Each check records its first fault, so that the first of all can be reported."""
        if len(marks):
            self.faults.append(_Fault(int(marks[0]), problem, within))

    def _raise_first_fault(self) -> None:
        first = min(self.faults, key=lambda f: (f.mark, f.within is not None), default=None)
        if self.level[-1] > 0:
            # The last word of a file that is cut off may be only half there.
            if not self.finished and (first is None or first.mark == len(self.marks) - 1):
                raise self._still_open("The file is cut off: it ends")
            if first is None:
                raise self._still_open("The tree is cut off or lacks a ')': it ends")
        if first:
            raise self._error(first)

    def _still_open(self, cause: str) -> InputError:
        where = place(self.text, len(self.text[: self.end].rstrip()))
        return InputError(f"{cause} at {where}, with {self.level[-1]:,} '(' still open.")

    def _check_marks(self, bare: str) -> None:
        marks, level = self.marks, self.level
        if stray := any(sign in bare for sign in "]'\"") and _STRAY.search(bare):
            mark = sum(bare.count(sign, 0, stray.start()) for sign in "(),:") - 1
            if stray[0] == "]":
                self.faults.append(_Fault(mark, "A ']' closes no comment", _TO_BRACKET))
            else:
                self.faults.append(_Fault(mark, "A quote never closes", _TO_WORD))
        self._flag(np.flatnonzero(level < 0), "A ')' closes nothing", None)
        outside = np.flatnonzero((marks == _COMMA) & (level == 0))[1:]
        self._flag(outside, "A comma stands outside the tree's brackets", None)
        opens = np.flatnonzero(self.after == _OPEN)
        late = (marks[opens] == _CLOSE) | (marks[opens] == _COLON)
        if "".join(self.words[opens].tolist()).strip():
            late |= [bool(word.strip()) for word in self.words[opens]]
        opens = opens[late]
        self._flag(
            opens[level[opens] == 0] + 1, "A semicolon is missing before the next tree", None
        )
        self._flag(opens + 1, "A comma is missing before a '('", None)

    def read(self, string: TreeString) -> ReadTree:
        marks, level = self.marks, self.level
        starts = np.flatnonzero((marks == _OPEN) | (marks == _COMMA))
        is_inner = self.after[starts] == _OPEN
        tips = starts[~is_inner]
        supports = self._supports(tips)
        labels = self._labels(tips, string)
        lengths, histories = self._lengths()
        self._raise_first_fault()

        # Sorted by level and then by place, the inner nodes pair off with their closing brackets,
        # and a node's parent is the last inner node before it on the level above.
        key = level[starts] * len(marks) + starts
        inner = np.flatnonzero(is_inner)
        inner = inner[np.argsort(key[inner])]
        parent = inner[np.searchsorted(key[inner], key - len(marks)) - 1]
        parent[0] = -1
        closes = np.flatnonzero(marks == _CLOSE)
        label_at = starts.copy()
        label_at[inner] = closes[np.argsort(level[closes], kind="stable")]

        # Where a node has no colon this is the next mark, whose length is NaN.
        length_at = label_at + 1
        has_support = np.isin(length_at, supports) if len(supports) else np.zeros_like(is_inner)
        length_at += has_support
        length = lengths[length_at]
        root_edge, length[0] = float(np.nan_to_num(length[0])), 0.0
        if np.isnan(length[1]) and (parent[2:] > 0).all():
            length[1] = 0.0  # a spare pair of brackets around the whole tree
        painting = None
        if histories:
            nodes = enumerate(length_at.tolist())
            by_node = {node: histories[mark] for node, mark in nodes if mark in histories}
            painting = simmap.painting(by_node, parent)
        tree = Tree(parent, length, tuple(labels[label_at].tolist()), painting)
        if len(supports):
            self._check_order(tree, has_support, length_at)
        return ReadTree(tree, root_edge, self.rooted, len(supports) > 0)

    def _supports(self, tips: Ints) -> Ints:
        """The first colons of every `):support:length`, which older Biopython writes."""
        doubled = np.flatnonzero((self.marks == _COLON) & (self.after == _COLON))
        if not len(doubled):
            return doubled
        value = np.array([syntax.to_float(word) for word in self.words[doubled]])
        joined = np.isnan(value) & (self.words[doubled] != "")
        self._flag(doubled[joined], "A comma is missing between lengths", _TO_SECOND_WORD)
        is_support = (self.marks[doubled - 1] == _CLOSE) & (value >= 0) & (value <= 100)
        # Where tips are numbered, `):0.5,2:1` that has lost its comma looks the same.
        is_rare = 2 * len(doubled) < np.count_nonzero(self.marks == _CLOSE)
        if is_rare and self.words[tips[0]].strip().isdecimal():
            is_support[:] = False
        problem = "A branch has two numbers, but the first is no support value of an inner branch"
        self._flag(doubled[~is_support], problem)
        return doubled

    def _check_order(self, tree: Tree, has_support: Bools, length_at: Ints) -> None:
        """Refuse `):length:support`, which shows in tips that are level only in that order."""
        swapped = tree.length.copy()
        swapped[has_support] = list(map(float, self.words[length_at[has_support] - 1]))
        swapped[0] = 0.0
        other = replace(tree, length=swapped)
        if tree.ultrametric == "no" and other.height > 0 and other.ultrametric != "no":
            problem = (
                "Branches have two numbers, and the tips are level only if the first is the "
                "length. Save the tree without the second"
            )
            raise self._error(_Fault(int(length_at[has_support].min()), problem, _TO_WORD))

    def _labels(self, tips: Ints, string: TreeString) -> NDArray[np.object_]:
        """The label after each mark but the colons."""
        at = np.flatnonzero(self.marks != _COLON)
        at = at[self.after[at] != _OPEN]
        names = list(map(str.strip, self.words[at].tolist()))
        if self.quoted:
            names = [name.translate(_UNMASK) for name in names]
        if self.maps:
            names = [name.replace(_MAP, "") for name in names]
        labels = np.empty(len(self.marks), dtype=object)
        labels[at] = names
        self._flag(tips[labels[tips] == ""], "A tip has no name")
        if translate := string.translate:  # an inner node's number is a support value, not a taxon
            tokens = labels[tips].tolist()
            if string.all_taxa and not all(map(translate.__contains__, tokens)):
                known = {*translate, *translate.values()}
                unknown = np.array([t.isdecimal() and t not in known for t in tokens])
                self._flag(tips[unknown], "A tip's number is not in the list of taxa")
            labels[tips] = list(map(translate.get, tokens, tokens))
        return labels

    def _lengths(self) -> tuple[Floats, dict[int, simmap.History]]:
        """The length after each mark, with one more NaN at the end; and the histories by mark."""
        at = np.flatnonzero((self.marks == _COLON) & (self.after != _COLON))
        if self.marks[-1] == _COLON and self.words[-1].strip().lower() in _NO_ROOT_EDGE:
            at = at[:-1]
        at = at[self.after[at] != _OPEN]  # a comma or a semicolon is missing there
        words = self.words[at].tolist()
        histories = self._histories(at, words) if self.maps else {}
        try:
            values = np.fromiter(map(float, words), float, len(words))
        except ValueError:
            values = np.array([syntax.to_float(word) for word in words])
        if "_" in "".join(words):  # Python reads 1_0 as 10
            values[["_" in word for word in words]] = np.nan
        self._flag(at[~np.isfinite(values)], "A branch length is not a number")
        lengths = np.full(len(self.marks) + 1, np.nan)
        lengths[at] = values
        return lengths, histories

    def _histories(self, at: Ints, words: list[str]) -> dict[int, simmap.History]:
        """Read each branch's SIMMAP history, and leave its length among `words`."""
        seen = np.cumsum([word.count(_MAP) for word in self.words.tolist()]).tolist()
        histories = {}
        for index, mark in enumerate(at.tolist()):
            if seen[mark] > seen[mark - 2]:
                try:
                    found = simmap.history(
                        self.maps[seen[mark] - 1], words[index].replace(_MAP, "")
                    )
                except ValueError:
                    self.faults.append(_Fault(mark, "A SIMMAP history is malformed", _TO_WORD))
                    break
                histories[mark] = found
                words[index] = repr(sum(span for _, span in found))
        return histories


def quote(label: str) -> str:
    return "'" + label.replace("'", "''") + "'" if _NEEDS_QUOTES.search(label) else label


def write_newick(tree: Tree, *, painted: bool = False) -> str:
    """Lengths keep every digit. With `painted`, a painting is written as SIMMAP histories."""
    if painted and tree.painting is not None:
        lengths = simmap.branch_texts(tree.painting, tree.length)
    else:
        lengths = list(map(repr, tree.length.tolist()))
    words = [
        quote(label) if length == "nan" else f"{quote(label)}:{length}"
        for label, length in zip(tree.labels, lengths, strict=True)
    ]
    words[0] = quote(tree.labels[0])
    parts: list[str] = []
    unclosed = [-1]
    for node, (parent, is_tip) in enumerate(
        zip(tree.parent.tolist(), tree.is_tip.tolist(), strict=True)
    ):
        while unclosed[-1] != parent:
            parts.append(")" + words[unclosed.pop()])
        if parent != node - 1:
            parts.append(",")
        parts.append(words[node] if is_tip else "(")
        if not is_tip:
            unclosed.append(node)
    parts += [")" + words[node] for node in unclosed[:0:-1]]
    return "".join(parts) + ";"


def write_simmap(tree: Tree) -> str:
    """For other programs. Inner nodes lose their labels, which make phytools' reader hang."""
    return write_newick(tree.without_inner_labels(), painted=True)
