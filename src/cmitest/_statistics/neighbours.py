"""The paper's test on the residuals, for dependence of any form: over all rows, and within cells of Z.

The roles of count and radius are exchanged: the box around each row has the size that holds k neighbours under
independence, and the rows in it are counted. On ranks that are closed into a ring the marginal counts are then
constant, and the paper's estimate is the mean digamma of the joint count, which is all but log(count - 1/2).
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, stdtr

from cmitest._data.columns import ranks_from, ranks_within
from cmitest._regression.fit import Fit
from cmitest._runtime import tuning
from cmitest._runtime.arrays import aligned, padded
from cmitest._runtime.jit import as_index, kernel
from cmitest._runtime.random import below, word_at
from cmitest._runtime.vector import LANES, convert, load, splat, store, tally, where
from cmitest._statistics.cells import MAX_COORDINATES, Cells, divide, weighted_z
from cmitest._statistics.probes import ANY, SMALLEST, Probes

WIDEST = 32  # ranks of Y on either side of a row, which keeps the time linear
TAIL_FREEDOM = 15  # of a t distribution that covers the estimate's skew; set on the tail in benchmarks/
ENOUGH = 2  # shuffles that pass the data's estimate, after which it is too ordinary to move the combined p-value
FEWEST_ROWS = 16  # with fewer, nothing could be found
UNUSED = 1 << 20  # the numbers of the scattered orders that the fit has left
RING = 1 << 16  # the ranks of X are spread over all int16 values, whose differences wrap round
DRAWS = 1 << 15  # in the pool from which shuffles take 64 at a time


class Shuffles(NamedTuple):
    """The options of the local shuffles."""

    number: int
    neighbours: int
    stop_after: int | None


def neighbour_probes(fit: Fit, whole: Cells, shuffles: Shuffles, discount: float) -> Probes:
    """On one cell of rows that are independent of each other. Each deviate is divided by the `discount`."""
    if (n := len(whole.order)) < FEWEST_ROWS:
        return Probes.of(ANY, 0.0, [])
    points = _what_matters(fit)
    cells = divide(whole, points, int(tuning.CELL * n**0.5))
    near = divide(cells, points, 2 * shuffles.neighbours)
    x, y = _ascending(fit, 0, whole), _ascending(fit, 1, whole)
    fine, coarse = tuning.NEIGHBOURS
    # Once the box is at its widest in Y, k falls to keep it square.
    views = (whole, min(max(4 * WIDEST**2 / n, 0.5), fine)), (cells if fit.z else whole, coarse)
    deviates = [_deviate(x, y, fit.basis.n, *view, near, shuffles) / discount for view in views]
    log_p = [math.log(max(stdtr(TAIL_FREEDOM, -t), SMALLEST)) for t in deviates]
    return Probes.of(ANY, tuning.NEIGHBOURS_WEIGHT, log_p)


def _what_matters(fit: Fit) -> np.ndarray:
    """`[coordinate, row]`: the fitted values, spreads and shapes, and with less weight the columns of Z."""
    targets = fit.x[: MAX_COORDINATES // 2] + fit.y[: MAX_COORDINATES // 2]
    points = [target.location for target in targets if target.explained]
    points += [2 * np.log(target.spread) for target in targets if target.spread is not None]
    return np.array([*points, *(tuning.SHAPE * fit.shapes[:MAX_COORDINATES]), *weighted_z(fit)]).reshape(
        -1, fit.basis.n
    )


def _ascending(fit: Fit, side: int, whole: Cells) -> np.ndarray:
    """The rows in order of a side. Several columns are strung along the leaves of a k-d tree."""
    columns = {target.column: target.ranks for target in (fit.x, fit.y)[side]}
    ranks = [
        ranks_within(column.levels, fit.scatter.places(UNUSED + 2 * place + side)) if own is None else own
        for place, (column, own) in enumerate(columns.items())
    ]
    return ranks_from(ranks[0]).astype(np.int64) if len(ranks) == 1 else divide(whole, np.array(ranks, float), 1).order


def _deviate(x: np.ndarray, y: np.ndarray, n: int, cells: Cells, k: float, near: Cells, shuffles: Shuffles) -> float:
    """Compare the estimate within `cells` with those after X is shuffled within `near`, which refines them."""
    sizes = np.diff(cells.bounds).tolist()
    boxes = [_box(size, k) for size in sizes]
    reaches = np.array([box[:2] for box in boxes])
    places, ring = np.empty(n, np.int32), np.empty(n, np.int16)
    _rank_within(x, y, cells, np.empty(n, np.int32), np.empty(len(sizes), np.int64), ring, places)
    versions, wanted = aligned((len(cells.order), LANES), np.int16), max(shuffles.number + 1, LANES)
    found, drawn = np.zeros(padded(wanted)), 0
    while drawn < wanted and np.count_nonzero(found[:drawn] >= found[0]) <= (shuffles.stop_after or ENOUGH):
        _shuffle(ring, places, near, _pool(), drawn, versions)
        _sum_logs(cells.bounds, reaches, versions, np.empty(LANES), found[drawn:])
        drawn += LANES
    null = found[1 : min(drawn, wanted)]
    centre = null.sum() / len(null)
    spread = math.sqrt(np.dot(null := null - centre, null) / (len(null) - 1)) + 1e-6
    # What local shuffles keep beyond free ones has come through Z, and they have lost more of it.
    kept = centre - sum(size * box[2] for size, box in zip(sizes, boxes, strict=True)) - 2 * spread / len(null) ** 0.5
    return float(found[0] - centre - tuning.NEIGHBOUR_BIAS * max(kept, 0)) / spread


@lru_cache(maxsize=4096)
def _box(size: int, k: float) -> tuple[int, int, float]:
    """The ranks on either side in X and in Y; and a row's mean term under free shuffles, a hypergeometric mean."""
    of_y = min(int(math.sqrt(k * size) / 2), (size - 1) // 4, WIDEST)
    of_x = min(int(k * size / (4 * max(of_y, 1))), (size - 1) // 4)
    others, a, b = np.arange(2 * min(of_x, of_y) + 1), 2 * of_x, 2 * of_y
    logs = -gammaln(others + 1) - gammaln(a - others + 1) - gammaln(b - others + 1) - gammaln(size - a - b + others)
    return of_x, of_y, float(np.average(np.log(others + 0.5), weights=np.exp(logs - logs.max())))


@cache
def _pool() -> np.ndarray:
    return np.random.default_rng(DRAWS).integers(DRAWS, size=DRAWS + LANES, dtype=np.int16)


@kernel
def _rank_within(
    x: np.ndarray,
    y: np.ndarray,
    cells: Cells,
    labels: np.ndarray,
    counts: np.ndarray,
    ring: np.ndarray,
    places: np.ndarray,
) -> None:
    """From the rows in order of X and of Y, write each one's place on its cell's ring, and in its cell by Y."""
    bounds = cells.bounds
    for row in range(len(labels)):
        labels[row] = -1
    for cell in range(len(counts)):
        counts[cell] = 0
        for place in range(bounds[cell], bounds[cell + 1]):
            labels[cells.order[place]] = cell
    for row in x:
        cell = labels[row]
        if cell >= 0:
            ring[row] = counts[cell] * RING // (bounds[cell + 1] - bounds[cell])
            counts[cell] += 1
    for row in y:
        cell = labels[row]
        if cell >= 0:
            counts[cell] -= 1
            places[row] = bounds[cell] + counts[cell]


@kernel
def _shuffle(
    ring: np.ndarray, places: np.ndarray, near: Cells, pool: np.ndarray, first: int, versions: np.ndarray
) -> None:
    """Write `versions[place, lane]`, by 64 Fisher-Yates shuffles of each cell at once. Number 0 is the data."""
    order, stream = near.order, word_at(len(near.order), first)
    for cell in range(len(near.bounds) - 1):
        start = near.bounds[cell]
        for new in range(start, near.bounds[cell + 1]):
            draws, share = load(pool, below(word_at(stream, new), DRAWS)), DRAWS // (new - start + 1)
            value = own = splat(ring[order[new]], versions)
            for old in range(start, new):
                picked = (draws > (old - start) * share - 1) & (draws < (old - start + 1) * share)
                held = load(versions, (places[order[old]], 0))
                store(versions, (places[order[old]], 0), where(picked, value, held))
                own = where(picked, held, own)
            store(versions, (places[order[new]], 0), own)
    for row in order[: 0 if first else len(order)]:
        versions[as_index(places[row]), 0] = ring[row]


@kernel
def _sum_logs(
    bounds: np.ndarray, reaches: np.ndarray, versions: np.ndarray, products: np.ndarray, sums: np.ndarray
) -> None:
    """For each lane, the sum of log(rows in the box - 1/2). Logs are taken of products of up to 128 rows."""
    for cell in range(len(reaches)):
        start, stop, reach = bounds[cell], bounds[cell + 1], reaches[cell, 1]
        radius = min(int(RING * (reaches[cell, 0] + 0.5) / (stop - start)), RING // 2 - 1)
        width = 2 * radius - RING // 2
        for first in range(start, stop, 128):
            product = splat(1, products)
            for place in range(first, min(first + 128, stop)):
                # Moved so that the box starts at the least int16, one comparison tells whether a row is inside.
                lowest, count = load(versions, (place, 0)) + (RING // 2 - radius), splat(0, versions)
                low, high = place - reach, place + reach + 1
                for turn in (start - stop, 0, stop - start):
                    for other in range(max(low + turn, start), min(high + turn, stop)):
                        count = tally(count, load(versions, (other, 0)) - lowest <= width)
                product = product * (convert(count, products) - 0.5)
            store(products, 0, product)
            for lane in range(LANES):
                sums[lane] += np.log(products[lane])
