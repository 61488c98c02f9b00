"""What each set of a summary says: its best D-tree, and the attributes that the rest determine."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gapless.core.arrays import combine, first_of_each, renumbered
from gapless.core.data import Floats, Words
from gapless.core.problem import Json
from gapless.problems.entropy.attributes import Attributes, entropy_terms
from gapless.problems.entropy.patterns import described, tree_of

if TYPE_CHECKING:
    from gapless.problems.summary.problem import Sets, Summary

# An attribute is nearly determined if the others prevent this share of the errors that guessing
# its commonest value makes (Goodman and Kruskal's lambda). Being rare is not enough for that.
NEARLY = 0.8
# Mutual informations that agree to this many decimals tie.
_DIGITS = 10


def findings(problem: "Summary", solution: "Sets") -> Json:
    """The facts that docs/summary.md lists under `details`."""
    names, partition = problem.data.names, problem.ranked(solution)
    singles = [members[0] for members in partition if len(members) == 1]
    whole = math.fsum(problem.alone)
    return {
        "bits_alone": whole,
        "share_saved": problem.score(solution) / whole if whole else 0.0,
        "sets": [_of_set(problem, members) for members in partition if len(members) > 1],
        "alone": [names[a] for a in singles if problem.value_counts[a] > 1],
        "constant": [names[a] for a in singles if problem.value_counts[a] == 1],
    }


def _of_set(problem: "Summary", members: Sequence[int]) -> Json:
    table = _Table(problem.data, members)
    return {
        "attributes": table.names,
        "saved": problem.saved(members),
        "combinations": len(table.weights),
        "entropy": float(entropy_terms(table.shares).sum()),
        "tree": table.best_tree(),
        "determined": [found for each in range(len(members)) if (found := table.determined(each))],
    }


class _Table:
    """The combinations of a set's values that occur. Attributes go by their place in the set."""

    def __init__(self, data: Attributes, members: Sequence[int]) -> None:
        combined = data.combinations(members)
        cells = renumbered(combined, int(combined.max()) + 1)
        examples = first_of_each(cells)
        self.names = [data.names[attribute] for attribute in members]
        self.weights = np.zeros(cells.size, dtype=np.int64)
        np.add.at(self.weights, cells.codes, data.weights)
        self.shares = self.weights / data.total
        self.codes = np.array([data.codes(attribute)[examples] for attribute in members])
        self.entropies = data.entropies[list(members)]
        self.information = np.array([self._information(each) for each in range(len(members))])
        # Each value has a random key. The sum of some attributes' keys stands for their values
        # together, so that leaving one out takes a subtraction.
        random = np.random.default_rng(0)
        self.keys = np.array(
            [random.integers(2**64, size=row.max() + 1, dtype=np.uint64)[row] for row in self.codes]
        )
        self.all_keys = self.keys.sum(axis=0)

    def _information(self, attribute: int) -> Floats:
        """An attribute's mutual information with each other one."""
        count, length = self.codes.shape
        span, owners = int(self.codes.max()) + 1, np.repeat(np.arange(count), length)
        own = np.tile(self.codes[attribute], count)
        pairs = combine([(owners, count), (self.codes.ravel(), span), (own, span)], len(owners))
        terms = entropy_terms(np.bincount(pairs.codes, np.tile(self.shares, count)).astype(float))
        joint = np.bincount(owners[first_of_each(pairs)], terms)
        shared = np.maximum(self.entropies[attribute] + self.entropies - joint, 0.0)
        shared[attribute] = 0.0
        return shared  # type: ignore[no-any-return]

    def best_tree(self) -> Json:
        """Chow and Liu's tree by Prim's method, rooted where most information is shared."""
        weights = self.information.round(_DIGITS)
        root = int(self.information.sum(axis=1).round(_DIGITS).argmax())
        nearest, outside = np.full(len(weights), root), np.arange(len(weights)) != root
        best, links = weights[root].copy(), []
        while outside.any():
            node = int(np.where(outside, best, -1).argmax())
            links.append((int(nearest[node]), node))
            outside[node] = False
            closer = weights[node] > best
            best[closer], nearest[closer] = weights[node, closer], node
        saved = math.fsum(self.information[link] for link in links)
        score = math.fsum(self.entropies) - saved
        return described(tree_of(root, links), "d-tree", self.names, score, saved)

    def determined(self, attribute: int) -> Json | None:
        """How well the others predict an attribute, and which of them it takes; None if poorly."""
        blind = self._errors(attribute, np.zeros_like(self.all_keys))
        least = self._errors(attribute, self.all_keys - self.keys[attribute])
        if not blind or (blind - least) / blind < NEARLY:
            return None
        # Take the others by falling information until they do as well as all, then drop spare ones.
        keys, taken = np.zeros_like(self.all_keys), []
        for other in np.argsort(-self.information[attribute].round(_DIGITS), kind="stable"):
            if other != attribute:
                keys += self.keys[other]
                taken.append(other)
                if self._errors(attribute, keys) == least:
                    break
        for other in taken[-2::-1]:
            if self._errors(attribute, keys - self.keys[other]) == least:
                keys -= self.keys[other]
                taken.remove(other)
        return {
            "attribute": self.names[attribute],
            "by": [self.names[other] for other in sorted(taken)],
            "exactly": not least,
            "share_right": 1 - least / int(self.weights.sum()),
        }

    def _errors(self, attribute: int, keys: Words) -> int:
        """The weight of the rows that lack the commonest value among those with the same key."""
        distinct, groups = np.unique(keys, return_inverse=True)
        values = self.codes[attribute]
        pairs = combine([(groups, len(distinct)), (values, values.max() + 1)], len(keys))
        weights, most = np.zeros(pairs.size, np.int64), np.zeros(len(distinct), np.int64)
        np.add.at(weights, pairs.codes, self.weights)
        np.maximum.at(most, groups, weights[pairs.codes])
        return int(self.weights.sum() - most.sum())
