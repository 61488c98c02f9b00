"""A hierarchy as a DEXi model, the `.dxi` files that DEXi, DEXiWin and DEXiPy read."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from gapless.problems.data import Variable
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.render.blocks import printable


def to_dexi(hierarchy: Hierarchy) -> str:
    variables = hierarchy.variables
    concepts = dict(enumerate(hierarchy.concepts, len(hierarchy.attributes)))
    root = len(variables) - 1
    if not concepts[root].inputs and hierarchy.attributes:
        # DEXi takes an attribute without inputs for a question, so a constant gets an idle input.
        table = np.full(len(variables[0].values), concepts[root].table)
        concepts[root] = Concept((0,), concepts[root].cardinality, table)

    def add(parent: Element, node: int) -> None:
        element = _attribute(parent, variables[node])
        if concept := concepts.get(node):
            cells = "".join(chr(ord("0") + code) for code in concept.table.ravel().tolist())
            SubElement(SubElement(element, "FUNCTION"), "LOW").text = cells
            for source in concept.inputs:
                add(element, source)

    model = Element("DEXi")
    SubElement(model, "NAME").text = _text(hierarchy.target.name)
    # DEXi then takes the leaves of one name for one attribute.
    SubElement(SubElement(model, "SETTINGS"), "LINKING").text = "True"
    add(model, root)
    indent(model)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(model, encoding="unicode")}\n'


def _attribute(parent: Element, variable: Variable) -> Element:
    element = SubElement(parent, "ATTRIBUTE")
    SubElement(element, "NAME").text = _text(variable.name)
    scale = SubElement(element, "SCALE")
    if not variable.ordered:
        SubElement(scale, "ORDER").text = "NONE"
    for value in variable.values:
        SubElement(SubElement(scale, "SCALEVALUE"), "NAME").text = _text(value)
    return element


def _text(label: object) -> str:
    """XML has no way to write control characters, or the two that are not characters."""
    return printable(str(label)).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
