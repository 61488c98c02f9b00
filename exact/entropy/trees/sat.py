"""Lists low trees with a SAT solver, whose UNSAT proves the list complete.

A model picks nodes, one root, and a parent for every other node. Cycles and high subtrees are
forbidden as they turn up, and each low tree is listed and then blocked.
"""

from collections.abc import Iterator
from functools import cache

from gapless.core.budget import Budget
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.counting.partition import new_partition, stacked
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.sets.sat import PROOF, at_most
from gapless.exact.entropy.trees.branches import modelled_links
from gapless.exact.sat import new_solver, run_sat
from gapless.problems.entropy.patterns import Pattern, score_of, tree_of
from gapless.problems.entropy.problem import Enumeration

_BLOCK = 256


class _Encoding:
    """Variables from 1 up: the nodes, the roots, the (parent, child) links, then D-trees' edges."""

    def __init__(self, problem: Enumeration, budget: Budget) -> None:
        self.problem, self.count = problem, len(relevant(problem).data)
        self.links = list(modelled_links(relevant(problem).data, problem.limit, budget))
        self.link = {link: 2 * self.count + 1 + index for index, link in enumerate(self.links)}
        # What a link says about the score. A D-tree's direction says nothing.
        self.edge, self.top = self.link, 2 * self.count + len(self.links)
        if problem.kind == "d-tree":
            either = {
                link: min(each, self.link.get(link[::-1], each)) for link, each in self.link.items()
            }
            self.edge = {link: each + len(self.links) for link, each in either.items()}
            self.top += len(self.links)

    def node(self, attribute: int) -> int:
        return attribute + 1

    def root(self, attribute: int) -> int:
        return self.count + attribute + 1

    def clauses(self) -> Iterator[list[int]]:
        attributes = range(self.count)
        reasons = [[self.root(attribute)] for attribute in attributes]
        for (parent, child), link in self.link.items():
            reasons[child].append(link)
            yield [-link, self.node(parent)]
            yield [-link, self.edge[parent, child]]
            if (child, parent) in self.link:
                yield [-link, -self.link[child, parent]]
        for attribute, ways_in in enumerate(reasons):
            yield [-self.node(attribute), *ways_in]
            yield from ([-way, self.node(attribute)] for way in ways_in)
            yield from self._at_most(ways_in, 1)
            if self.problem.kind == "d-tree":
                yield from (
                    [-self.root(attribute), -self.node(lower)] for lower in range(attribute)
                )
        roots = [self.root(attribute) for attribute in attributes]
        yield roots
        yield from self._at_most(roots, 1)
        yield from self._at_most([self.node(each) for each in attributes], self.problem.most)

    def _at_most(self, variables: list[int], most: int) -> list[list[int]]:
        clauses, self.top = at_most(variables, most, self.top)
        return clauses

    def decode(self, model: list[int]) -> tuple[Pattern, list[tuple[int, int]]]:
        """The tree at the root, and the links that it does not reach, which hold a cycle."""
        root = max(model[self.count : 2 * self.count]) - self.root(0)
        first = 2 * self.count
        links = [
            self.links[each - first - 1]
            for each in model[first : first + len(self.links)]
            if each > 0
        ]
        tree = tree_of(root, links)
        return tree, [link for link in links if link[1] not in tree.nodes]

    def other_than(self, tree: Pattern) -> list[int]:
        outside = [self.node(each) for each in range(self.count) if each not in tree.nodes]
        return [-self.root(tree.nodes[0]), *(-self.link[link] for link in tree.links()), *outside]


def _subtrees(tree: Pattern) -> Iterator[Pattern]:
    """The trees with one node less. None of them scores more."""
    links = tree.links()
    for position in reversed(range(1, len(tree.nodes))):
        if position not in tree.parents:
            yield tree_of(tree.nodes[0], links[: position - 1] + links[position:])
    if tree.parents.count(0) == 1:
        yield tree_of(tree.nodes[1], links[1:])


def _cycle(links: list[tuple[int, int]]) -> list[tuple[int, int]]:
    parent_of = {child: parent for parent, child in links}
    trail = [links[0][1]]
    while parent_of[trail[-1]] not in trail:
        trail.append(parent_of[trail[-1]])
    return [(parent_of[node], node) for node in trail[trail.index(parent_of[trail[-1]]) :]]


@lister
def sat(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    encoding, partition = _Encoding(problem, budget), new_partition(relevant(problem).data)

    @cache
    def entropy(attributes: frozenset[int]) -> float:
        return float(stacked(partition, sorted(attributes))[-1])

    def score(tree: Pattern) -> float:
        return score_of(tree, problem.kind, lambda nodes: entropy(frozenset(nodes)))

    def minimal_high(tree: Pattern) -> Pattern:
        while higher := next((t for t in _subtrees(tree) if score(t) > problem.limit), None):
            tree = higher
        return tree

    found: dict[Pattern, float] = {}
    with new_solver() as solver:
        for clause in encoding.clauses():
            if budget.stopped:
                return None
            solver.add_clause(clause)
        while satisfiable := run_sat(solver, budget):
            tree, stray = encoding.decode(solver.get_model())
            if stray:
                solver.add_clause([-encoding.edge[link] for link in _cycle(stray)])
            elif (bits := score(tree)) > problem.limit:
                solver.add_clause([-encoding.edge[link] for link in minimal_high(tree).links()])
            else:
                solver.add_clause(encoding.other_than(tree))
                found[tree] = bits
                if len(found) == _BLOCK:
                    collector.add_patterns(found)
                    found = {}
    collector.add_patterns(found)
    return PROOF if satisfiable is False else None
