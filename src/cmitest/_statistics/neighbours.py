"""Nearest-neighbour estimates of the information between the residuals, overall and given Z.

They are the paper's estimator with the roles of count and radius exchanged: the box around each row has
the size that holds k neighbours under independence, and the rows in it are counted. On ranks that are
closed into a ring, the marginal counts are constant, and only the mean digamma of the joint count is left.
"""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import order_within, ranks_from
from cmitest._knn.digamma import UNIT, digammas
from cmitest._regression.fit import Residuals
from cmitest._runtime.arrays import aligned
from cmitest._runtime.jit import as_index, kernel
from cmitest._runtime.threads import Report, parallel_for, weighted
from cmitest._runtime.vector import LANES, gap, load, splat, store, tally
from cmitest._statistics.score import ANY, Probe
from cmitest._statistics.statistic import Statistic, batch_for
from cmitest._surrogates.strata import Strata, partition

# Change answers. Set on the power grid of benchmarks/: k and the weight of each probe.
OVERALL: tuple[tuple[int, float], ...] = (3, 0.008), (12, 0.008)
GIVEN_Z = ((8, 0.008),)
CELL_ROWS = 8  # times the root of the rows: the size of the cells of Z, which shrink as a share of the rows
WIDEST = 64  # ranks of Y on either side. It keeps the time linear, and the box then narrows in X alone
RING = 1 << 16  # the ranks of X are spread over all int16 values, whose differences wrap round


class View(NamedTuple):
    """The rows cell by cell, and within a cell in order of Y."""

    cells: np.ndarray  # their bounds
    rows: np.ndarray
    x: np.ndarray  # by row: its place on the ring of its cell


class NeighbourCounts(Statistic):
    """`x` and `y` are ranks. `cells` are the bounds of runs of rows alike in Z, within which donors must stay."""

    def __init__(self, x: np.ndarray, y: np.ndarray, cells: np.ndarray | None = None) -> None:
        n = len(x)
        self.views = [(_view(x, y, np.array([0, n])), OVERALL)]
        if cells is not None and len(cells) > 2:
            self.views.append((_view(x, y, cells), GIVEN_Z))
        self.probes = [Probe(ANY, weight, 0) for _, scales in self.views for _, weight in scales]
        self.batch_size = batch_for(n)

    def values(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        count, n = donors.shape
        found = np.empty((count, len(self.probes)))
        versions, part = aligned((n, LANES), np.int16), weighted(report, 1 / found.size)
        for first in range(0, count, LANES):
            tile, probe = donors[first : first + LANES], 0
            for view, scales in self.views:
                _lay_out_all(view, tile, versions, threads)
                for k, _ in scales:
                    sums = _sum_all(view.cells, versions, k, threads, weighted(part, len(tile)))
                    found[first : first + LANES, probe], probe = sums[: len(tile)] * (UNIT / n), probe + 1
        return found


def positions(role: list[Residuals], ranks: dict[Residuals, np.ndarray], strata: Strata, seed: int) -> np.ndarray:
    """One rank for each row that stands for a role. Several columns are strung along the leaves of a k-d tree."""
    n, columns = len(strata.order), []
    for column, target in {target.column: target for target in role}.items():
        if target.discrete:  # its residual would mostly show Z, so rank its values within each stratum
            inner = ranks_from(order_within(strata.labels, column.ranks)) - strata.bounds[strata.labels]
            offsets = np.random.default_rng([seed, int.from_bytes(column.pattern[:8]), len(role)]).random(n)
            columns.append(ranks_from(((inner + offsets) / strata.sizes[strata.labels]).argsort()))
        else:
            columns.append(ranks[target])
    return columns[0] if len(columns) == 1 else ranks_from(partition(np.array(columns, np.float32), 1, seed).order)


def cells_of(strata: Strata) -> np.ndarray:
    """The bounds of a power of two of runs of strata, which are then nodes of the strata's tree."""
    n = len(strata.order)
    count = 1 << max(round(np.log2(n**0.5 / CELL_ROWS)), 1)
    cells: np.ndarray = strata.bounds[
        np.unique(strata.bounds.searchsorted(np.arange(count + 1) * n // count - count // 2))
    ]
    cells[-1] = n
    return cells


def _view(x: np.ndarray, y: np.ndarray, cells: np.ndarray) -> View:
    sizes = np.diff(cells)
    if len(sizes) == 1:
        return View(cells, ranks_from(y).astype(np.int32), (x * np.int64(RING) // len(x)).astype(np.int16))
    labels = np.arange(len(sizes)).repeat(sizes)
    ring = (ranks_from(order_within(labels, x)) - cells[labels]) * RING // sizes[labels]
    return View(cells, order_within(labels, y).astype(np.int32), ring.astype(np.int16))


def _lay_out_all(view: View, donors: np.ndarray, versions: np.ndarray, threads: int) -> None:
    places = ranks_from(view.rows).astype(np.int32)
    parallel_for(
        lambda *rows: _lay_out(view.x, donors, places, versions, *rows), len(places), 6e-10 * versions.size, threads
    )


def _sum_all(cells: np.ndarray, versions: np.ndarray, k: int, threads: int, report: Report) -> np.ndarray:
    def work(first: int, last: int) -> np.ndarray:
        sums = np.zeros(LANES, np.int64)
        _sum_digammas(cells, versions, k, digammas(2 * WIDEST + 1), np.empty(LANES, np.int16), sums, first, last)
        return sums

    return sum(parallel_for(work, len(versions), 1.5e-9 * versions.size, threads, report))  # type: ignore[return-value]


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
    k: int,
    psi: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    first: int,
    last: int,
) -> None:
    for cell in range(len(cells) - 1):
        start, size = cells[cell], cells[cell + 1] - cells[cell]
        reach = min(int(np.sqrt(k * size) / 2), (size - 1) // 4, WIDEST)
        radius = min(RING * k // (4 * max(reach, 1)), RING // 4)
        for place in range(max(first, start), min(last, start + size)):
            centre, count = load(versions, (place, 0)), splat(0, versions)
            for other in range(place - reach, place + reach + 1):
                wrapped = other + size if other < start else other - size if other >= start + size else other
                count = tally(count, gap(load(versions, (wrapped, 0)), centre) <= radius)
            store(counts, 0, count)
            for lane in range(LANES):
                sums[lane] += psi[as_index(counts[lane])]
