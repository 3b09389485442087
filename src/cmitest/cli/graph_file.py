"""Reading a graph from lines of `a -> b`."""

import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from cmitest._api.claims import check_nodes, read_dag
from cmitest._core import InputError
from cmitest.cli.cells import trim

if TYPE_CHECKING:
    from networkx import DiGraph

MAX_BYTES = 2 << 20  # room for every edge among the most nodes, with names of 50 characters
ARROW = re.compile("--?>|→")
OTHER_EDGE = re.compile(r"<-|←|↔|\s-{2,}\s")


def read_graph(path: Path) -> "DiGraph":
    """A line is an edge, a chain of them, one node, or a comment that starts with #."""
    import networkx as nx

    graph = nx.DiGraph()
    for number, line in enumerate(map(trim, _text(path).splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        names = [name.strip() for name in ARROW.split(line)]
        if not all(names) or OTHER_EDGE.search(line):
            raise InputError(
                f"Line {number} of {path} is not of the form 'parent -> child': {line!r:.60}. Point each arrow to "
                "the right. For a common cause that was not measured, add a node and name it in --unobserved."
            )
        graph.add_nodes_from(names)
        graph.add_edges_from(pairwise(names))
        check_nodes(len(graph))
    if len(graph) < 2:
        raise InputError(f"{path} has fewer than 2 nodes. Write a line such as 'a -> b' for each edge.")
    return read_dag(graph)


def _text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a graph. Give --dag lines of 'a -> b'.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the graph in that encoding.") from None
