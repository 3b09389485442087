"""Reading a table from a file, in the format that its name says."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from cmitest._core import InputError
from cmitest.cli.delimited import OPENERS, read_delimited
from cmitest.cli.parquet import read_parquet
from cmitest.cli.stored import read_whole
from cmitest.cli.workbook import read_workbook


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Namespace, list[str] | None], pd.DataFrame]


def _stata(args: Namespace) -> pd.DataFrame:
    return pd.read_stata(args.table, order_categoricals=False)  # a label says nothing of order


def _sas(args: Namespace) -> pd.DataFrame:
    # pandas reads a transport file's zero as the smallest number of IBM's floating point.
    return pd.read_sas(args.table, encoding=args.encoding).replace(16.0**-65, 0.0)


def _json_lines(args: Namespace) -> pd.DataFrame:
    as_written = {"dtype": False, "convert_axes": False, "precise_float": True}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # these guess at dates even so
        as_written["convert_dates"] = False
    return pd.read_json(args.table, lines=True, encoding=args.encoding, **as_written)


PARQUET = Format("Parquet", (".parquet", ".pq"), read_parquet)
FORMATS = (
    PARQUET,
    Format("Excel", (".xlsx", ".xlsm"), read_workbook),
    Format("Feather", (".feather", ".arrow", ".ipc"), partial(read_whole, lambda args: pd.read_feather(args.table))),
    Format("JSON lines", (".jsonl", ".ndjson"), partial(read_whole, _json_lines)),
    Format("SAS transport of version 5, or sas7bdat", (".xpt", ".sas7bdat"), partial(read_whole, _sas)),
    Format("SPSS", (".sav", ".zsav"), partial(read_whole, lambda args: pd.read_spss(args.table))),
    Format("Stata", (".dta",), partial(read_whole, _stata)),
)
NOT_READ = {
    (".rds", ".rdata", ".rda"): "R's data files are not read. In R, save the table with write.csv(table, 'table.csv').",
    (".xls", ".xlsb", ".ods"): "This kind of workbook is not read. Save it as .xlsx or .csv.",
    (".zip", ".zst", ".7z", ".tar"): "This kind of archive is not read. Unpack the table.",
    (".json",): "JSON is read only with an object on each line, in a file named .jsonl. Save the table so, or as .csv.",
    (".pkl", ".pickle", ".npy", ".npz", ".mat", ".h5", ".hdf5", ".orc", ".por", ".sqlite"): (
        "This format is not read. Save the table as .csv or .parquet."
    ),
}


def read_table(args: Namespace, used: list[str] | None = None) -> pd.DataFrame:
    """The `used` columns of `args.table`, or all that have a name, and with them those in `args.categorical`.

    The columns keep the file's spelling, which `match_names` finds. The index is each row's number in the file.
    """
    path = args.table
    path.stat()  # so that a missing file is reported alike in every format
    suffix = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
    for suffixes, message in NOT_READ.items():
        if suffix in suffixes:
            raise InputError(f"Cannot read {path}. {message}")
    form = PARQUET if path.is_dir() else next((form for form in FORMATS if suffix in form.suffixes), None)
    if form is None:
        return read_delimited(args, used)
    try:
        return form.read(args, used)
    except InputError, MemoryError:
        raise
    except ImportError:
        raise InputError(
            f"Reading {form.name} needs a further package. Install cmitest with its 'files' extra."
        ) from None
    except UnicodeError:
        raise InputError(
            f"Cannot read {path} as {form.name}. If it is that, pass its --encoding, such as cp1252."
        ) from None
    except Exception as error:  # each reader has its own family of errors
        raise InputError(f"Cannot read {path}: {str(error).rstrip('.')}. Check that it is {form.name}.") from None
