"""Where the nodes and lines of a graph go. Points are complex numbers, in inches."""

from collections.abc import Hashable
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from networkx import DiGraph

# All set by eye.
ACROSS, DOWN = 1.7, 0.9  # between layers, and between the nodes of one
REACH = 8  # half-rows that a node may move at once
OVERLAP, INCH = 3.0, 0.06  # the cost in crossings of a line through a box, and of a square inch of a line's length
GRAVITY = 0.02  # the same of a node's distance from the middle
HEAT = 1.5  # crossings, at the start
WORK = 400_000  # sweeps times the square of the edges, so that the layout takes a second or two at most
BENDS = sorted((step / 25 for step in range(-20, 21)), key=abs)  # gentlest first
DEEPEST = 4.0  # the most that a bend may be, times its line's length: twice the sag
HALF_BOX = 0.6 + 0.25j  # the room that a line leaves around a node


def layered_layout(dag: DiGraph) -> dict[Hashable, complex]:
    """Parents go left of their children, with short edges that seldom cross. Nodes without edges go underneath."""
    import networkx as nx

    alone = list(nx.isolates(dag))
    linked = [node for node in dag if dag.degree[node]]
    ends = np.array([[linked.index(node) for node in edge] for edge in dag.edges], int).reshape(-1, 2)
    points = _untangle(_stack(_layers(ends, len(linked))), ends) if linked else np.zeros(0, complex)
    width = max(int(points.real.max(initial=0) / ACROSS + 1.5), int(len(alone) ** 0.5))
    floor = points.imag.min() - DOWN if linked else 0
    rest = [complex(ACROSS * (place % width), floor - DOWN * (place // width)) for place in range(len(alone))]
    return dict(zip([*linked, *alone], [*points.tolist(), *rest], strict=True))


def _layers(ends: np.ndarray, count: int) -> np.ndarray:
    """The layer of each node that makes the edges shortest in all. The linear programme's corners are whole."""
    from scipy.optimize import linprog  # slow to import

    spans = np.eye(count)[ends[:, 1]] - np.eye(count)[ends[:, 0]]
    return linprog(spans.sum(axis=0) + 0.1 / count, -spans, -np.ones(len(ends))).x.round()


def _stack(layers: np.ndarray) -> np.ndarray:
    """The nodes of each layer one below the other, about the middle."""
    alike = layers == layers[:, None]
    return ACROSS * layers + 1j * DOWN * ((alike.sum(axis=1) - 1) / 2 - np.tril(alike, -1).sum(axis=1))


def _untangle(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Simulated annealing, in which one node at a time moves to a free place nearby."""
    steps = ACROSS * np.array([0, -1, 1]) + 0.5j * DOWN * np.array(sorted(range(-REACH, REACH + 1), key=abs))[:, None]
    rng, sweeps = np.random.default_rng(len(points)), min(len(ends) + 2, WORK // len(ends) ** 2)
    for heat, node in product(np.linspace(HEAT, -HEAT / 4, sweeps).clip(0), range(len(points))):
        places, others = points[node] + steps.ravel(), np.delete(points, node)
        parents, children = points[ends[ends[:, 1] == node, 0]], points[ends[ends[:, 0] == node, 1]]
        free = abs(places[:, None] - others).min(axis=1) > 0.9 * DOWN
        free &= places.real > parents.real.max(initial=-np.inf) + ACROSS / 2
        free &= places.real < children.real.min(initial=np.inf) - ACROSS / 2
        costs = _clutter(places[free], np.r_[parents, children], others, points[ends[(ends != node).all(axis=1)]])
        points[node] = places[free][(costs - heat * rng.gumbel(size=len(costs))).argmin()]
    return points - points.real.min()


def _clutter(places: np.ndarray, neighbours: np.ndarray, others: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """What a node costs at each place, in crossings, if all lines are straight."""
    start, end, (a, b) = places[:, None, None], neighbours[:, None], lines.T
    crossings = (_side(start, end, a) * _side(start, end, b) < 0) & (_side(a, b, start) * _side(a, b, end) < 0)
    overlaps = _passes(start, end, others).sum(axis=(1, 2)) + _passes(a, b, start).sum(axis=(1, 2))
    sprawl = INCH * (abs(start - end) ** 2).sum(axis=(1, 2)) + GRAVITY * abs(places - others.mean()) ** 2
    return crossings.sum(axis=(1, 2)) + OVERLAP * overlaps + sprawl


def _side(start: np.ndarray, end: np.ndarray, point: np.ndarray) -> np.ndarray:
    return ((end - start).conj() * (point - start)).imag.round(6)


def _passes(start: np.ndarray, end: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Whether a line runs through the box at a point, other than at its ends."""
    line = end - start
    reach = abs(line.real) * HALF_BOX.imag + abs(line.imag) * HALF_BOX.real
    along = ((point - start) / line).real
    return (abs(_side(start, end, point)) < reach) & (abs(along - 0.5) < 0.49)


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
