"""Reading the used columns of a Parquet file."""

import re
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from cmitest._core import InputError
from cmitest.cli.cells import as_lines, mask_marks, read_cells
from cmitest.cli.header import choose_columns
from cmitest.cli.limits import check_size


def read_parquet(args: Namespace, used: list[str] | None) -> pd.DataFrame:
    from pyarrow.dataset import dataset

    source = dataset(args.table, format="parquet", partitioning="hive")
    stored = [name for name in source.schema.names if not re.fullmatch(r"__index_level_\d+__", name)]
    # pandas records an index of consecutive numbers in the metadata alone.
    indexes = (source.schema.pandas_metadata or {}).get("index_columns", [])
    names = stored + [str(index["name"]) for index in indexes if isinstance(index, dict) and index["name"] is not None]
    chosen = list(dict.fromkeys(names[place] for place in choose_columns(names, used, args)))
    check_size(source.count_rows(), len(chosen))

    # With no column at all, PyArrow 16 gives no rows.
    frame = pd.read_parquet(args.table, columns=[name for name in chosen if name in stored] or stored[:1])
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    for level, name in enumerate(map(str, frame.index.names)):
        if name in chosen and name not in frame:
            frame[name] = frame.index.get_level_values(level)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    frame = frame[~_empty_rows(frame, source, stored)]
    if frame.empty:
        raise InputError("The table has a header but no rows.")
    return pd.concat([_column(name, frame[name], args) for name in chosen], axis=1)


def _empty_rows(frame: pd.DataFrame, source: Any, stored: list[str]) -> np.ndarray:
    """Which rows have no value at all. Unused columns are looked at one by one, and only while any is in doubt."""
    empty = frame.isna().all(axis=1).to_numpy()
    for name in stored:
        if empty.any() and name not in frame:
            empty = empty & source.to_table([name])[name].is_null(nan_is_null=True).to_numpy()
    return empty


def _column(name: str, column: pd.Series, args: Namespace) -> pd.Series:
    """Parquet has missing values of its own, so text such as "NA" is one only if the user says so."""
    if infer_dtype(column) == "string":
        return read_cells(name, as_lines(column.fillna("")), column.index, ["", *args.na], args)
    return mask_marks(column, args)
