"""Tables from formats that store their own header, types and missing values."""

from argparse import Namespace
from collections.abc import Callable

import pandas as pd
from pandas.api.types import infer_dtype

from cmitest._core import InputError
from cmitest.cli.cells import as_lines, mask_marks, read_cells
from cmitest.cli.header import choose_columns
from cmitest.cli.limits import check_file, check_size


def read_whole(load: Callable[[Namespace], pd.DataFrame], args: Namespace, used: list[str] | None) -> pd.DataFrame:
    check_file(args.table)
    frame, indexes = flatten(load(args))
    places = choose_columns(frame.columns.tolist(), used, args, indexes)
    check_size(len(frame), len(places))
    return read_columns(frame.dropna(how="all", subset=frame.columns.difference(indexes)).iloc[:, places], args)


def flatten(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The frame with text for names, its rows numbered from 1, and its named indexes as columns; and their names."""
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    indexes = {
        str(name): frame.index.get_level_values(level)
        for level, name in enumerate(frame.index.names)
        if name is not None and str(name) not in frame
    }
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    for name, values in indexes.items():
        frame[name] = values
    return frame, list(indexes)


def read_columns(frame: pd.DataFrame, args: Namespace) -> pd.DataFrame:
    if frame.empty:
        raise InputError("The table has a header but no rows.")
    return pd.concat([_column(column, args) for _, column in frame.items()], axis=1)


def _column(column: pd.Series, args: Namespace) -> pd.Series:
    """Text such as "NA" is missing only if the user says so. Numbers beside text are checked as in a text file."""
    levels = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else None
    content = infer_dtype(column if levels is None else levels)
    mixed = content.startswith("mixed") and any(isinstance(cell, str) for cell in column)
    if not mixed and (content != "string" or levels is not None):
        return mask_marks(column, args)
    cells = column.astype(object).where(column.notna(), "").map(str)
    return read_cells(str(column.name), as_lines(cells), column.index, ["", *args.na], args)
