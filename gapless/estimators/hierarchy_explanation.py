"""A prediction as the path of concept values, from the attributes up to the class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gapless.core.data import Codes, Label
from gapless.problems.hierarchy.model import Hierarchy


class Lookup(NamedTuple):
    """One look-up in a concept's table."""

    concept: str
    inputs: dict[str, Label]
    value: Label

    def __str__(self) -> str:
        inputs = ", ".join(f"{name}={value}" for name, value in self.inputs.items())
        return f"{self.concept}({inputs}) = {self.value}"


@dataclass(frozen=True, repr=False)
class Explanation:
    """`steps` go through `hierarchy`. `unseen` names attributes whose value was stood in for."""

    prediction: Label
    probability: float
    steps: list[Lookup]
    unseen: list[str]
    hierarchy: Hierarchy

    @property
    def values(self) -> dict[str, Label]:
        """The value of every concept, the class last."""
        return {step.concept: step.value for step in self.steps}

    def __repr__(self) -> str:
        lines = [f"{name} is unseen, so its usual value stands in" for name in self.unseen]
        lines += map(str, self.steps)
        outvoted = self.steps[-1].value != self.prediction
        verdict = "but the chances in the tables favor" if outvoted else "predicted:"
        return "\n".join([*lines, f"{verdict} {self.prediction} (p = {self.probability:.2f})"])


def explained(
    hierarchies: Sequence[Hierarchy], codes: Codes, chosen: Sequence[int], chances: Sequence[float]
) -> list[Explanation]:
    """Each row's path through the first hierarchy that gives its chosen class, or else the best."""
    paths = [(each, each.used, each.evaluate(codes)) for each in hierarchies]
    explanations = []
    for row, (choice, chance) in enumerate(zip(chosen, chances, strict=True)):
        agreeing = ((h, used, values) for h, used, values in paths if values[h.root][row] == choice)
        hierarchy, used, values = next(agreeing, paths[0])
        variables = hierarchy.variables
        labels = {node: variables[node].values[column[row]] for node, column in values.items()}
        steps = [
            Lookup(variables[c].name, {variables[i].name: labels[i] for i in c.inputs}, labels[c])
            for c in hierarchy.concepts
        ]
        unseen = [variables[attribute].name for attribute in used if codes[row, attribute] < 0]
        prediction = hierarchy.target.values[choice]
        explanations.append(Explanation(prediction, chance, steps, unseen, hierarchy))
    return explanations
