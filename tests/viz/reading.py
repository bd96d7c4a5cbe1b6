"""Reading a graph's picture back from its SVG."""

from xml.etree import ElementTree

from tinygrad_edu.viz.graphs.boxes import diagram


def text_of(element):
    return " ".join(" ".join(e.text or "" for e in element.findall(".//{*}text")).split())


class Drawn:
    """The text of each part of a picture, looked up by the ids that its Diagram gives."""

    def __init__(self, root, grads=None, **options):
        self.diagram = diagram(root, grads, **options)
        svg = ElementTree.fromstring(self.diagram.picture.pipe("svg"))
        groups = svg.findall(".//{*}g")
        self.text = text_of(svg)
        self.parts = {group.get("id"): text_of(group) for group in groups}
        self.frames = sorted(text_of(group) for group in groups if group.get("class") == "cluster")
        self.box_count = sum(g.get("class") == "node" and g.get("id")[1].isdigit() for g in groups)

    def box(self, node):
        return self.parts[self.diagram.box_ids[node]]

    def value(self, node):
        return self.parts[f"a_{self.diagram.box_ids[node]}_value"]

    def grad(self, node):
        return self.parts[f"a_{self.diagram.box_ids[node]}_grad"]

    def arrow(self, node, position):
        return self.parts[self.diagram.edge_ids[node, position]]

    def slope(self, node, position):
        return self.parts[f"a_{self.diagram.edge_ids[node, position]}_slope"]
