"""Which arrows all the graphs of an equivalence class share, by the rules of Meek (1995)."""

from collections.abc import Iterable
from itertools import combinations

from cmitest._search.knowledge import Arrow, Knowledge


def compelled_arrows(arrows: Iterable[Arrow], knowledge: Knowledge) -> set[Arrow]:
    """Those of an acyclic graph that are in every graph with its independences that agrees with the knowledge."""
    import networkx as nx

    dag = nx.DiGraph(list(arrows))
    skeleton, ancestry = dag.to_undirected(), nx.DiGraph(knowledge.precedence)
    joined = skeleton.has_edge
    found = {
        (a, b)
        for a, b in dag.edges
        if not knowledge.allowed[a] >> b & 1 or any(other != a and not joined(other, a) for other in dag.pred[b])
    }

    def follows(a: int, b: int) -> bool:
        """Whether b -> a would make a new collider or a cycle."""
        shared = list(nx.common_neighbors(skeleton, a, b))
        into_b = [node for node in shared if (node, b) in found]
        return (
            any((node, a) in found and not joined(node, b) for node in dag.pred[a])
            or nx.has_path(ancestry, a, b)
            or any(not joined(*pair) and not found & {(node, a) for node in pair} for pair in combinations(into_b, 2))
            or any(
                (far, near) in found and joined(far, a) and not joined(far, b)
                for near in into_b
                for far in dag.pred[near]
            )
        )

    while True:
        ancestry.add_edges_from(found)
        if not (new := {arrow for arrow in dag.edges if arrow not in found and follows(*arrow)}):
            return found
        found |= new
