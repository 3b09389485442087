"""Reading a drawn graph, and the independences that it claims. networkx is imported only when one is read."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

from cmitest._api.extension import Edge, orient
from cmitest._api.graph_text import parse_graph
from cmitest._api.graph_text.sketch import check_nodes
from cmitest._data.table import Question
from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from networkx import DiGraph


def read_dag(graph: Any, labels: Iterable[Hashable] = ()) -> DiGraph:
    """A checked copy of any graph that `check_dag` takes. Nodes that it marks as unobserved have `latent=True`.

    Names in text become those of `labels` that print alike. An equivalence class becomes one of its graphs.
    """
    import networkx as nx

    if isinstance(graph, str):
        graph = nx.relabel_nodes(parse_graph(graph), by_text(labels))
    elif hasattr(type(graph), "to_networkx"):
        graph = graph.to_networkx()
    dag, undirected = _from_networkx(graph) if isinstance(graph, nx.Graph) else (_from_pairs(graph), [])
    if not nx.is_directed_acyclic_graph(dag):
        cycle = [repr(parent) for parent, _ in nx.find_cycle(dag)]
        raise InputError(
            f"The graph has a cycle: {' -> '.join([*cycle, cycle[0]])}. Remove or reverse one of these edges. "
            "For a common cause that was not measured, add an unobserved node."
        )
    dag.add_edges_from(orient(dag, undirected))
    return dag


def by_text(labels: Iterable[Hashable]) -> dict[str, Hashable]:
    """Each label under the name that it has in text. Of 1 and "1", the string is meant."""
    return {str(label): label for label in sorted(labels, key=lambda label: isinstance(label, str))}


def _from_networkx(graph: Any) -> tuple[DiGraph, list[Edge]]:
    """The nodes with the directed edges, and the undirected edges."""
    import networkx as nx

    if not graph.is_directed():
        raise InputError("The graph is undirected. Give each edge a direction, in a networkx DiGraph.")
    check_nodes(len(graph))
    dag, undirected = nx.DiGraph(), []
    dag.add_nodes_from((node, {"latent": bool(latent)}) for node, latent in graph.nodes(data="latent"))
    for parent, child, directed in graph.edges(data="directed", default=True):
        if directed or parent == child:
            dag.add_edge(parent, child)
        else:
            undirected.append((parent, child))
    return dag, [(a, b) for a, b in undirected if not dag.has_edge(a, b) and not dag.has_edge(b, a)]


def _from_pairs(edges: Any) -> DiGraph:
    import networkx as nx

    if isinstance(edges, bytes | Mapping) or not isinstance(edges, Iterable):
        raise InputError(f"The graph must be text, (parent, child) pairs or a networkx DiGraph; got {edges!r:.60}.")
    dag = nx.DiGraph()
    for edge in edges:
        try:
            parent, child = edge if isinstance(edge, Iterable) and not isinstance(edge, str | bytes | set) else ()
            dag.add_edge(parent, child)
        except TypeError, ValueError:
            raise InputError(f"Each edge must be a (parent, child) pair of names; got {edge!r:.60}.") from None
        check_nodes(len(dag))
    return dag


def implied_claims(dag: DiGraph, unobserved: set[Hashable]) -> list[Question[Hashable]]:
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
