"""What the user knows of the graph. networkx is imported only when one is learned."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from cmitest._runtime.errors import InputError
from cmitest._search.score import MAX_PARENTS
from cmitest._search.sets import as_set

if TYPE_CHECKING:
    from networkx import DiGraph

Arrow = tuple[int, int]


@dataclass(frozen=True)
class Knowledge:
    """Each list has a set of nodes for each node."""

    required: list[int]  # its parents, whatever the data says
    allowed: list[int]  # those that may be its parents
    earlier: list[int]  # those that cannot be its descendants
    precedence: DiGraph  # has a path to it from each of those. Negative nodes stand between the tiers.


def make_knowledge(
    labels: Sequence[Hashable],
    tiers: Sequence[Sequence[int]] = (),
    forbidden: Iterable[Arrow] = (),
    required: Iterable[Arrow] = (),
) -> Knowledge:
    """Check that it does not contradict itself. `labels` name the nodes in errors."""
    import networkx as nx

    nodes, forbidden, required = range(len(labels)), set(forbidden), sorted(set(required))
    if both := forbidden.intersection(required):
        raise InputError(f"{_path(min(both), labels)} is both required and forbidden. Remove one.", "required")
    precedence = nx.empty_graph(nodes, nx.DiGraph)
    precedence.add_edges_from(required)
    parents = [as_set(precedence.pred[node]) for node in nodes]
    if crowded := [labels[node] for node in nodes if parents[node].bit_count() > MAX_PARENTS]:
        raise InputError(f"{crowded[0]!r} is required to have over {MAX_PARENTS} parents. Require fewer.", "required")
    _add_tiers(precedence, tiers, labels)
    if not nx.is_directed_acyclic_graph(precedence):
        cycle = nx.find_cycle(precedence)
        arrows = ", ".join(_path(arrow, labels) for arrow in cycle if min(arrow) >= 0)
        fault = "lead back to an earlier tier" if min(map(min, cycle)) < 0 else "make a cycle"
        raise InputError(f"The required edges {fault}: {arrows}. Remove or reverse one.", "required")
    earlier = [as_set(other for other in nx.ancestors(precedence, node) if other >= 0) for node in nodes]
    allowed = [as_set(other for other in nodes if other != node and (other, node) not in forbidden) for node in nodes]
    return Knowledge(parents, allowed, earlier, precedence)


def _add_tiers(precedence: DiGraph, tiers: Sequence[Sequence[int]], labels: Sequence[Hashable]) -> None:
    seen: set[int] = set()
    for tier in tiers:
        if again := seen.intersection(tier):
            raise InputError(f"Column {labels[min(again)]!r} is in two tiers. Put it in one, or in none.", "tiers")
        seen.update(tier)
    for number, (early, late) in enumerate(pairwise(filter(None, tiers)), 1):
        precedence.add_edges_from([*((node, -number) for node in early), *((-number, node) for node in late)])


def _path(arrow: Arrow, labels: Sequence[Hashable]) -> str:
    return " -> ".join(repr(labels[node]) for node in arrow)
