"""Looking names up among a tree's tips and nodes, and their synonyms."""

import copy
import string
from collections.abc import Iterable, Sequence

from phylopower.errors import InputError, listing
from phylopower.io.lazy import lazy
from phylopower.io.names.binomials import BinomialIndex, binomials
from phylopower.io.names.spelling import fold, fold_all
from phylopower.io.names.suggestions import LONGEST_NAME, suggest
from phylopower.trees.tree import Tree

_OF_NUMBERS = (string.digits + ".,-+eEnNaA?\t").encode()


def _without_last_numbers(text: str) -> bytes:
    """The text up to its last sign that is not part of a number or of NA."""
    return text.encode(errors="replace").rstrip(_OF_NUMBERS)


class NameIndex:
    """The names that a table's rows may go by: a tree's own, and synonyms of those."""

    def __init__(
        self,
        names: Iterable[str],
        synonyms: Iterable[Sequence[str]] = (),
        binomials: bool = False,
        tips: Sequence[str] | None = None,
    ) -> None:
        """If `names` holds inner nodes too, `tips` are the names that stand for species."""
        self.names = [name for name in names if name]
        self._species = self.names if tips is None else tips
        self.by_binomial = binomials
        self._keys = set(fold_all(self.names))
        meanings: dict[str, set[str]] = {}
        for group in synonyms:
            keys = set(map(fold, group)) - {""}
            for key in keys - self._keys:
                meanings.setdefault(key, set()).update(keys & self._keys)
        self._synonyms = {key: min(tips) for key, tips in meanings.items() if len(tips) == 1}
        self._unclear = {key: sorted(tips) for key, tips in meanings.items() if len(tips) > 1}

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    @lazy
    def _binomials(self) -> BinomialIndex:
        return BinomialIndex(self._species)

    @lazy
    def _by_first_words(self) -> dict[str, list[str]]:
        """Longer names that hold no Latin binomial, such as Aus_sp1_A12, by their first words."""
        found: dict[str, list[str]] = {}
        for name, key in zip(self._species, fold_all(self._species), strict=True):
            if key.count(" ") > 1 and not binomials(name):
                found.setdefault(" ".join(key.split(" ")[:2]), []).append(name)
        return found

    @lazy
    def _has_numbers(self) -> bool:
        """Whether some name is a mere number, so that a column of numbers could hold names."""
        return not all(map(_without_last_numbers, (*self._keys, *self._synonyms)))

    @lazy
    def with_binomials(self) -> "NameIndex":
        """The same, matching as the option `binomials` does."""
        other = copy.copy(self)
        other.by_binomial = True
        vars(other)["_binomials"] = self._binomials
        return other

    def same_species(self, name: str) -> list[str]:
        """The tips that have this name's genus and species."""
        return self._binomials.tips(name[: 2 * LONGEST_NAME]) or self._by_first_words.get(
            fold(name), []
        )

    def key(self, name: str) -> str:
        """The folded name, or that of the tip of which it is a synonym."""
        key = fold(name)
        key = self._synonyms.get(key, key)
        if self.by_binomial and key not in self._keys:
            tips = self.same_species(name)
            return fold(tips[0]) if len(tips) == 1 else key
        return key

    def keys_of(self, names: Sequence[str]) -> list[str]:
        """`key` for many names."""
        distinct = list(set(names))
        return list(map(dict(zip(distinct, self._keyed(distinct), strict=True)).__getitem__, names))

    def _keyed(self, names: Sequence[str]) -> Iterable[str]:
        if self.by_binomial:
            return map(self.key, names)
        folded = fold_all(names)
        return map(self._synonyms.get, folded, folded)

    def knows(self, name: str) -> bool:
        return self.key(name) in self._keys

    def is_name(self, text: str) -> bool:
        """Whether the text is a tip's name and no more. `knows` may find one in a whole line."""
        key = fold(text)
        if key in self._keys or key in self._synonyms:
            return True
        return self.by_binomial and (key in self._binomials or key in self._by_first_words)

    def among(self, cells: Iterable[str]) -> set[str]:
        """The keys of the tips that these cells name."""
        cells = list(cells)
        if not self._has_numbers:  # then a column of numbers can name a tip only in its title
            worded = _without_last_numbers("\t".join(cells))
            cells = cells[: worded.count(b"\t") + 1]
        return self._keys.intersection(self._keyed(list(set(cells) - {""})))

    def check_clear(self, names: Sequence[str]) -> None:
        """Refuse a name that is a synonym of several tips."""
        for name in names if self._unclear else ():
            if tips := self._unclear.get(fold(name)):
                raise InputError(
                    f"'{name}' is given as a synonym of several tips: {listing(tips)}.", "synonyms"
                )


def nodes_by_key(tree: Tree) -> dict[str, list[int]]:
    """The nodes under each folded label. A tip hides an inner node of the same name."""
    found: dict[str, list[int]] = {}
    for node, label in enumerate(tree.labels):
        if label:
            found.setdefault(fold(label), []).append(node)
    return found | {fold(tree.labels[tip]): [tip] for tip in tree.tips.tolist()}


def find_nodes(tree: Tree, names: Iterable[str]) -> list[int]:
    """The tip or labelled inner node of each name."""
    names, nodes = list(names), nodes_by_key(tree)
    unknown = [name for name in names if fold(name) not in nodes]
    if unknown:
        close = suggest(unknown[:1], [label for label in tree.labels if label])
        hint = f" Did you mean '{close[0].tip}'?" if close else ""
        raise InputError(f"The tree has no tip or node called {listing(unknown)}.{hint}")
    shared = [name for name in names if len(nodes[fold(name)]) > 1]
    if shared:
        raise InputError(f"Several nodes of the tree are labelled {listing(shared)}.")
    return [nodes[fold(name)][0] for name in names]
