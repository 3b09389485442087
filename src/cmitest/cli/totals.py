"""Refusing a row of totals, which would be one large outlier in every column."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from cmitest._core import InputError
from cmitest.cli.header import HEAD, Row

LAST = 5  # rows in which a label is sought
_LABEL = re.compile(r"((grand |sub-?)?totals?|sum|mean|average|median):?", re.IGNORECASE)
_OTHERWISE = "If it is data, pass --skip-footer 0."


def check_labels(rows: Iterable[Row], skipped: int) -> Iterator[Row]:
    """Pass the rows on, and then refuse one near the end that starts with a word such as "Total"."""
    first: list[Row] = []
    last: deque[Row] = deque(maxlen=LAST)
    for row in rows:
        (first if len(first) < HEAD else last).append(row)
        yield row
    seen = first + list(last)
    counts = Counter(map(_label, seen))
    for from_end in range(min(LAST, len(seen)), 0, -1):
        label = _label(seen[-from_end])
        if _LABEL.fullmatch(label) and counts[label] == 1:  # a word that recurs is a category
            raise InputError(
                f"Row {seen[-from_end].number} starts with {label!r}. "
                f"To end the table above it, pass --skip-footer {skipped + from_end}. {_OTHERWISE}"
            )


def _label(row: Row) -> str:
    return next(filter(None, map(str.strip, row.cells)))


def check_sums(frame: pd.DataFrame, skipped: int) -> None:
    """Refuse a row that is the sum of the others in half of the numeric columns, whatever it is called."""
    totals = [_total_row(column) for _, column in frame.items() if column.dtype.kind in "iuf"]
    for number, count in Counter(totals).items():
        if number is not None and 2 * count >= len(totals):
            remedy = f"Leave it out with --skip-footer {skipped + 1}" if number == frame.index[-1] else "Remove it"
            raise InputError(f"Row {number} is the sum of the other rows. {remedy}. {_OTHERWISE}")


def _total_row(column: pd.Series) -> int | None:
    values = np.nan_to_num(column.to_numpy(float), posinf=0, neginf=0)
    largest = np.abs(values).argmax()
    if np.count_nonzero(values) < 10:  # so few can add up by chance
        return None
    # The cells may have been rounded after they were summed.
    return int(column.index[largest]) if abs((values / values[largest]).sum() - 2) < 1e-4 else None
