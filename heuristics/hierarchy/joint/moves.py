"""Random changes to a soft hierarchy. Each keeps as much of its function as the new tree can.

The odds and mixing shares here only shape the proposals. The score decides which are kept.
"""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.heuristics.hierarchy.joint.scoring import Fitter, Model
from gapless.heuristics.hierarchy.joint.soft_trees import (
    Chances,
    Path,
    concept_at,
    facing,
    replaced,
    sites,
    soft,
    user_of,
)
from gapless.problems.hierarchy.model import Concept, Node, attributes_of

# A concept grows to this many values, or to as many as there are classes.
MOST_VALUES = 12


class Change(NamedTuple):
    """`new` leads to a new concept, if there is one: its number of values is only a guess."""

    model: Model
    new: Path = ()


def _changed(model: Model, tree: Concept, new: Path = ()) -> Change:
    return Change(model._replace(tree=tree), new)


class Moves:
    """Each move returns None if it does not apply. `appeal` says how often to try an attribute."""

    def __init__(self, fitter: Fitter, appeal: Sequence[float], seed: int) -> None:
        self.fitter, self.appeal = fitter, appeal
        self.size, self.shares = fitter.size, fitter.shares
        self.random, self.arrays = Random(seed), np.random.default_rng(seed)
        self._frequencies = {
            self.add: 3.0,
            self.add_pair: 0.5,
            self.drop: 1.0,
            self.regraft: 3.0,
            self.rotate: 3.0,
            self.swap: 1.0,
            self.split: 1.0,
            self.widen: 1.0,
            self.merge: 1.5,
            self.shake: 1.0,
            self.reorder: 1.0,
        }

    def any(self, model: Model) -> Change | None:
        (move,) = self.random.choices(list(self._frequencies), list(self._frequencies.values()))
        return move(model)

    def random_tree(self, attributes: int) -> Concept:
        nodes: list[Node] = [*self._unused(set(), max(2, attributes))]
        most_values = min(max(3, self.fitter.classes - 2), MOST_VALUES)
        while True:
            self.random.shuffle(nodes)
            left, right = nodes.pop(), nodes.pop()
            size = self.random.randint(3, most_values) if nodes else self.fitter.classes
            concept = self._random_concept((left, right), size)
            if not nodes:
                return concept
            nodes.append(concept)

    def add(self, model: Model) -> Change | None:
        leaves = self._unused(attributes_of(model.tree), 1)
        return self._graft(model, leaves[0]) if leaves and self.size(leaves[0]) > 1 else None

    def add_pair(self, model: Model) -> Change | None:
        """Two attributes may matter together, though neither does alone."""
        if len(leaves := self._unused(attributes_of(model.tree), 2)) < 2:
            return None
        return self._graft(model, self._random_concept(tuple(leaves), self.random.choice((2, 3))))

    def drop(self, model: Model) -> Change | None:
        paths = [path for path, node in sites(model.tree) if isinstance(node, int)]
        tree = self._cut(model.tree, self.random.choice(paths))
        return _changed(model, tree) if tree else None

    def regraft(self, model: Model) -> Change | None:
        path, branch = self.random.choice(sites(model.tree)[:-1])
        if (tree := self._cut(model.tree, path)) is None:
            return None
        old_place = path[:-1] if self.random.random() < 0.8 else None
        return self._graft(model._replace(tree=tree), branch, old_place)

    def rotate(self, model: Model) -> Change | None:
        """((a b) c) becomes ((b c) a). Pairs of b and c that act alike share a value."""
        if not (path := self._inner_concept(model.tree)):
            return None
        upper = user_of(model.tree, path)
        lower = facing(concept_at(model.tree, path), self.random.randrange(2))
        (a, b), (_, c) = lower.inputs, upper.inputs
        joint = lower.table @ upper.table.reshape(lower.cardinality, -1)
        columns = joint.reshape(self.size(a), -1, upper.cardinality).transpose(1, 0, 2)
        weights = np.outer(self.shares(b), self.shares(c)).ravel()
        size = self.size(self.random.choice((lower, upper, b, c))) + (self.random.random() < 1 / 3)
        size = min(max(2, size), len(columns), MOST_VALUES)
        points = (columns * np.sqrt(self.shares(a))[:, None]).reshape(len(columns), -1)
        members = self._clusters(points, weights, size)
        concept = soft((b, c), members.reshape(self.size(b), -1, size))
        table = _normalized(members.T * weights) @ columns.reshape(len(columns), -1)
        rotated = soft((concept, a), table.reshape(size, -1, upper.cardinality))
        return _changed(model, replaced(model.tree, path[:-1], rotated), (*path[:-1], 0))

    def swap(self, model: Model) -> Change | None:
        """Exchange a node with one that has another user, or with an unused attribute."""
        tree = model.tree
        path, node = self.random.choice(sites(tree)[:-1])
        others = [
            (other_path, other)
            for other_path, other in sites(tree)
            if other_path[: len(path)] != path[: len(other_path)] and other_path[:-1] != path[:-1]
        ]
        others += [((), leaf) for leaf in self._unused(attributes_of(tree), 3)]
        if not others:
            return None
        other_path, other = self.random.choice(others)
        for place, old, new in ((path, node, other), (other_path, other, node)):
            if place:
                guess = self._random_table(self.size(new), self.size(old))
                tree = replaced(tree, place, new, (guess + self.shares(old)) / 2)
        return _changed(model, tree)

    def split(self, model: Model, path: Path = ()) -> Change | None:
        """Give a concept one more value, which takes over a part of a frequent one."""
        if not (path := path or self._inner_concept(model.tree)):
            return None
        concept = concept_at(model.tree, path)
        size, cells = concept.cardinality, concept.table.shape[:2]
        if size >= min(max(MOST_VALUES, self.fitter.classes), cells[0] * cells[1]):
            return None
        value = (self.shares(concept) * self.arrays.random(size)).argmax()
        taken = concept.table[:, :, value] * self.arrays.random(cells)
        if self.random.random() < 0.5:
            # A rare exception may hide in a single cell.
            taken = concept.table[:, :, value] * (taken == taken.max())
        table: Floats = np.dstack([concept.table, taken + 0.05]).astype(float)
        table[:, :, value] -= taken
        meaning = np.eye(size + 1, size)
        meaning[size] = 0.7 * meaning[value] + 0.3 * self._random_table(size)
        grown = soft(concept.inputs, _normalized(table))
        return _changed(model, replaced(model.tree, path, grown, meaning))

    def widen(self, model: Model) -> Change | None:
        """Split a value of a concept, and let its user pass on every pair of values unmerged.

        That makes one table of three inputs, which no chain of small changes may reach.
        """
        path = self._inner_concept(model.tree)
        if len(path) < 2:
            return None
        if self.random.random() < 0.7:
            model = (self.split(model, path) or Change(model)).model
        user = concept_at(model.tree, path[:-1])
        if (pairs := math.prod(user.table.shape[:2])) > MOST_VALUES:
            return self.split(model, path[:-1])
        lossless = soft(user.inputs, np.eye(pairs).reshape(len(user.table), -1, pairs))
        meaning = user.table.reshape(pairs, -1)
        return _changed(model, replaced(model.tree, path[:-1], lossless, meaning), path[:-1])

    def merge(self, model: Model, path: Path = ()) -> Change | None:
        """Join two values of a concept that its user hardly tells apart."""
        if not (path := path or self._inner_concept(model.tree)):
            return None
        concept, user = concept_at(model.tree, path), user_of(model.tree, path)
        if (size := concept.cardinality) <= 2:
            return None
        shares, beside = self.shares(concept) + 1e-6, self.shares(user.inputs[1])
        distances = ((user.table[:, None] - user.table) ** 2).sum(axis=3) @ beside
        losses = distances / (1 / shares + 1 / shares[:, None])
        losses *= self.arrays.random((size, size)) + 0.2
        losses.flat[:: size + 1] = np.inf
        kept, gone = divmod(int(losses.argmin()), size)
        renaming = np.eye(size)
        renaming[gone, kept] = 1
        renaming = renaming[:, np.arange(size) != gone]
        shrunk = soft(concept.inputs, concept.table @ renaming)
        return _changed(model, replaced(model.tree, path, shrunk, _normalized(renaming.T * shares)))

    def shake(self, model: Model) -> Change | None:
        """Mostly forget the tables of a concept and of a few levels below it."""

        def shaken(node: Node, depth: int) -> Node:
            if isinstance(node, int) or not depth:
                return node
            table = 0.3 * node.table + 0.7 * self._random_table(*node.table.shape)
            return soft(tuple(shaken(source, depth - 1) for source in node.inputs), table)

        path = self.random.choice(_concept_paths(model.tree))
        concept = shaken(concept_at(model.tree, path), self.random.randint(1, 3))
        return _changed(model, replaced(model.tree, path, concept))

    def reorder(self, model: Model) -> Change | None:
        """Move one class to another rank."""
        if len(order := list(model.class_order)) < 3:
            return None
        old, new = self.random.sample(range(len(order)), 2)
        order.insert(new, order.pop(old))
        return Change(model._replace(class_order=tuple(order)))

    def _graft(self, model: Model, branch: Node, avoided: Path | None = None) -> Change | None:
        """Join the branch to a node where it looks promising."""
        scores, joins = self.fitter.grafts(model, branch)
        if not joins:
            return None
        scores += self.arrays.gumbel(size=len(scores)) * (2 + 0.3 * scores.std())
        candidates = sites(model.tree)
        for site in np.argsort(-scores, kind="stable"):
            path, node = candidates[site]
            if path != avoided and self.size(node) > 1:
                # Above the root, it is the old root that becomes an inner concept.
                return _changed(model, replaced(model.tree, path, joins[site]), path or (0,))
        return None

    def _cut(self, tree: Concept, path: Path) -> Concept | None:
        """The tree without a node. Its user's table, averaged over it, is folded into another."""
        user = user_of(tree, path)
        (node, sibling), under_root = user.inputs, len(path) == 1
        averaged = self.shares(node) @ user.table.reshape(len(user.table), -1)
        meaning = averaged.reshape(-1, user.cardinality)
        if isinstance(sibling, Concept) and (under_root or self.random.random() < 0.5):
            folded = soft(sibling.inputs, sibling.table @ meaning)
            return replaced(tree, path[:-1], folded)
        return None if under_root else replaced(tree, path[:-1], sibling, meaning)

    def _clusters(self, points: Chances, weights: Floats, count: int) -> Floats:
        """Each point's soft membership of clusters whose centers lie far apart."""
        distances, nearest = np.empty((len(points), count)), np.ones(len(points))
        for cluster, luck in enumerate(self.arrays.random((count, len(points))) + 0.2):
            center = points[(nearest * weights * luck).argmax()]
            distances[:, cluster] = ((points - center) ** 2).sum(axis=1)
            nearest = np.minimum(nearest, distances[:, cluster])
        return _normalized((distances + 0.02) ** -2)

    def _inner_concept(self, tree: Concept) -> Path:
        paths = _concept_paths(tree)[:-1]
        return self.random.choice(paths) if paths else ()

    def _unused(self, used: set[int], count: int) -> list[int]:
        """Up to `count` other attributes, drawn by their appeal."""
        leaves = [leaf for leaf in range(len(self.appeal)) if leaf not in used]
        leaves.sort(key=lambda leaf: self.random.expovariate(self.appeal[leaf]))
        return leaves[:count]

    def _random_concept(self, inputs: tuple[Node, ...], size: int) -> Concept:
        return soft(inputs, self._random_table(*map(self.size, inputs), size))

    def _random_table(self, *shape: int) -> Floats:
        return _normalized(self.arrays.random(shape) ** 3)


def _concept_paths(tree: Concept) -> list[Path]:
    return [path for path, node in sites(tree) if isinstance(node, Concept)]


def _normalized(weights: Floats) -> Floats:
    weights = weights + 1e-9
    chances: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return chances
