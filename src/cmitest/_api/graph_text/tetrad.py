"""Tetrad's text, which causal-learn also prints: a list of nodes, and then numbered edges."""

import re

from cmitest._api.graph_text.sketch import MARKS, Sketch

_NODES, _EDGES = "Graph Nodes:", "Graph Edges:"
_REMARKS = re.compile(r"(?:Graph (?:Node )?Attributes|(?:Ambiguous|Underline|Dotted underline) triples.*):")
# An edge may be followed by its properties, and by its frequencies in a bootstrap.
_EDGE = re.compile(r"(?:\d+\. )?(.+?) ([<o-]-[>o-]) (.+?)(?: (?:dd|nl|pd|pl))*(?: ?\[.*)?")


def fits(lines: list[str]) -> bool:
    return _NODES in map(str.strip, lines)


def read(sketch: Sketch) -> None:
    section = None  # above the nodes, Tetrad's command writes its settings
    for line in (" ".join(line.split()) for line in sketch):
        if line == _NODES and len(sketch.graph):
            raise sketch.error("A second graph starts here. Keep one.")
        if line in (_NODES, _EDGES) or _REMARKS.fullmatch(line):
            section = line
        elif line and section == _NODES:
            _read_nodes(line, sketch)
        elif line and section == _EDGES:
            _read_edge(line, sketch)


def _read_nodes(line: str, sketch: Sketch) -> None:
    if _EDGE.fullmatch(line):
        raise sketch.error(f"Edges go below a line {_EDGES!r}.")
    for name in filter(None, map(str.strip, re.split("[;,]", line))):
        latent, selected = (name[0] + name[-1] == brackets for brackets in ("()", "[]"))
        sketch.node(name[1:-1] if latent else name, latent, selected)


def _read_edge(line: str, sketch: Sketch) -> None:
    found = _EDGE.fullmatch(line)
    if not found or found[1] not in sketch.graph or found[3] not in sketch.graph:
        raise sketch.error(f"Write an edge as '1. a --> b', between two of the names under {_NODES!r}.")
    sketch.link(found[1], MARKS[found[2]], found[3])
