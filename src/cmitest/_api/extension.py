"""Choosing one graph of an equivalence class.

Dor and Tarsi (1992), "A simple algorithm to construct a consistent extension of a partially oriented graph".
"""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from networkx import DiGraph

Edge = tuple[Hashable, Hashable]


def orient(dag: DiGraph, undirected: Iterable[Edge]) -> list[Edge]:
    """Directions for the `undirected` edges that add no cycle to `dag`, and no collider of unjoined parents."""
    children = {node: set(dag.succ[node]) for node in dag}
    adjacent = {node: {*dag.succ[node], *dag.pred[node]} for node in dag}
    loose: dict[Hashable, set[Hashable]] = {node: set() for node in dag}
    for a, b in undirected:
        for links in (loose, adjacent):
            links[a].add(b)
            links[b].add(a)

    def can_be_last(node: Hashable) -> bool:
        return not children[node] and all(adjacent[node] - adjacent[other] == {other} for other in loose[node])

    edges, left = [], list(dag)
    while any(loose[node] for node in left):
        last = next(filter(can_be_last, reversed(left)), None)
        if last is None:
            raise InputError(
                f"No graph agrees with the undirected edges among {[node for node in left if loose[node]]!r:.200}: "
                "every way to direct them makes a cycle or a new collider. Give some of them a direction."
            )
        left.remove(last)
        edges += [(node, last) for node in left if node in loose[last]]
        for node in adjacent[last]:
            for links in (children, loose, adjacent):
                links[node].discard(last)
    return edges
