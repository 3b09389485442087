"""Nearest-neighbour estimates of the information between the residuals, overall and given Z.

They are the paper's estimator with the roles of count and radius exchanged: the box around each row has
the size that holds k neighbours under independence, and the rows in it are counted. On ranks that are
closed into a ring, the marginal counts are constant, and only the mean digamma of the joint count is left.
"""

import math
from typing import NamedTuple

import numpy as np

from cmitest._data.columns import order_within, ranks_from
from cmitest._knn.digamma import UNIT, digammas
from cmitest._regression.fit import Residuals
from cmitest._runtime.arrays import aligned
from cmitest._runtime.jit import as_index, kernel
from cmitest._runtime.threads import Report, parallel_for, weighted
from cmitest._runtime.vector import LANES, load, splat, store, tally
from cmitest._statistics.score import ANY, Probe
from cmitest._statistics.statistic import Statistic, batch_for
from cmitest._surrogates.strata import Strata, partition

# Change answers. Set on the power grid of benchmarks/.
WEIGHT = 0.012  # of each probe
FINE, FINEST = 3.0, 0.5  # k of the probe over all rows. Once its box is at its widest in Y, k falls to keep it square
COARSE = 10.0  # k of the probe given Z
CELL_ROWS = 8  # times the root of the rows: the size of the cells of Z, which shrink as a share of the rows
WIDEST = 32  # ranks of Y on either side of a row, which keeps the time linear
RING = 1 << 16  # the ranks of X are spread over all int16 values, whose differences wrap round


class View(NamedTuple):
    """The rows cell by cell, and within a cell in order of Y."""

    cells: np.ndarray  # their bounds
    places: np.ndarray  # of each row in that order
    x: np.ndarray  # by row: its place on the ring of its cell


class NeighbourCounts(Statistic):
    """`x` and `y` are ranks. `cells` are the bounds of runs of rows alike in Z, within which donors must stay."""

    def __init__(self, x: np.ndarray, y: np.ndarray, cells: np.ndarray | None = None) -> None:
        n = len(x)
        overall = _view(x, y, np.array([0, n]))
        given_z = overall if cells is None else _view(x, y, cells)
        self.views = (overall, min(max(4 * WIDEST**2 / n, FINEST), FINE)), (given_z, COARSE)
        self.probes = [Probe(ANY, WEIGHT, 0)] * len(self.views)
        self.batch_size = batch_for(n)

    def values(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        count, n = donors.shape
        found = np.empty((count, len(self.probes)))
        versions, part = aligned((n, LANES), np.int16), weighted(report, 1 / found.size)
        for first in range(0, count, LANES):
            tile, laid_out = donors[first : first + LANES], None
            for probe, (view, k) in enumerate(self.views):
                if view is not laid_out:
                    _lay_out_all(laid_out := view, tile, versions, threads)
                sums = _sum_all(view.cells, versions, k, threads, weighted(part, len(tile)))
                found[first : first + LANES, probe] = sums[: len(tile)] * (UNIT / n)
        return found


def positions(role: list[Residuals], ranks: dict[Residuals, np.ndarray], strata: Strata, seed: int) -> np.ndarray:
    """One rank for each row that stands for a role. Several columns are strung along the leaves of a k-d tree."""
    n, columns = len(strata.order), []
    for column, target in {target.column: target for target in role}.items():
        if target.discrete and all(other.idle for other in role if other.column is column):
            columns.append(column.ranks)
        elif target.discrete:  # its residual would mostly show Z, so rank its values within each stratum
            inner = ranks_from(order_within(strata.labels, column.ranks)) - strata.bounds[strata.labels]
            offsets = np.random.default_rng([seed, int.from_bytes(column.pattern[:8]), len(role)]).random(n)
            columns.append(ranks_from(((inner + offsets) / strata.sizes[strata.labels]).argsort()))
        else:
            columns.append(ranks[target])
    return columns[0] if len(columns) == 1 else ranks_from(partition(np.array(columns, np.float32), 1, seed).order)


def cells_of(strata: Strata) -> np.ndarray:
    return strata.runs(1 << max(round(math.log2(len(strata.order) ** 0.5 / CELL_ROWS)), 1))


def _view(x: np.ndarray, y: np.ndarray, cells: np.ndarray) -> View:
    sizes = cells[1:] - cells[:-1]
    if len(sizes) == 1:
        return View(cells, y.astype(np.int32), (x * np.int64(RING) // len(x)).astype(np.int16))
    labels = np.arange(len(sizes)).repeat(sizes)
    ring = (ranks_from(order_within(labels, x)) - cells[labels]) * RING // sizes[labels]
    return View(cells, ranks_from(order_within(labels, y)).astype(np.int32), ring.astype(np.int16))


def _lay_out_all(view: View, donors: np.ndarray, versions: np.ndarray, threads: int) -> None:
    parallel_for(
        lambda *rows: _lay_out(view.x, donors, view.places, versions, *rows),
        len(versions),
        6e-10 * versions.size,
        threads,
    )


def _sum_all(cells: np.ndarray, versions: np.ndarray, k: float, threads: int, report: Report) -> np.ndarray:
    def work(first: int, last: int) -> np.ndarray:
        sums = np.zeros(LANES, np.int64)
        _sum_digammas(cells, versions, k, digammas(2 * WIDEST + 1), np.empty(LANES, np.int16), sums, first, last)
        return sums

    return sum(parallel_for(work, len(versions), 1e-9 * versions.size, threads, report))  # type: ignore[return-value]


@kernel
def _lay_out(
    x: np.ndarray, donors: np.ndarray, places: np.ndarray, versions: np.ndarray, first: int, last: int
) -> None:
    for row in range(as_index(first), as_index(last)):
        place = as_index(places[row])
        for lane in range(len(donors)):
            versions[place, lane] = x[as_index(donors[lane, row])]


@kernel
def _sum_digammas(
    cells: np.ndarray,
    versions: np.ndarray,
    k: float,
    psi: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    first: int,
    last: int,
) -> None:
    for cell in range(len(cells) - 1):
        start, size = cells[cell], cells[cell + 1] - cells[cell]
        reach = min(int(np.sqrt(k * size) / 2), (size - 1) // 4, WIDEST)
        radius = int(RING * min(k / max(reach, 1), 1) / 4)
        width = 2 * radius - RING // 2
        for place in range(max(first, start), min(last, start + size)):
            # Moved so that the box starts at the least int16, one comparison tells whether a row is inside.
            lowest, count = load(versions, (place, 0)) + (RING // 2 - radius), splat(0, versions)
            for other in range(place - reach, place + reach + 1):
                wrapped = other + size if other < start else other - size if other >= start + size else other
                count = tally(count, load(versions, (wrapped, 0)) - lowest <= width)
            store(counts, 0, count)
            for lane in range(LANES):
                sums[lane] += psi[as_index(counts[lane])]
