"""One estimate on ranks, where a ball is a box whose rows can be counted without measuring any distance."""

import numpy as np

from cmitest._knn.digamma import digammas
from cmitest._knn.faces import MAX_LEVEL, settle, sort_by_each
from cmitest._knn.prefixes import PAGE, YZ, Boxes, Grid, Prefixes, Z, make_boxes, make_prefixes
from cmitest._knn.radii import locate
from cmitest._runtime.jit import as_index, kernel
from cmitest._runtime.threads import Report, parallel_for

# Speed only.
FINE_GRID_ROWS = PAGE  # up to here the grid has a level at every rank, as its bitsets still fit in the cache
MIDDLE_STRIDE = 8  # a sample between the first page and all rows; it pays once it has two pages of its own
FEWEST_SAMPLED = 2  # with fewer neighbours than this on the first page, guesses are so poor that trees are quicker
COLUMNS_PER_SAMPLED = 3  # a poor guess costs more in many columns, so it takes a neighbour for every so many

# Beyond these limits, trees are used however slow.
MAX_COLUMNS = 63  # each is a bit in a signed word
MAX_BYTES = 1 << 29  # for the tables of many columns, which grow with the square of their number
FEW_COLUMNS = 6  # their tables take under 400 bytes a row, which is allowed at any size


def orders_of(columns: np.ndarray) -> np.ndarray | None:
    """The row at each rank of each column, or None unless all are permutations of `range(n)`."""
    if columns.dtype.kind != "i":
        return None
    orders = np.empty(columns.shape, np.int32)
    inverted = parallel_for(lambda *span: _invert(columns, orders, *span), len(columns), 3e-9 * columns.size, 1)
    return orders if all(inverted) else None


def boxes_pay(width: int, n: int, k: int) -> bool:
    """Whether boxes are quicker than trees, and fit in memory."""
    size = n * width * (4 * width + MAX_LEVEL // 7)  # the sorted tables, and the bitsets of all samples
    fits = width <= FEW_COLUMNS or (width <= MAX_COLUMNS and size <= MAX_BYTES)
    return fits and (n <= FINE_GRID_ROWS or k * PAGE / n >= max(FEWEST_SAMPLED, width / COLUMNS_PER_SAMPLED))


def count_on_line(ranks: np.ndarray, radii: np.ndarray, n: int) -> np.ndarray:
    """The rows within each radius in a single column of `n` ranks."""
    counts: np.ndarray = np.minimum(ranks, radii - 1) + np.minimum(n - ranks, radii)
    return counts


def sum_in_boxes(
    columns: np.ndarray, orders: np.ndarray, dz: int, dx: int, k: int, threads: int, report: Report
) -> int:
    """The sum over rows of the digammas of the counts in Z, less those in (X, Z) and (Y, Z).

    `columns` holds `dz` of Z, then `dx` of X, then Y.
    """
    width, n = columns.shape
    # With no Z, one column of Y needs no counting. X is then in every space that does, and can stand in for Z.
    y_on_line = not dz and dx == width - 1
    z, xz = (1 << (dx if y_on_line else dz)) - 1, (1 << (dz + dx)) - 1
    shift = 0 if n <= FINE_GRID_ROWS else ((n - 1) // MAX_LEVEL).bit_length()
    grid = Grid(n, shift, z, xz - z, (1 << width) - 1 - xz)
    points = columns.take(orders[0], axis=1).astype(np.int32, copy=False)
    samples = [make_prefixes(points, grid, stride, threads) for stride in _strides(grid)]
    tables = sort_by_each(columns, orders, threads) if shift else None
    psi = digammas(n)

    def work(first: int, last: int) -> int:
        boxes = _exact_boxes(np.ascontiguousarray(points[:, first:last]), samples, tables, grid, k)
        if not dz:
            boxes.counts[Z] = n
        if y_on_line:
            boxes.counts[YZ] = count_on_line(boxes.centres[-1], boxes.radii, n)
        in_z, in_xz, in_yz = psi.take(boxes.counts[Z:]).sum(axis=1).tolist()
        return int(in_z - in_xz - in_yz)

    # Fitted to timings: for each row and column, the samples, then all pages, then the other columns at each face.
    seconds = n * width * (8e-8 + 2e-12 * n + 4e-9 * width if shift else 3.5e-8)
    return sum(parallel_for(work, n, seconds, threads, report))


def _exact_boxes(centres: np.ndarray, samples: list[Prefixes], tables: np.ndarray | None, grid: Grid, k: int) -> Boxes:
    """The radius of each centre, and its counts. Where the samples mislead, as between clusters, do without them."""
    boxes = make_boxes(centres)
    locate(samples, grid, boxes, k)
    if tables is not None and len(missed := settle(tables, grid, boxes, k)):
        again = _exact_boxes(centres.take(missed, axis=1), samples[-1:], tables, grid, k)
        boxes.radii[missed], boxes.counts[:, missed] = again.radii, again.counts
    return boxes


def _strides(grid: Grid) -> list[int]:
    """Ever denser samples of the rows, from one page to all."""
    if not grid.shift:
        return [1]
    first = -(-grid.n // PAGE)
    return [first, MIDDLE_STRIDE, 1] if first > 2 * MIDDLE_STRIDE else [first, 1]


@kernel
def _invert(columns: np.ndarray, orders: np.ndarray, first: int, last: int) -> bool:
    n = columns.shape[1]
    for column in range(first, last):
        for rank in range(n):
            orders[column, rank] = -1
        for row in range(n):
            value = as_index(columns[column, row])
            if value >= n or orders[column, value] >= 0:
                return False
            orders[column, value] = row
    return True
