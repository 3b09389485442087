"""Pictures of a graph and of a blanket. Matplotlib is imported only when one is drawn."""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cmitest._api.claims import read_dag
from cmitest._api.dag import hidden_nodes
from cmitest._api.graph_text import parse_graph
from cmitest._api.layout import arc, clearest_bend, layered_layout
from cmitest._core.plot import BLUE, RED, new_axes
from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_MARKED = 10  # failed claims, past which their lines would hide the graph
MAX_EDGES = 1000  # far past what can be read
LINE = 14  # characters of a name
LONGEST_SIDE = 24  # inches
FAINTEST = 0.15  # the opacity of an edge that no half-sample has
GREY, PALE = "#555555", "#dce8f3"


def plot_dag(
    graph: Any,
    claims: pd.DataFrame | None = None,
    ax: "Axes | None" = None,
    level: float = 0.05,
    *,
    unobserved: Any = None,
) -> "Axes":
    """Draw a graph from left to right, with a dashed red line for each claim that fails.

    Parameters
    ----------
    graph
        As in `check_dag`, with at most 1,000 edges. An undirected edge is drawn without a head.
    claims
        The table from `check_dag`. The ten worst failures are marked, and numbered from the worst.
    ax
        Axes to draw in. By default there is a new figure.
    level
        A claim fails if its adjusted p-value is at most this.
    unobserved
        Nodes to draw hollow.

    Returns
    -------
    matplotlib.axes.Axes
        Those that hold the graph.

    Examples
    --------
    >>> from cmitest import check_dag
    >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=1), columns=list("abc"))
    >>> graph = [("a", "b"), ("a", "c")]
    >>> plot_dag(graph, check_dag(df, graph, random_seed=0)).get_title()
    'Claims that fail at a false discovery rate of 0.05: 1 of 1'
    """
    graph = parse_graph(graph) if isinstance(graph, str) else graph
    graph = graph.to_networkx() if hasattr(type(graph), "to_networkx") else graph
    dag = read_dag(graph)  # one graph of a class, for the layout
    if not len(dag):
        raise InputError("The graph is empty. Give it an edge.")
    if (count := dag.number_of_edges()) > MAX_EDGES:
        raise InputError(
            f"A picture shows at most {MAX_EDGES:,} edges, and the graph has {count:,}. Draw a part of it."
        )
    hidden, failed = hidden_nodes(dag, unobserved), [] if claims is None else _failed_pairs(claims, level)
    if strangers := [node for pair in failed for node in pair if node not in dag]:
        raise InputError(f"The claims name {strangers[0]!r}, which is not in the graph. Pass the one that was checked.")
    places, marked = layered_layout(dag), failed[:MOST_MARKED]
    nodes = np.array(list(places.values()))
    bends = {(a, b): clearest_bend(places[a], places[b], nodes) for a, b in [*dag.edges, *marked]}
    middles = {(a, b): arc(places[a], places[b], bend, np.array(0.5)) for (a, b), bend in bends.items()}
    ax, scale = _frame(ax, np.array([*nodes, *middles.values()]))
    boxes = {node: _draw_node(ax, node, places[node], node in hidden, max(4, 10 * scale)) for node in dag}

    def connect(a: Hashable, b: Hashable, **style: Any) -> None:
        style |= {"patchA": boxes[a], "patchB": boxes[b], "connectionstyle": f"arc3,rad={bends[a, b]}"}
        # A box has no size until it is drawn, so lines must come after it.
        ax.annotate("", _xy(places[b]), _xy(places[a]), arrowprops=style, zorder=2, in_layout=False)

    for edge in dag.edges:
        connect(*edge, **_edge_style(graph, edge), color=GREY, mutation_scale=max(6, 14 * scale))
    for rank, pair in reversed(list(enumerate(marked, 1))):  # the worst on top
        connect(*pair, arrowstyle="-", color=RED, linestyle="--", linewidth=2.2 if rank == 1 else 1.2)
        disc = {"boxstyle": "circle,pad=0.25", "color": RED}
        ax.text(*_xy(middles[pair]), str(rank), ha="center", va="center", size=8, color="white", bbox=disc)
    if claims is not None:
        note = f"\n(the worst {MOST_MARKED} are marked)" if len(failed) > MOST_MARKED else ""
        title = f"Claims that fail at a false discovery rate of {level:g}: {len(failed)} of {len(claims)}{note}"
        ax.set_title(title, size=10)
    return ax


def plot_blanket(found: pd.DataFrame, target: Hashable) -> Axes:
    """Draw the table of `markov_blanket` as a bar for each column's score."""
    ax: Axes = new_axes(6.4, 1.4 + 0.3 * max(len(found), 1))
    ax.barh(range(len(found)), found["score"], color=BLUE)
    ax.set_yticks(range(len(found)), [f"{label!s:.40}" for label in found.index], parse_math=False)
    ax.invert_yaxis()
    ax.set_xlabel("score, given the other chosen columns")
    ax.set_title(f"The Markov blanket of {target}" + ("" if len(found) else " is empty"), size=10, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _edge_style(graph: Any, edge: tuple[Hashable, Hashable]) -> dict[str, Any]:
    """From the attributes that the edge has if the graph is networkx's."""
    found = (graph.get_edge_data(*edge) or graph.get_edge_data(*edge[::-1])) if hasattr(graph, "adj") else None
    attributes = found or {}
    return {
        "arrowstyle": "-|>" if attributes.get("directed", True) else "-",
        "alpha": FAINTEST + (1 - FAINTEST) * attributes.get("stability", 1),
    }


def _failed_pairs(claims: pd.DataFrame, level: float) -> list[tuple[Hashable, Hashable]]:
    if not isinstance(claims, pd.DataFrame) or not {"x", "y", "pvalue_adjusted"} <= set(claims.columns):
        raise InputError("claims must be the table that check_dag returns, with its x, y and pvalue_adjusted.")
    failed = claims[claims["pvalue_adjusted"] <= level].sort_values("pvalue_adjusted", kind="stable")
    return [(x[0], y[0]) for x, y in zip(failed["x"], failed["y"], strict=True)]


def _frame(ax: Axes | None, points: np.ndarray) -> tuple[Axes, float]:
    """Bare axes around the points, and the factor by which a large drawing is shrunk."""
    across = points.real.min() - 0.75, points.real.max() + 0.75
    down = points.imag.min() - 0.4, points.imag.max() + 0.4
    width, height = np.ptp([across, down], axis=1)
    scale = min(1.0, LONGEST_SIDE / max(width, height))
    ax = ax or new_axes(max(4.8, scale * width), scale * height + 0.5)
    ax.set(xlim=across, ylim=down, aspect="equal")
    ax.set_axis_off()
    return ax, scale


def _draw_node(ax: Axes, node: Hashable, place: complex, hollow: bool, size: float) -> Any:
    """Returns its box, at which lines stop."""
    box = {"boxstyle": "round,pad=0.4", "ec": GREY} | ({"fc": "white", "ls": ":"} if hollow else {"fc": PALE})
    text = ax.text(*_xy(place), _wrap(node), ha="center", va="center", size=size, bbox=box, parse_math=False, zorder=1)
    return text.get_bbox_patch()


def _wrap(node: Hashable) -> str:
    """In up to three lines, which end at spaces or underscores where they can."""
    lines = [""]
    for word in re.findall(rf"[^\s_]{{1,{LINE}}}[\s_]?|[\s_]", str(node)):
        if lines[-1] and len(lines[-1] + word.rstrip()) > LINE:
            lines.append("")
        lines[-1] += word
    if lines[3:]:  # long names often differ only at their ends
        lines[1:-1] = [lines[1][: LINE - 3] + "..."]
    return "\n".join(map(str.strip, lines))


def _xy(point: complex | np.ndarray) -> tuple[float, float]:
    return float(point.real), float(point.imag)
