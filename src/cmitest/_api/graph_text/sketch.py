"""The graph that a text describes, as it is built up. Every form adds its nodes and edges here."""

from collections.abc import Iterator
from dataclasses import dataclass

from cmitest._runtime.errors import InputError

MAX_NODES = 200  # up to 19,900 tests, as for all pairs of that many columns
MAX_LINKS = 100_000  # counting repeats, since `{a b c} -> {d e f}` can say a great many in a short text

# Each spelling of an edge, as the marks at its two ends: a head, a tail, or a circle for either.
MARKS = {
    spelling: ends
    for ends, spellings in {
        "->": "-> --> →",
        "<-": "<- <-- ←",
        "<>": "<-> <--> ↔",
        "--": "-- ---",
        "o>": "o-> @->",
        "<o": "<-o <-@",
        "o-": "o-- @--",
        "-o": "--o --@",
        "oo": "o-o @-@",
    }.items()
    for spelling in spellings.split()
}


@dataclass(frozen=True)
class CommonCause:
    """The unobserved node that `a <-> b` stands for. No name in a text can equal it."""

    effects: frozenset[str]

    def __repr__(self) -> str:
        return " ↔ ".join(sorted(self.effects))


def check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise InputError(f"The graph has more than the limit of {MAX_NODES} nodes. Check a part of it at a time.")


class Sketch:
    """A reader keeps `number` at the line that it is on, so that an error can quote it."""

    def __init__(self, lines: list[str]) -> None:
        import networkx as nx

        self.lines, self.number, self.graph = lines, 1, nx.DiGraph()
        self._links = 0

    def __iter__(self) -> Iterator[str]:
        """The lines, with `number` kept in step."""
        for number, line in enumerate(self.lines, 1):
            self.number = number
            yield line

    def error(self, remedy: str) -> InputError:
        line = self.lines[self.number - 1].strip()
        shown = line if len(line) <= 100 else f"{line[:100]}..."
        return InputError(f"Line {self.number} of the graph is not understood: {shown!r}. {remedy}")

    def node(self, name: str | CommonCause, latent: bool = False, selected: bool = False) -> None:
        if selected:
            raise self.error("Selection changes what a graph implies, and is not supported. Remove the mark.")
        if name == "":
            raise self.error("A name is empty.")
        self.graph.add_node(name, **({"latent": True} if latent else {}))
        check_nodes(len(self.graph))

    def link(self, left: str, ends: str, right: str) -> None:
        """`ends` is a value of `MARKS`."""
        self._links += 1
        if self._links > MAX_LINKS:
            raise InputError(f"The graph's text has more than the limit of {MAX_LINKS:,} edges. Give each edge once.")
        self.node(left)
        self.node(right)
        if "o" in ends:
            raise self.error("An edge with a circle, as in a PAG, stands for several graphs. Choose '->' or '<->'.")
        if ends == "<>":
            cause = CommonCause(frozenset((left, right)))
            self.node(cause, latent=True)
            self.graph.add_edges_from([(cause, left), (cause, right)])
            return
        arcs = {"->": [(left, right)], "<-": [(right, left)], "--": [(left, right), (right, left)]}[ends]
        directed = ends != "--"
        for arc in arcs:
            if self.graph.has_edge(*arc) and self.graph.edges[arc]["directed"] != directed:
                raise self.error(f"{left!r} and {right!r} have both a directed and an undirected edge. Keep one.")
            self.graph.add_edge(*arc, directed=directed)
