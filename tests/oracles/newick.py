"""Random trees, and a plain recursive reader of the simplest Newick."""

import re

import numpy as np

from phylopower.trees.tree import Tree


def random_tree(rng, nodes, names=None):
    """Any shape, with polytomies and one-child nodes, and lengths over many magnitudes."""
    parent, path = [-1], [0]
    for node in range(1, nodes):
        if node == nodes - 1:
            del path[1:]  # so that there are two tips
        del path[max(1, len(path) - rng.choice([0, 0, 1, 1, 2, 5])) :]
        parent.append(path[-1])
        path.append(node)
    length = 10 ** rng.uniform(-7, 3, nodes)
    length[0] = 0
    inner = set(parent)
    name = names or (lambda node: f"t{node}")
    labels = ["" if node in inner and rng.random() < 0.6 else name(node) for node in range(nodes)]
    return Tree(np.array(parent), length, tuple(labels))


def read_plainly(text):
    tokens = re.findall(r"[(),:;]|[^(),:;]+", text)[::-1]
    parent, length, labels = [], [], []

    def clade(above):
        node = len(parent)
        parent.append(above), length.append(0.0), labels.append("")
        if tokens[-1] == "(":
            while tokens.pop() != ")":
                clade(node)
        if tokens[-1] not in "(),:;":
            labels[node] = tokens.pop()
        if tokens[-1] == ":":
            tokens.pop()
            length[node] = float(tokens.pop())

    clade(-1)
    return Tree(np.array(parent), np.array(length), tuple(labels))
