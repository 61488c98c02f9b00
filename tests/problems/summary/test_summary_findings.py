"""The summary problem's rules, and its findings against their definitions."""

import random
from collections import Counter
from itertools import combinations

import networkx as nx
import pytest
from brute_force import summary as brute

import gapless
from gapless.problems.summary.findings import NEARLY
from gapless.problems.summary.problem import Summary


def posed(rows, max_size=None, weights=None):
    columns = {f"a{j}": column for j, column in enumerate(zip(*rows, strict=True))}
    return Summary(gapless.read(columns, "attributes", weight=weights), max_size)


def errors(rows, attribute, given):
    cells = Counter((tuple(row[j] for j in given), row[attribute]) for row in rows)
    most = Counter()
    for (key, _), count in cells.items():
        most[key] = max(most[key], count)
    return len(rows) - most.total()


@pytest.mark.parametrize("seed", range(25))
def test_the_findings_follow_their_definitions(seed):
    rows, members = brute.random_rows(random.Random(seed), 40, 5), range(5)
    problem = posed(rows)
    [facts] = problem.findings([members])["sets"]
    data, graph = problem.data, nx.Graph()
    for pair in combinations(members, 2):
        graph.add_edge(*pair, weight=data.entropies[list(pair)].sum() - data.entropy(pair))
    assert facts["tree"]["saved"] == pytest.approx(nx.maximum_spanning_tree(graph).size("weight"))
    edges = [[int(name[1:]) for name in edge] for edge in facts["tree"]["edges"]]
    assert nx.is_arborescence(nx.DiGraph(edges))
    assert sum(graph.edges[edge]["weight"] for edge in edges) == pytest.approx(
        facts["tree"]["saved"]
    )
    assert facts["combinations"] == len(set(rows))
    stated = {int(each["attribute"][1:]): each for each in facts["determined"]}
    for j in members:
        blind, least = errors(rows, j, []), errors(rows, j, set(members) - {j})
        assert (j in stated) == (blind > 0 and (blind - least) / blind >= NEARLY)
        if j in stated:
            by = {int(name[1:]) for name in stated[j]["by"]}
            assert errors(rows, j, by) == least < min(errors(rows, j, by - {k}) for k in by)
            assert stated[j]["exactly"] == (least == 0)
            assert stated[j]["share_right"] == pytest.approx(1 - least / len(rows))


@pytest.mark.parametrize("max_size", [None, 1, 2, 3])
def test_the_plain_bound_holds(max_size):
    # Copies of one attribute come closest to it.
    for rows in [[(j % 2,) * 6 for j in range(400)], brute.random_rows(random.Random(1), 50, 6)]:
        assert posed(rows, max_size).plain_bound() >= brute.optimum(rows, max_size) - 1e-9


@pytest.mark.parametrize(
    ("sets", "fault"),
    [
        ([["a0", "a1"]], "'a2' is in no set"),
        ([["a0", "a1"], ["a1", "a2"]], "'a1' is there twice"),
        ([["a0", "a1", "a2"]], "more than 2"),
        ([["a0", "a1"], ["a2"], []], "empty"),
        ([["a0", "a1"], ["a2", "b"]], "no attribute 'b'"),
        (["a0", "a1", "a2"], "list of names"),
    ],
)
def test_what_is_no_partition_is_refused(sets, fault):
    problem = posed([(0, 0, 1), (1, 1, 1)], 2)
    with pytest.raises(gapless.InvalidSolutionError, match=fault):
        problem.score(problem.parse({"sets": sets}))
