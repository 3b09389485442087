"""Reading a table from a file."""

from argparse import Namespace

import pandas as pd

from cmitest._core import InputError
from cmitest.cli.delimited import read_delimited
from cmitest.cli.parquet import read_parquet
from cmitest.cli.workbook import read_workbook


def read_table(args: Namespace, used: list[str] | None = None) -> pd.DataFrame:
    """The `used` columns of `args.table`, or all that have a name, and with them those in `args.categorical`.

    The columns keep the file's spelling, which `match_names` finds. The index is each row's number in the file.
    """
    path, suffix = args.table, args.table.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".zip", ".zst"):
        raise InputError(f"{suffix} files are not read. Save or unpack the table as .csv, .xlsx or .parquet.")
    if suffix not in (".parquet", ".pq", ".xlsx", ".xlsm"):
        return read_delimited(args, used)
    path.stat()  # so that a missing file is reported alike in every format
    try:
        return (read_parquet if suffix.startswith(".p") else read_workbook)(args, used)
    except (InputError, MemoryError):
        raise
    except ImportError:
        raise InputError(
            f"Reading {suffix} needs pyarrow or openpyxl. Install cmitest with its 'files' extra."
        ) from None
    except Exception as error:  # each reader has its own family of errors
        raise InputError(f"Cannot read {path}: {str(error).rstrip('.')}. Check that it is a {suffix} file.") from None
