"""Telling copied rows, as from a bootstrap or a table appended to itself, from rows that coincide by chance."""

from functools import reduce

import numpy as np

from cmitest._data.categories import divided
from cmitest._data.columns import Column

# Change answers. Set so that no real table loses a row that is not a copy.
FEWEST_DISTINCT = 30  # rows, below which two columns can be free of ties by design
MOST_COPIES = 10  # of the mean row; with more, the columns describe groups


def originals(columns: tuple[Column, ...]) -> np.ndarray | None:
    """The positions of the rows that are no copy of an earlier one, or None if that is all of them.

    Rows are copies only where two columns of numbers would have no ties but for them, and neither follows the other.
    """
    if not columns:
        return None
    n, distinct = len(columns[0].levels), max(len(column.counts) for column in columns)
    if not max(FEWEST_DISTINCT, n / MOST_COPIES) <= distinct < n:
        return None
    fine = [column for column in columns if len(column.counts) == distinct and not column.nominal]
    if all(column.follows_any(tuple(fine[:1])) for column in fine):
        return None
    first = np.unique(reduce(divided, columns[1:], columns[0].levels), return_index=True)[1]
    return np.sort(first) if len(first) == distinct else None
