"""One estimate by counting the rows in boxes of ranks, without measuring the distance to each."""

import numpy as np

from cmitest._knn.axes import sort_columns
from cmitest._knn.digamma import digammas
from cmitest._knn.exact import count_exactly, make_tables
from cmitest._knn.pairs import MAX_COLUMNS
from cmitest._knn.prefixes import JOINT, PAGE, Roles, make_prefixes
from cmitest._knn.radii import Goal
from cmitest._knn.space import tree_order
from cmitest._runtime.threads import Report, parallel_for

# Speed only. Each marks where one way overtook another in timings.
LEVELS = 255  # the most in a grid; more would shorten the faces' moves, but crowd the cache
TREE_ROWS = 8 * PAGE  # from here, pages are the leaves of a tree and not slices of the first column
MIDDLE_STRIDE = 8  # a sample between the first page and all rows; it pays once it has two pages of its own
BATCH = 16  # pages of boxes that share one reading of the tables
FEWEST_ROWS, FEWEST_NEIGHBOURS = 600, 32  # with fewer, placing the faces costs more than searching trees
FEWEST_SAMPLED = 2  # with fewer neighbours than this on the first page, guesses are so poor that trees are quicker
COLUMNS_PER_SAMPLED = 3  # a poor guess costs more in many columns, so it takes a neighbour for every so many

# Beyond these limits, trees are used however slow.
MAX_BYTES = 1 << 30  # for the tables of many columns, which grow with the square of their number; ranks take half
FEW_COLUMNS = 6  # their tables take under 800 bytes a row, which is allowed at any size


def boxes_pay(width: int, n: int, dtype: np.dtype, k: int) -> bool:
    """Whether boxes are quicker than trees, and fit in memory."""
    size = n * width * ((4 + dtype.itemsize) * width + LEVELS // 7)  # the sorted tables, and all samples' bitsets
    if width > FEW_COLUMNS and (width > MAX_COLUMNS or size > MAX_BYTES):
        return False
    sampled = k * PAGE / n >= max(FEWEST_SAMPLED, width / COLUMNS_PER_SAMPLED)
    return sampled and n >= FEWEST_ROWS and k >= FEWEST_NEIGHBOURS


def sum_in_boxes(columns: np.ndarray, dz: int, dx: int, k: int, threads: int, report: Report) -> int:
    """The same as `sum_over_pairs`, for many rows and a large k."""
    width, n = columns.shape
    axes, z, xz = sort_columns(columns), (1 << dz) - 1, (1 << (dz + dx)) - 1
    goal = Goal(axes.ruler, Roles(z, xz - z, (1 << width) - 1 - xz), k)
    order = tree_order(axes.ranks, PAGE) if n > TREE_ROWS else axes.orders[0]
    shift, tables = ((n - 1) // LEVELS).bit_length(), make_tables(axes, threads)
    samples = [make_prefixes(axes.ranks, order, stride, shift, threads) for stride in _strides(n)]

    def work(first: int, last: int) -> int:
        """On whole pages of rows, since fewer would not repay the Python between the kernels."""
        if last - first > BATCH:
            return work(first, (first + last) // 2) + work((first + last) // 2, last)
        counts = count_exactly(goal, axes, samples, tables, order[first * PAGE : last * PAGE])
        in_z, in_xz, in_yz = digammas(n).take(counts[:JOINT]).sum(axis=1).tolist()
        return int(in_z - in_xz - in_yz)

    # Fitted to timings: for each row and column, the samples, then all pages, then the other columns at each face.
    seconds = n * width * (8e-8 + 2e-12 * n + 4e-9 * width)
    return sum(parallel_for(work, -(-n // PAGE), seconds, threads, report))


def _strides(n: int) -> list[int]:
    """Ever denser samples of the rows, from one page to all."""
    first = -(-n // PAGE)
    return [first, MIDDLE_STRIDE, 1] if first > 2 * MIDDLE_STRIDE else [first, 1]
