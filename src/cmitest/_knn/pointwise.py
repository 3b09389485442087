"""The estimator's term for each row. Rows that depend on it can be barred from its neighbours (a Theiler window)."""

import numpy as np

from cmitest._knn.ball import Ball, count_below, kth_distance, make_ball, measure, stride
from cmitest._knn.digamma import UNIT, digammas
from cmitest._knn.space import Space, search_time, space_of
from cmitest._runtime.jit import kernel, signed
from cmitest._runtime.threads import Report, parallel_for, weighted

SPAN = 1 << 29  # of the whole numbers to which coordinates are rounded; they are searched faster than floats


def pointwise_cmi(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, k: int, barred: np.ndarray, threads: int = 1, report: Report = None
) -> np.ndarray:
    """Each row's term in the conditional mutual information of `[column, row]` arrays. Their mean is the estimate.

    `barred[:, row]` bounds the run of rows, itself among them, that it does not see. At least k must be left.
    """
    columns = _whole_numbers(np.concatenate((x, z, y)))
    n, dx, dxz = columns.shape[1], len(x), len(x) + len(z)
    psi, radii = digammas(n), np.empty(n, np.int32)
    part = weighted(report, 1 / (4 if len(z) else 3))

    def search(subspace: np.ndarray, k: int) -> np.ndarray:
        return _search_all(space_of(subspace), barred, k, radii, threads, part)

    search(columns, k)
    in_z = search(columns[dx:dxz], 0) if len(z) else n - (barred[1] - barred[0])
    terms: np.ndarray = psi[k] + psi[in_z + 1] - psi[search(columns[:dxz], 0) + 1] - psi[search(columns[dx:], 0) + 1]
    return terms * UNIT


def _whole_numbers(columns: np.ndarray) -> np.ndarray:
    columns = columns - columns.min(axis=1, keepdims=True)
    return (columns * (SPAN / columns.max()) + 1).astype(np.int32)


def _search_all(
    space: Space, barred: np.ndarray, k: int, radii: np.ndarray, threads: int, report: Report
) -> np.ndarray:
    """Given k, fill in each row's radius. With 0, count the rows within it."""
    n = len(radii)
    counts = np.empty(n, np.int32)
    # The tree's order suits the cache, but in their own order successive rows bar nearly the same run.
    rows = space.order if (barred[1] - barred[0]).mean() < 64 else np.arange(n, dtype=np.int32)

    def work(first: int, last: int) -> None:
        own = space._replace(floor=space.floor.copy())
        _search(own, make_ball(space), rows[first:last], barred, k, radii, counts)

    parallel_for(work, n, search_time(space, k or int(n**0.5)), threads, report)
    return counts


@kernel
def _search(
    space: Space, ball: Ball, rows: np.ndarray, barred: np.ndarray, k: int, radii: np.ndarray, counts: np.ndarray
) -> None:
    """A row is barred by raising its floor, which puts it as far off as the padding."""
    start, stop, reach = signed(0), signed(0), space.ceiling
    for row in rows:
        first, last = signed(barred[0, row]), signed(barred[1, row])
        kept = stop if start <= first < stop <= last else first  # the rows from `first` to here are barred already
        for other in range(start, first if kept > first else stop):
            space.floor[space.places[other]] = 0
        for other in range(kept, last):
            space.floor[space.places[other]] = space.ceiling
        start, stop, place = first, last, signed(space.places[row])
        if k:
            radius = kth_distance(space, ball, place, k - 1, reach)[1]
            radii[row], reach = radius, radius + 3 * stride(radius)
        else:
            reach = signed(radii[row])
            counts[row] = count_below(ball, ball.full, measure(space, ball, place, reach), reach)
