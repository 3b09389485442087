"""Reading a table from a file."""

import csv
import io
import warnings
from argparse import Namespace
from collections import Counter
from itertools import islice
from typing import Any

import pandas as pd

from cmitest._api import looks_numeric
from cmitest._core import InputError

MAX_BYTES = 4 << 30
HEAD = 100  # rows in which the separator and the header are sought
SEPARATORS = "\t;,"
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"]  # not "None": it is a category


def read_table(args: Namespace) -> pd.DataFrame:
    path = args.table
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB. Save only the columns you need.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".gz", ".zip", ".bz2", ".xz"):
        raise InputError(f"{suffix} files are not read. Save or unpack the table as .csv, .xlsx or .parquet.")
    if suffix not in (".parquet", ".pq", ".xlsx", ".xlsm"):
        return _tidy(_read_text(args))
    try:
        return _tidy(pd.read_parquet(path) if suffix.startswith(".p") else _read_workbook(args))
    except ImportError:
        raise InputError(
            f"Reading {suffix} needs pyarrow or openpyxl. Install cmitest with its 'files' extra."
        ) from None
    except Exception as error:  # each reader has its own family of errors
        raise InputError(f"Cannot read {path}: {error}") from None


def _read_text(args: Namespace) -> pd.DataFrame:
    advice = "Name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        text = args.table.read_text(args.encoding)
    except UnicodeError:
        raise InputError(f"{args.table} is not {args.encoding.removesuffix('-sig')} text. {advice}") from None
    except LookupError:
        raise InputError(f"There is no encoding {args.encoding!r}. {advice}") from None
    if "\0" in text:
        raise InputError(f"{args.table} holds zero bytes, as UTF-16 does. {advice}")
    text = text.removeprefix("\ufeff").split("\n", args.skip_rows)[-1]

    try:
        separator = args.sep or max(SEPARATORS, key=lambda mark: _regularity(_head(text, mark)))
        header, names = _find_header(_head(text, separator), args.skip_rows)
        stream = io.StringIO(text)
        for _ in islice(csv.reader(stream, delimiter=separator), header + 1):
            pass
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                stream,
                sep=separator,
                header=None,
                names=range(len(names)),
                index_col=False,
                skipinitialspace=True,
                low_memory=False,
                **_notation(args),
            )
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"The rows of {args.table} do not fit its header. Check its quotes, --sep and --skip-rows; "
            f"with decimal commas, save it with semicolons. ({error})"
        ) from None
    return frame.set_axis(names, axis=1)


def _read_workbook(args: Namespace) -> pd.DataFrame:
    with pd.ExcelFile(args.table, engine="openpyxl") as book:
        head = pd.read_excel(
            book, args.sheet, header=None, skiprows=args.skip_rows, nrows=HEAD, dtype=str, na_filter=False
        )
        header, names = _find_header(head.to_numpy().tolist(), args.skip_rows)
        frame = pd.read_excel(book, args.sheet, header=None, skiprows=args.skip_rows + header + 1, **_notation(args))
    return frame.reindex(columns=range(len(names))).set_axis(names, axis=1)


def _notation(args: Namespace) -> dict[str, Any]:
    missing = {"keep_default_na": False, "na_values": MISSING + args.na}
    return {"decimal": args.decimal, "thousands": args.thousands, **missing}


def _head(text: str, separator: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(text[: 1 << 24]), delimiter=separator, skipinitialspace=True), HEAD))


def _regularity(rows: list[list[str]]) -> int:
    """How many rows have the commonest number of cells, among those with several."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _find_header(rows: list[list[str]], skipped: int) -> tuple[int, list[str]]:
    """The place and cells of the first row that spans the table. Any above it are titles."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("The table is empty.")
    width = Counter(filter(None, filled)).most_common(1)[0][0]
    if max(filled) < 2:
        raise InputError("The table seems to have one column. If its separator is unusual, name it with --sep.")
    place = next(place for place, count in enumerate(filled) if count > max(width / 2, 1))
    names = [cell.strip() for cell in rows[place]]
    numbers = [name for name, numeric in zip(names, looks_numeric(names), strict=True) if numeric]
    if 2 * len(numbers) > filled[place] and (any(filled[:place]) or not all(map(str.isdigit, numbers))):
        raise InputError(
            f"Row {skipped + place + 1} holds numbers, and no row above it has a name for each. "
            "Add a header; or, if commas are both separator and decimal mark, save the table with semicolons."
        )
    return place, names


def _tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, and columns without a name, such as a saved index."""
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    frame = frame.loc[:, frame.columns != ""].dropna(how="all")
    if frame.empty:
        raise InputError("The table has a header but no rows.")
    return frame
