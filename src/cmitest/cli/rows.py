"""Gathering the used columns from the rows of a text file or a sheet."""

from argparse import Namespace
from array import array
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from cmitest._core import InputError
from cmitest.cli.cells import as_lines, check_grouping, read_cells
from cmitest.cli.header import Header, Row
from cmitest.cli.limits import check_size
from cmitest.cli.totals import check_labels, check_sums

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"]  # not "None": it is a category
CHUNK = 1 << 17  # characters that are held as Python strings at a time


def read_rows(rows: Iterable[Row], header: Header, args: Namespace, typed: bool, padded: bool = True) -> pd.DataFrame:
    """`typed` says that the rows are a sheet's: its numbers are not in doubt, and cells beside the table are notes.

    `padded` says that a short row lacks its last cells. Between spaces, an empty cell anywhere leaves no trace.
    """
    missing, footer = MISSING + args.na, args.skip_footer or 0
    data = _fitted(_without_last(_filled(rows, set(missing)), footer), header, typed, padded)
    if args.skip_footer != 0:
        data = check_labels(data, footer)
    texts, numbers = _gather(data, header)
    columns = []
    for place in header.places:
        name, text = header.names[place], bytes(texts.popleft())
        columns.append(read_cells(name, text, numbers, missing, args))
        if not typed and columns[-1].dtype.kind in "iuf":
            check_grouping(name, text, numbers, args)
    frame = pd.concat(columns, axis=1)
    if args.skip_footer != 0:
        check_sums(frame, footer)
    return frame


def _filled(rows: Iterable[Row], missing: set[str]) -> Iterator[Row]:
    return (row for row in rows if not missing.issuperset(map(str.strip, row.cells)))


def _without_last(rows: Iterable[Row], count: int) -> Iterator[Row]:
    waiting: deque[Row] = deque()
    for row in rows:
        waiting.append(row)
        if len(waiting) > count:
            yield waiting.popleft()


def _fitted(rows: Iterable[Row], header: Header, typed: bool, padded: bool) -> Iterator[Row]:
    """Rows with a cell for each column. Some programs leave out the empty cells at the end of a row."""
    width = len(header.names)
    for row in rows:
        number, cells = row
        if len(cells) < width and not padded:
            raise InputError(
                f"Row {number} has {len(cells)} cells between its spaces, for {width} columns. Write NA for a missing "
                "value and quote a name that holds a space; or check --sep, --skip-rows and --skip-footer."
            )
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif len(cells) > width and not typed and "".join(cells[width:]).strip():
            row_names = "If each row starts with its name, as R writes them, pass --row-names. "
            raise InputError(
                f"The table's rows do not fit its header: row {number} has {len(cells)} cells for {width} columns. "
                f"{row_names if len(cells) == width + 1 else ''}"
                "Check its quotes, --sep and --skip-rows; with decimal commas, save it with semicolons."
            )
        if cells == header.names and not cells[-1].isdigit():
            raise InputError(f"Row {number} is a second header. Remove it.")
        yield row


def _gather(rows: Iterable[Row], header: Header) -> tuple[deque[bytearray], pd.Index]:
    """The text of each used column, which is far smaller than its cells as strings; and the rows' numbers."""
    texts, numbers = deque(bytearray() for _ in header.places), array("q")
    for chunk in _chunks(rows, header.places):
        numbers.extend(row.number for row in chunk)
        for text, cells in zip(texts, zip(*(row.cells for row in chunk), strict=True), strict=True):
            text += as_lines(cells)
        check_size(len(numbers), len(texts), sum(map(len, texts)))
    if not numbers:
        raise InputError("The table has a header but no rows.")
    return texts, pd.Index(np.asarray(numbers))


def _chunks(rows: Iterable[Row], places: list[int]) -> Iterator[list[Row]]:
    """The rows, cut down to the cells at `places`, a few at a time."""
    chunk, size = [], 0
    for number, cells in rows:
        used = [cells[place] for place in places]
        chunk.append(Row(number, used))
        size += len(used) + sum(map(len, used))
        if size >= CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
