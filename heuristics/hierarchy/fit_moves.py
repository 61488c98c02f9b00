"""Random changes to a soft hierarchy. Each keeps as much of its function as the new tree can."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from gapless.heuristics.hierarchy.fit_scoring import Fitter, Model
from gapless.heuristics.hierarchy.fit_tree import Chances, Fork, Leaf, Node, Path
from gapless.problems.data import Floats

# A concept grows to this many values, or to as many as there are classes.
MOST_VALUES = 12


class Change(NamedTuple):
    """`new` leads to a new concept, if there is one: its number of values is only a guess."""

    model: Model
    new: Path = ()


def _changed(model: Model, tree: Fork, new: Path = ()) -> Change:
    return Change(model._replace(tree=tree), new)


class Moves:
    """Each move returns None if it does not apply. `appeal` says how often to try an attribute."""

    def __init__(self, fitter: Fitter, appeal: Sequence[float], seed: int) -> None:
        self.fitter, self.appeal = fitter, appeal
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

    def random_tree(self, attributes: int) -> Fork:
        nodes: list[Node] = [*self._unused(set(), max(2, attributes))]
        most_values = min(max(3, self.fitter.classes - 2), MOST_VALUES)
        while True:
            self.random.shuffle(nodes)
            left, right = nodes.pop(), nodes.pop()
            size = self.random.randint(3, most_values) if nodes else self.fitter.classes
            fork = Fork(left, right, self._random_table(left.size, right.size, size))
            if not nodes:
                return fork
            nodes.append(fork)

    def add(self, model: Model) -> Change | None:
        leaves = self._unused(model.tree.attributes, 1)
        return self._graft(model, leaves[0]) if leaves and leaves[0].size > 1 else None

    def add_pair(self, model: Model) -> Change | None:
        """Two attributes may matter together, though neither does alone."""
        if len(leaves := self._unused(model.tree.attributes, 2)) < 2:
            return None
        left, right = leaves
        table = self._random_table(left.size, right.size, self.random.choice((2, 3)))
        return self._graft(model, Fork(left, right, table))

    def drop(self, model: Model) -> Change | None:
        paths = [path for path, node in model.tree.nodes if isinstance(node, Leaf)]
        tree = self._cut(model.tree, self.random.choice(paths))
        return _changed(model, tree) if tree else None

    def regraft(self, model: Model) -> Change | None:
        path, branch = self.random.choice(model.tree.nodes[:-1])
        if (tree := self._cut(model.tree, path)) is None:
            return None
        old_place = path[:-1] if self.random.random() < 0.8 else None
        return self._graft(model._replace(tree=tree), branch, old_place)

    def rotate(self, model: Model) -> Change | None:
        """((a b) c) becomes ((b c) a). Pairs of b and c that act alike share a value."""
        if not (path := self._inner_concept(model.tree)):
            return None
        upper, lower = (
            model.tree.user_of(path),
            model.tree.at(path).facing(self.random.randrange(2)),
        )
        a, b, c = lower.left, lower.right, upper.right
        joint = lower.table @ upper.table.reshape(lower.size, -1)
        columns = joint.reshape(a.size, -1, upper.size).transpose(1, 0, 2)
        weights = np.outer(b.shares, c.shares).ravel()
        size = self.random.choice((lower, upper, b, c)).size + (self.random.random() < 1 / 3)
        size = min(max(2, size), len(columns), MOST_VALUES)
        points = (columns * np.sqrt(a.shares)[:, None]).reshape(len(columns), -1)
        members = self._clusters(points, weights, size)
        concept = Fork(b, c, members.reshape(b.size, c.size, size))
        table = _normalized(members.T * weights) @ columns.reshape(len(columns), -1)
        rotated = Fork(concept, a, table.reshape(size, a.size, upper.size))
        return _changed(model, model.tree.replaced(path[:-1], rotated), (*path[:-1], 0))

    def swap(self, model: Model) -> Change | None:
        """Exchange a node with one that has another user, or with an unused attribute."""
        tree = model.tree
        path, node = self.random.choice(tree.nodes[:-1])
        others = [
            (other_path, other)
            for other_path, other in tree.nodes
            if other_path[: len(path)] != path[: len(other_path)] and other_path[:-1] != path[:-1]
        ]
        others += [((), leaf) for leaf in self._unused(tree.attributes, 3)]
        if not others:
            return None
        other_path, other = self.random.choice(others)
        for place, old, new in ((path, node, other), (other_path, other, node)):
            if place:
                meaning = (self._random_table(new.size, old.size) + old.shares) / 2
                tree = tree.replaced(place, new, meaning)
        return _changed(model, tree)

    def split(self, model: Model, path: Path = ()) -> Change | None:
        """Give a concept one more value, which takes over a part of a frequent one."""
        if not (path := path or self._inner_concept(model.tree)):
            return None
        concept = model.tree.at(path)
        size, cells = concept.size, concept.table.shape[:2]
        if size >= min(max(MOST_VALUES, self.fitter.classes), cells[0] * cells[1]):
            return None
        value = (concept.shares * self.arrays.random(size)).argmax()
        taken = concept.table[:, :, value] * self.arrays.random(cells)
        if self.random.random() < 0.5:
            # A rare exception may hide in a single cell.
            taken = concept.table[:, :, value] * (taken == taken.max())
        table: Floats = np.dstack([concept.table, taken + 0.05]).astype(float)
        table[:, :, value] -= taken
        meaning = np.eye(size + 1, size)
        meaning[size] = 0.7 * meaning[value] + 0.3 * self._random_table(size)
        grown = Fork(concept.left, concept.right, _normalized(table))
        return _changed(model, model.tree.replaced(path, grown, meaning))

    def widen(self, model: Model) -> Change | None:
        """Split a value of a concept, and let its user pass on every pair of values unmerged.

        That makes one table of three inputs, which no chain of small changes may reach.
        """
        path = self._inner_concept(model.tree)
        if len(path) < 2:
            return None
        if self.random.random() < 0.7:
            model = (self.split(model, path) or Change(model)).model
        user = model.tree.at(path[:-1])
        if (pairs := user.left.size * user.right.size) > MOST_VALUES:
            return self.split(model, path[:-1])
        lossless = Fork(user.left, user.right, np.eye(pairs).reshape(user.left.size, -1, pairs))
        meaning = user.table.reshape(pairs, -1)
        return _changed(model, model.tree.replaced(path[:-1], lossless, meaning), path[:-1])

    def merge(self, model: Model, path: Path = ()) -> Change | None:
        """Join two values of a concept that its user hardly tells apart."""
        if not (path := path or self._inner_concept(model.tree)):
            return None
        concept, user = model.tree.at(path), model.tree.user_of(path)
        if (size := concept.size) <= 2:
            return None
        shares = concept.shares + 1e-6
        distances = ((user.table[:, None] - user.table) ** 2).sum(axis=3) @ user.right.shares
        losses = distances / (1 / shares + 1 / shares[:, None])
        losses *= self.arrays.random((size, size)) + 0.2
        losses.flat[:: size + 1] = np.inf
        kept, gone = divmod(int(losses.argmin()), size)
        renaming = np.eye(size)
        renaming[gone, kept] = 1
        renaming = renaming[:, np.arange(size) != gone]
        shrunk = Fork(concept.left, concept.right, concept.table @ renaming)
        return _changed(model, model.tree.replaced(path, shrunk, _normalized(renaming.T * shares)))

    def shake(self, model: Model) -> Change | None:
        """Mostly forget the tables of a concept and of a few levels below it."""

        def shaken(node: Node, depth: int) -> Node:
            if isinstance(node, Leaf) or not depth:
                return node
            table = 0.3 * node.table + 0.7 * self._random_table(*node.table.shape)
            return Fork(shaken(node.left, depth - 1), shaken(node.right, depth - 1), table)

        path, concept = self.random.choice([n for n in model.tree.nodes if isinstance(n[1], Fork)])
        return _changed(
            model, model.tree.replaced(path, shaken(concept, self.random.randint(1, 3)))
        )

    def reorder(self, model: Model) -> Change | None:
        """Move one class to another rank."""
        if len(order := list(model.class_order)) < 3:
            return None
        old, new = self.random.sample(range(len(order)), 2)
        order.insert(new, order.pop(old))
        return Change(model._replace(class_order=tuple(order)))

    def _graft(self, model: Model, branch: Node, avoided: Path | None = None) -> Change | None:
        """Join the branch to a node where it looks promising."""
        scores, forks = self.fitter.grafts(model, branch)
        if not forks:
            return None
        scores += self.arrays.gumbel(size=len(scores)) * (2 + 0.3 * scores.std())
        for site in np.argsort(-scores, kind="stable"):
            path, node = model.tree.nodes[site]
            if path != avoided and node.size > 1:
                # Above the root, it is the old root that becomes an inner concept.
                return _changed(model, model.tree.replaced(path, forks[site]), path or (0,))
        return None

    def _cut(self, tree: Fork, path: Path) -> Fork | None:
        """The tree without a node. Its user's table, averaged over it, is folded into another."""
        user = tree.user_of(path)
        sibling, under_root = user.right, len(path) == 1
        meaning = (user.left.shares @ user.table.reshape(user.left.size, -1)).reshape(-1, user.size)
        if isinstance(sibling, Fork) and (under_root or self.random.random() < 0.5):
            folded = Fork(sibling.left, sibling.right, sibling.table @ meaning)
            return tree.replaced(path[:-1], folded)
        return None if under_root else tree.replaced(path[:-1], sibling, meaning)

    def _clusters(self, points: Chances, weights: Floats, count: int) -> Floats:
        """Each point's soft membership of clusters whose centers lie far apart."""
        distances, nearest = np.empty((len(points), count)), np.ones(len(points))
        for cluster, luck in enumerate(self.arrays.random((count, len(points))) + 0.2):
            center = points[(nearest * weights * luck).argmax()]
            distances[:, cluster] = ((points - center) ** 2).sum(axis=1)
            nearest = np.minimum(nearest, distances[:, cluster])
        return _normalized((distances + 0.02) ** -2)

    def _inner_concept(self, tree: Fork) -> Path:
        paths = [path for path, node in tree.nodes[:-1] if isinstance(node, Fork)]
        return self.random.choice(paths) if paths else ()

    def _unused(self, used: set[int], count: int) -> list[Leaf]:
        """Up to `count` other attributes, drawn by their appeal."""
        leaves = [leaf for leaf in self.fitter.leaves if leaf.attribute not in used]
        leaves.sort(key=lambda leaf: self.random.expovariate(self.appeal[leaf.attribute]))
        return leaves[:count]

    def _random_table(self, *shape: int) -> Floats:
        return _normalized(self.arrays.random(shape) ** 3)


def _normalized(weights: Floats) -> Floats:
    weights = weights + 1e-9
    chances: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return chances
