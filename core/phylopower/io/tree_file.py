"""A file of trees, recognised by its content. A tree is parsed only when it is asked for."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from phylopower.errors import InputError, blaming
from phylopower.io.grids import WORKBOOK_STARTS
from phylopower.io.limits import Limits
from phylopower.io.newick import ReadTree, newick_trees, read_newick
from phylopower.io.nexus import is_nexus, nexus_trees
from phylopower.io.reading import Reading
from phylopower.io.source import Source, decode
from phylopower.io.xml_trees import XmlTrees

_XML = re.compile(r"\s*<")
_MATRIX = re.compile(r"datatype\s*=\s*(?:continuous|standard)", re.IGNORECASE)
_END = re.compile(r"\bend", re.IGNORECASE)
_THINNED = 100  # a file that is thinned may hold this many times the limit on trees


class TreeFile:
    def __init__(self, source: Source, reading: Reading, limits: Limits) -> None:
        self.name = source.name
        self.format = "Newick"
        self.has_matrix = self.unfinished = False
        selects = reading.tree_number or reading.burn_in or reading.thin
        most = limits.trees * (_THINNED if selects else 1)
        with blaming(self.name, "tree"):
            content = source.unpacked(limits)
            if content.startswith(WORKBOOK_STARTS):
                raise InputError("The file is a workbook or a zip archive, and not a tree.")
            text = decode(content)
            self._readers = list(islice(self._find(text, limits), most + 1))
            if not self._readers:
                raise InputError(f"The file holds no tree, read as {self.format}.")
            if len(self._readers) > most:
                limits.check_trees(len(self._readers))
            self.kept = _kept(len(self._readers), reading)
            limits.check_trees(len(self.kept))

    def __len__(self) -> int:
        return len(self._readers)

    def title(self, index: int) -> str:
        return self.name if len(self) == 1 else f"{self.name}, tree {index + 1:,}"

    def read(self, index: int) -> ReadTree:
        with blaming(self.title(index), "tree"):
            return self._readers[index]()

    def _find(self, text: str, limits: Limits) -> Iterator[Callable[[], ReadTree]]:
        if _XML.match(text):
            document = XmlTrees(text.lstrip(), limits)
            for tree in document:
                yield partial(ReadTree, *tree)
            self.format = document.format
            return
        if is_nexus(text):
            self.format = "NEXUS"
            self.has_matrix = _MATRIX.search(text, 0, 2**20) is not None
            found = nexus_trees(text, limits.tips)
        else:
            found = ((statement, {}) for statement in newick_trees(text))
        tail = 0
        for statement, translate in found:
            read = partial(read_newick, statement, translate, limits)
            if not statement.finished:  # a cut-off file must not pass unseen
                read = partial(ReadTree, *read())
            yield read
            tail = statement.end
        self.unfinished = self.format == "NEXUS" and _END.search(text, tail) is None


def _kept(count: int, reading: Reading) -> range:
    """The indices of the trees that the choice, or the burn-in and thinning, leave."""
    number, burn_in = reading.tree_number, reading.burn_in or 0
    if number is not None:
        if burn_in or reading.thin:
            raise InputError("Give either 'tree_number', or 'burn_in' and 'thin'.", "tree_number")
        if number > count:
            raise InputError(
                f"There is no tree {number:,}: the file holds {count:,}.", "tree_number"
            )
        return range(number - 1, number)
    skipped = int(burn_in * count + 1e-9 if burn_in < 1 else burn_in)
    if burn_in > 1 and skipped != burn_in:
        raise InputError("'burn_in' is a fraction below 1 or a whole number of trees.", "burn_in")
    if skipped >= count:
        raise InputError(
            f"A burn-in of {skipped:,} leaves none of the file's {count:,} trees.", "burn_in"
        )
    return range(skipped, count, reading.thin or 1)
