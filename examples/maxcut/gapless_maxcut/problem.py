"""The problem. A solution has a 0 or a 1 for each vertex: its side of the cut."""

import gapless


class MaxCut(gapless.Problem[list[int]]):
    """Split a graph's vertices in two, so that the most edges run between the sides."""

    sense = "max"
    objective = "cut edges"

    def __init__(self, graph: "gapless.Graph", least_side: int = 0) -> None:
        self.size = len(graph.vertices)
        self.edges: list[list[int]] = graph.edges.tolist()
        self.least_side = least_side

    def score(self, solution: list[int]) -> int:
        if len(solution) != self.size or not set(solution) <= {0, 1}:
            raise gapless.InvalidSolutionError("every vertex needs the side 0 or 1")
        if not self.allows(sum(solution)):
            raise gapless.InvalidSolutionError(f"a side has fewer than {self.least_side} vertices")
        return sum(solution[u] != solution[v] for u, v in self.edges)

    def allows(self, ones: int) -> bool:
        """Whether so many vertices may be on side 1."""
        return min(ones, self.size - ones) >= self.least_side

    def plain_bound(self) -> int:
        return len(self.edges)
