"""A file of trees, recognised by its content. A tree is parsed only when it is asked for."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import overload

from phylopower.errors import InputError, located
from phylopower.io.lazy import lazy
from phylopower.io.limits import Limits
from phylopower.io.reading import Reading
from phylopower.io.source import WORKBOOK_STARTS, Source, decode
from phylopower.io.trees import branch_lengths, rooting
from phylopower.io.trees.burn_in import DEFAULT_BURN_IN, select
from phylopower.io.trees.newick import newick_trees, read_newick
from phylopower.io.trees.nexus import is_nexus, nexus_trees
from phylopower.io.trees.phyloxml import PhyloXml
from phylopower.io.trees.read_tree import ReadTree
from phylopower.io.trees.xml_document import root_tag
from phylopower.trees.tree import Tree

_MATRIX = re.compile(r"datatype\s*=\s*(?:continuous|standard|mixed|restriction)", re.IGNORECASE)
_END = re.compile(r"\bend", re.IGNORECASE)
_THINNED = 100  # a file that is thinned may hold this many times the limit on trees


class TreeFile:
    """Every tree of the file as it is written, and which of them are kept."""

    def __init__(self, source: Source, reading: Reading, limits: Limits) -> None:
        self.name = source.name
        self.format = "Newick"
        self.has_matrix = self.unfinished = False
        selects = reading.tree_number or reading.burn_in or reading.thin
        most = int(limits.trees * (_THINNED if selects else 1 / (1 - DEFAULT_BURN_IN))) + 1
        with located(self.name, "tree"):
            content = source.unpacked(limits)
            if content.startswith(WORKBOOK_STARTS):
                raise InputError("The file is a workbook or a zip archive, and not a tree.")
            text = decode(content)
            found = list(islice(self._find(text, limits), most + 1))
            if not found:
                raise InputError(f"The file holds no tree, read as {self.format}.")
            if len(found) > most:
                limits.check_trees(len(found))
            names, self._readers = [name for name, _ in found], [read for _, read in found]
            self.kept, self.burn_in, self.run_starts = select(names, self._tree, reading)
            limits.check_trees(len(self.kept))
        self.has_default_burn_in = reading.burn_in is None and bool(self.run_starts)

    def __len__(self) -> int:
        return len(self._readers)

    def title(self, index: int) -> str:
        return self.name if len(self) == 1 else f"{self.name}, tree {index + 1:,}"

    def read(self, index: int) -> ReadTree:
        with located(self.title(index), "tree"):
            return self._readers[index]()

    def _tree(self, index: int) -> Tree:
        return self._readers[index]().tree

    def _find(self, text: str, limits: Limits) -> Iterator[tuple[str, Callable[[], ReadTree]]]:
        """Each tree's name, and how to read it."""
        tag = root_tag(text)
        if tag in ("phyloxml", ""):  # XML without an element is malformed, as either reader says
            self.format = "PhyloXML"
            yield from ((name, partial(ReadTree, *read)) for name, read in PhyloXml(text, limits))
        elif tag == "nexml":
            from phylopower.io.trees.nexml import NexmlTrees  # which loads DendroPy

            self.format, document = "NeXML", NexmlTrees(text, limits)
            yield from document
            self.has_matrix = document.has_matrix
        elif tag is not None:
            raise InputError(f"The XML is neither PhyloXML nor NeXML: it starts <{tag[:30]}>.")
        else:
            yield from self._strings(text, limits)

    def _strings(self, text: str, limits: Limits) -> Iterator[tuple[str, Callable[[], ReadTree]]]:
        if is_nexus(text):
            self.format = "NEXUS"
            self.has_matrix = _MATRIX.search(text, 0, 2**20) is not None
            found = nexus_trees(text, limits.tips)
        else:
            found = newick_trees(text)
        tail = 0
        for string in found:
            read = partial(read_newick, string, limits)
            if not string.statement.finished:  # a cut-off file must not pass unseen
                read = partial(ReadTree, *read())
            yield string.name, read
            tail = string.statement.end
        self.unfinished = self.format == "NEXUS" and _END.search(text, tail) is None


class Trees(Sequence[Tree]):
    """The trees that are kept, each read, checked and mended when it is first asked for."""

    def __init__(self, file: TreeFile, reading: Reading) -> None:
        self.file, self._reading = file, reading
        self._mended: dict[int, Tree] = {}

    def __len__(self) -> int:
        return len(self.file.kept)

    @overload
    def __getitem__(self, index: int) -> Tree: ...
    @overload
    def __getitem__(self, index: slice) -> list[Tree]: ...
    def __getitem__(self, index: int | slice) -> Tree | list[Tree]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        at = self.file.kept[index]
        if at not in self._mended:
            read = self.first if at == self.file.kept[0] else self._checked(at)
            with located(self.file.title(at), "tree"):
                tree = rooting.rooted_and_pruned(read, self._reading)
                self._mended[at] = branch_lengths.mend(tree, self._reading)
        return self._mended[at]

    def before_dropping(self, tree: Tree) -> Tree:
        """One of these trees, with the tips that 'drop_tips' took from it."""
        at = next(at for at, mended in list(self._mended.items()) if mended is tree)
        keeping_all = self._reading.model_copy(update={"drop_tips": None})
        with located(self.file.title(at), "tree"):
            return rooting.rooted_and_pruned(self.file.read(at), keeping_all)

    @lazy
    def first(self) -> ReadTree:
        """The first of them as the file has it."""
        return self._checked(self.file.kept[0])

    def _checked(self, at: int) -> ReadTree:
        read = self.file.read(at)
        with located(self.file.title(at), "tree"):
            branch_lengths.check(read.tree)
        return read
