"""Reading a drawn graph, and the independences that it claims. networkx is imported only when one is read."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

from cmitest._data.table import Question
from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from networkx import DiGraph

MAX_NODES = 200  # up to 19,900 tests, as for all pairs of that many columns


def read_dag(graph: Any) -> "DiGraph":
    """A checked copy of a DiGraph, or of (parent, child) pairs."""
    import networkx as nx

    dag = nx.DiGraph()
    if isinstance(graph, nx.Graph):
        if not graph.is_directed():
            raise InputError("The graph is undirected. Give each edge a direction, in a networkx DiGraph.")
        check_nodes(len(graph))
        dag.add_nodes_from(graph)
        graph = graph.edges()
    elif isinstance(graph, str | bytes | Mapping) or not isinstance(graph, Iterable):
        raise InputError(f"The graph must be (parent, child) pairs or a networkx DiGraph; got {graph!r:.60}.")
    for edge in graph:
        try:
            parent, child = edge if isinstance(edge, Iterable) and not isinstance(edge, str | bytes | set) else ()
            dag.add_edge(parent, child)
        except (TypeError, ValueError):
            raise InputError(f"Each edge must be a (parent, child) pair of names; got {edge!r:.60}.") from None
        check_nodes(len(dag))
    if not nx.is_directed_acyclic_graph(dag):
        cycle = [repr(parent) for parent, _ in nx.find_cycle(dag)]
        raise InputError(
            f"The graph has a cycle: {' -> '.join([*cycle, cycle[0]])}. Remove or reverse one of these edges. "
            "For a common cause that was not measured, add an unobserved node."
        )
    return dag


def check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise InputError(f"The graph has more than the limit of {MAX_NODES} nodes. Check a part of it at a time.")


def implied_claims(dag: "DiGraph", unobserved: set[Hashable]) -> list[Question[Hashable]]:
    """One claim for each pair of observed nodes that observed nodes can d-separate.

    Z is the parents of both (Shipley's basis set). Those of the later node alone would do, but then a missing
    edge would also fail claims about the descendants of its ends.
    """
    import networkx as nx

    observed = [node for node in dag if node not in unobserved]
    claims = []
    for x, y in combinations(observed, 2):
        if dag.has_edge(x, y) or dag.has_edge(y, x):
            continue
        given = {*dag.pred[x], *dag.pred[y]}
        if given & unobserved:
            given = nx.find_minimal_d_separator(dag, x, y, included=given - unobserved, restricted=set(observed))
        if given is not None:
            claims.append(Question((x,), (y,), tuple(node for node in observed if node in given)))
    return claims
