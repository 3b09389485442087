"""Reading the used columns of a Parquet file, or of a folder of them."""

import re
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from cmitest._core import InputError
from cmitest.cli.header import choose_columns
from cmitest.cli.limits import check_size
from cmitest.cli.stored import flatten, read_columns


def read_parquet(args: Namespace, used: list[str] | None) -> pd.DataFrame:
    from pyarrow.dataset import dataset

    source = dataset(args.table, format="parquet", partitioning="hive")
    if not source.files:
        raise InputError(f"{args.table} is a folder with no Parquet files. Name the table's file.")
    stored = [name for name in source.schema.names if not re.fullmatch(r"__index_level_\d+__", name)]
    # pandas records an index of consecutive numbers in the metadata alone.
    recorded = (source.schema.pandas_metadata or {}).get("index_columns", [])
    ranges = [str(index["name"]) for index in recorded if isinstance(index, dict) and index["name"] is not None]
    ranges = [name for name in ranges if name not in stored]
    names, indexes = stored + ranges, [name for name in stored if name in recorded] + ranges
    chosen = list(dict.fromkeys(names[place] for place in choose_columns(names, used, args, indexes)))
    check_size(source.count_rows(), len(chosen))

    # With no column at all, PyArrow 16 gives no rows.
    frame, _ = flatten(pd.read_parquet(args.table, columns=[name for name in chosen if name in stored] or stored[:1]))
    frame = frame[chosen]
    return read_columns(frame[~_empty_rows(frame, source, [name for name in stored if name not in indexes])], args)


def _empty_rows(frame: pd.DataFrame, source: Any, stored: list[str]) -> np.ndarray:
    """Which rows have no value at all. Unused columns are looked at one by one, and only while any is in doubt."""
    empty = frame.isna().all(axis=1).to_numpy()
    for name in stored:
        if empty.any() and name not in frame:
            empty = empty & source.to_table([name])[name].is_null(nan_is_null=True).to_numpy()
    return empty
