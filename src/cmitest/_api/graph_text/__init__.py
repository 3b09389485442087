"""Reading a graph from text. Each form is known by how it opens, and has a module."""

import re
from typing import TYPE_CHECKING

from cmitest._api.graph_text import arrows, dot, edge_table, tetrad
from cmitest._api.graph_text.sketch import Sketch
from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from networkx import DiGraph

MAX_TEXT = 2 << 20  # room for every edge among the most nodes, with names of 50 characters


def parse_graph(text: str) -> DiGraph:
    """Unobserved nodes have `latent=True`. An undirected edge is two opposite arcs with `directed=False`."""
    if len(text) > MAX_TEXT:
        raise InputError(f"The graph's text is over the limit of {MAX_TEXT >> 20} MB. Check a part of it at a time.")
    sketch = Sketch(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")))
    form = next((form for form in (dot, tetrad, edge_table) if form.fits(sketch.lines)), arrows)
    form.read(sketch)
    if len(sketch.graph) < 2:
        raise InputError(
            "The graph's text has fewer than 2 nodes. It should hold the edges, such as 'a -> b', not a file's name."
        )
    return sketch.graph
