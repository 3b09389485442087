"""Questions on a sample of the ALARM network (Beinlich et al. 1989), as models like those of `models.py`."""

from functools import cache, partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

SEPARATED, ADJACENT, CONNECTED = "separated (a null)", "adjacent", "connected by a path"


def questions(folder):
    return {truth: partial(_draw, Path(folder), truth) for truth in (SEPARATED, ADJACENT, CONNECTED)}


@cache
def _read(folder):
    table = pd.read_csv(folder / "alarm.csv.gz", dtype=str, keep_default_na=False)
    return table, nx.DiGraph(pd.read_csv(folder / "alarm.edges.csv").to_numpy().tolist())


def _draw(folder, truth, n, coupling, rng):
    table, graph = _read(folder)
    x, y, z = _question(graph, truth, rng)
    rows = table.iloc[rng.permutation(len(table))[:n]]
    return rows[x], rows[y], rows[z] if z else np.empty((len(rows), 0))


def _question(graph, truth, rng):
    """Z has up to four columns. Two times in three they are neighbours of X or Y, as in a search."""
    while True:
        x, y = (rng.choice(list(graph.edges)) if truth == ADJACENT else rng.permutation(list(graph))[:2]).tolist()
        pool = {*nx.all_neighbors(graph, x), *nx.all_neighbors(graph, y)} if rng.integers(3) else set(graph)
        z = rng.permutation(sorted(pool - {x, y}))[: rng.integers(5)].tolist()
        joined = ADJACENT if y in nx.all_neighbors(graph, x) else CONNECTED
        if truth == (SEPARATED if nx.is_d_separator(graph, {x}, {y}, set(z)) else joined):
            return x, y, z
