"""A prediction as the path of concept values, from the attributes up to the class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gapless.problems.data import Codes, Label
from gapless.problems.hierarchy.model import Hierarchy


class Step(NamedTuple):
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
    steps: list[Step]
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
    paths = [(each, each.variables, each.used, each.evaluate(codes)) for each in hierarchies]
    explanations = []
    for row, (choice, chance) in enumerate(zip(chosen, chances, strict=True)):
        agreeing = (path for path in paths if path[-1][-1][row] == choice)
        hierarchy, variables, used, values = next(agreeing, paths[0])
        labels = [each.values[column[row]] for each, column in zip(variables, values, strict=True)]
        steps = [
            Step(
                variables[node].name, {variables[i].name: labels[i] for i in c.inputs}, labels[node]
            )
            for node, c in enumerate(hierarchy.concepts, len(hierarchy.attributes))
        ]
        unseen = [variables[attribute].name for attribute in used if codes[row, attribute] < 0]
        prediction = hierarchy.target.values[choice]
        explanations.append(Explanation(prediction, chance, steps, unseen, hierarchy))
    return explanations
