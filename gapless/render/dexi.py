"""A hierarchy as a DEXi model, the `.dxi` files that DEXi, DEXiWin and DEXiPy read."""

from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from gapless.core.data import Variable
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node
from gapless.render.blocks import printable


def to_dexi(hierarchy: Hierarchy) -> str:
    if not (root := hierarchy.root).inputs and hierarchy.attributes:
        # DEXi takes an attribute without inputs for a question, so a constant gets an idle input.
        table = np.full(len(hierarchy.attributes[0].values), root.table)
        hierarchy = replace(hierarchy, root=Concept((0,), root.cardinality, table))

    def add(parent: Element, node: Node) -> None:
        element = _attribute(parent, hierarchy.variables[node])
        if isinstance(node, Concept):
            cells = "".join(chr(ord("0") + code) for code in node.table.ravel().tolist())
            SubElement(SubElement(element, "FUNCTION"), "LOW").text = cells
            for source in node.inputs:
                add(element, source)

    model = Element("DEXi")
    SubElement(model, "NAME").text = _text(hierarchy.target.name)
    # DEXi then takes the leaves of one name for one attribute.
    SubElement(SubElement(model, "SETTINGS"), "LINKING").text = "True"
    add(model, hierarchy.root)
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
