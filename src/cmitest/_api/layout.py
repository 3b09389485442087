"""Where the nodes and lines of a graph go. Points are complex numbers, in inches."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from networkx import DiGraph

# All set by eye.
ACROSS, DOWN = 1.7, 0.9  # between layers, and between the nodes of one
SWEEPS = 4
BENDS = (0.0, 0.08, -0.08, 0.15, -0.15, 0.25, -0.25, 0.35, -0.35, 0.5, -0.5, 0.8, -0.8)  # gentlest first
DEEPEST = 4.0  # the most that a bend may be, times its line's length: twice the sag
HALF_BOX = 0.6 + 0.25j  # the room that a line leaves around a node


def layered_layout(dag: "DiGraph") -> dict[Hashable, complex]:
    """Parents go left of their children. Each layer is sorted by its neighbours' heights, so that few edges cross."""
    import networkx as nx

    depth = {node: number for number, nodes in enumerate(nx.topological_generations(dag)) for node in nodes}
    for root in (node for node in dag if not dag.pred[node]):
        depth[root] = min((depth[child] - 1 for child in dag.succ[root]), default=0)
    layers = [[node for node in dag if depth[node] == number] for number in range(max(depth.values()) + 1)]
    height = dict.fromkeys(dag, 0.0)

    def pull(node: Hashable) -> float:
        return float(np.mean([height[other] for other in nx.all_neighbors(dag, node)] or [-len(dag)]))

    for layer in SWEEPS * layers:
        layer.sort(key=pull, reverse=True)
        height.update({node: (len(layer) - 1) / 2 - place for place, node in enumerate(layer)})
    return {node: complex(ACROSS * depth[node], DOWN * height[node]) for node in dag}


def arc(start: complex, end: complex, bend: float, share: np.ndarray) -> np.ndarray:
    """Points along the curve that Matplotlib calls arc3."""
    return start + (end - start) * (share - 2j * bend * share * (1 - share))


def clearest_bend(start: complex, end: complex, nodes: np.ndarray) -> float:
    """The gentlest bend that takes a line round the other nodes, or else the one that comes nearest to it."""
    others, shares = nodes[(nodes != start) & (nodes != end), None], np.linspace(0, 1, 40)

    def clearance(bend: float) -> float:
        gaps = arc(start, end, bend, shares) - others
        return float(np.maximum(abs(gaps.real) / HALF_BOX.real, abs(gaps.imag) / HALF_BOX.imag).min(initial=1))

    return max((bend for bend in BENDS if abs(bend * (end - start)) <= DEEPEST), key=clearance)
