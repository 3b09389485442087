"""A learned graph, and the forms in which it is handed on."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from cmitest._api.graph_plots import plot_dag

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from networkx import DiGraph

_KEYWORDS = {"dag", "digraph", "edge", "graph", "mag", "node", "pag", "pdag", "strict", "subgraph"}


@dataclass(frozen=True, eq=False, repr=False)
class LearnedGraph:
    """What `learn_graph` returns: an equivalence class, or CPDAG. It prints as dagitty's text.

    Attributes
    ----------
    nodes
        The labels of the columns, in the table's order.
    edges
        A row for each edge, strongest first: `source`, `target`, whether it is `directed`, and the `pvalue` of its
        test given the target's other parents. `slope`, `slope_low` and `slope_high` are the target's slope on the
        source given the same, with its 95% interval. An undirected edge is listed the way in which it was tested.
        With `resamples`, `stability` is the share of half-samples in which the two are joined.
    """

    nodes: tuple[Hashable, ...]
    edges: pd.DataFrame

    def to_networkx(self) -> "DiGraph":
        """A `DiGraph` whose arcs have `directed`, `pvalue` and any `stability`. An undirected edge is two arcs."""
        import networkx as nx

        graph = nx.empty_graph(self.nodes, nx.DiGraph)
        symmetric = self.edges.filter(["directed", "pvalue", "stability"]).to_dict("records")
        for source, target, attributes in zip(self.edges["source"], self.edges["target"], symmetric, strict=True):
            graph.add_edge(source, target, **attributes)
            if not attributes["directed"]:
                graph.add_edge(target, source, **attributes)
        return graph

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw it from left to right, as `plot_dag` does. An edge is paler the lower its stability."""
        return plot_dag(self, ax=ax)

    def __repr__(self) -> str:
        ends = zip(self.edges["source"], self.edges["target"], self.edges["directed"], strict=True)
        lines = [
            f"{_name(a)} -> {_name(b)}" if directed else " -- ".join(sorted(map(_name, (a, b))))
            for a, b, directed in ends
        ]
        alone = set(self.nodes).difference(self.edges["source"], self.edges["target"])
        return "\n".join(["pdag {", *sorted(lines), *sorted(map(_name, alone)), "}"])


def _name(label: Hashable) -> str:
    name = str(label)
    if re.fullmatch(r"\w+", name, re.ASCII) and name.lower() not in _KEYWORDS:
        return name
    return '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'
