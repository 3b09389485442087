"""From the text of a column to numbers, dates or categories, refusing what could be read in two ways."""

import csv
import io
import re
import unicodedata
from argparse import Namespace
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from cmitest._api import looks_numeric
from cmitest._core import InputError
from cmitest.cli.dates import read_dates

_MINUS = "\N{MINUS SIGN}".encode()  # as typeset tables have it
_WITH_UNIT = r"^([-+\N{MINUS SIGN}]?[.,]?\d[\d.,]*) ?([^\d\s.,+-][^\d\s]{0,11}[23]?)$"


def trim(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def as_lines(cells: Iterable[str]) -> bytes:
    """Trimmed cells, each on a line."""
    return "\n".join([*map(trim, cells), ""]).encode()


def read_cells(name: str, text: bytes, rows: pd.Index, missing: list[str], args: Namespace) -> pd.Series:
    """Read a column from `as_lines`. `rows` are its cells' numbers in the file."""
    categorical = trim(name).casefold() in {trim(given).casefold() for given in args.categorical}
    if not categorical and _MINUS in text:
        text = re.sub(rb"(?m)(?:^|(?<=\d[eE]))" + _MINUS + rb"(?=[\d.,]+(?:[eE]\S+)?$)", b"-", text)
    column = pd.read_csv(
        io.BytesIO(b"cells\n" + text),
        sep="\t",  # no trimmed cell has one
        quoting=csv.QUOTE_NONE,
        skip_blank_lines=False,
        low_memory=False,
        dtype=str if categorical else None,
        decimal=args.decimal or ".",
        thousands=args.thousands,
        keep_default_na=False,
        na_values=missing,
    )["cells"]
    column = mask_marks(column.set_axis(rows).rename(name), args)
    if categorical:  # programs write a whole number as 1 or 1.0, and rounding leaves -0.0
        return column.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).replace("-0", "0")
    if infer_dtype(column) != "string" or column.isna().all():
        return column
    if (dates := read_dates(column, args.date_format)) is not None:
        return dates
    _check_numbers(name, column.dropna(), args)
    _check_spelling(name, column.dropna())
    return column


def mask_marks(column: pd.Series, args: Namespace) -> pd.Series:
    """Make the values of --na missing. A number matches however it is written: -999 is also -999.0."""
    if not args.na or column.dtype.kind in "bMm":
        return column
    marks = pd.to_numeric(pd.Series(args.na).str.replace(args.decimal or ".", "."), errors="coerce").dropna()
    if column.dtype.kind == "f":  # at the column's own precision
        return column.mask(column.isin(marks.astype(column.dtype)))
    values = column if column.dtype.kind in "iu" else pd.to_numeric(column.astype(object), errors="coerce")
    return column.mask(column.isin(args.na) | values.isin(marks))


def check_grouping(name: str, text: bytes, rows: pd.Index, args: Namespace) -> None:
    """Refuse numbers in which a mark between groups of digits may have been confused with the decimal mark."""

    def cell(found: re.Match[bytes]) -> str:
        return f"Column {name!r} has {found[0].decode()!r} in row {rows[text.count(10, 0, found.start())]}"

    if args.thousands:  # pandas drops the mark wherever it is, and would read 7,64 as 764
        mark = re.escape(args.thousands)
        if found := re.search(rf"(?m)^.*{mark}(?!(\d\d{mark})*\d{{3}}(?!\d)).*".encode(), text):
            raise InputError(
                f"{cell(found)}, where {args.thousands!r} does not group thousands. Check --thousands and --decimal."
            )
    elif args.decimal is None and not re.search(rb"(?m)^(?![-+]?([1-9]\d{0,2}\.\d{3}|\d{1,3})$)[-+]?[\d.]", text):
        grouped = re.search(rb"(?m)^[-+]?\d+\.\d+$", text)
        whole = grouped and re.search(rb"(?m)^[-+]?([2-9]|\d\d+)$", text)  # 0 and 1 are smallest either way
        if grouped and whole:
            raise InputError(
                f"{cell(grouped)} beside {whole[0].decode()!r}, and three digits after every point. "
                "If the points group thousands, pass --thousands '.'; if they are decimal, --decimal '.'."
            )


def _check_numbers(name: str, cells: pd.Series, args: Namespace) -> None:
    """Refuse text that is mostly numbers, which would silently become categories."""
    counts = cells.value_counts(sort=False)
    levels = counts.index.astype(object)
    numeric, parts = looks_numeric(levels), levels.str.extract(_WITH_UNIT)
    # Quantities have more numbers than units, unlike 1st and 2nd, or 1a and 1b.
    measured = numeric | (parts[0].notna().to_numpy() & (parts[0].nunique() > parts[1].nunique()))
    if measured.mean() <= 0.5 and counts[measured].sum() <= len(cells) / 2:
        return

    def first(among: np.ndarray) -> tuple[str, int]:
        level = levels[among.argmax()]
        return level, cells.eq(level).idxmax()

    otherwise = f"If they are categories, pass --categorical {name!r}."
    if not measured.all():
        odd, row = first(~measured)
        raise InputError(
            f"Column {name!r} has {odd!r} among its numbers, in row {row}. If it means missing, pass --na {odd!r}; "
            f"if it is a note or a second header, remove its row, or at the end use --skip-footer. {otherwise}"
        )
    plain = levels.str.replace(args.thousands or "", "").str.replace(args.decimal or ".", ".")
    example, row = first(pd.isna(pd.to_numeric(plain, errors="coerce")))
    raise InputError(
        f"Column {name!r} has numbers written like {example!r}, in row {row}. For decimal commas pass --decimal ',' "
        f"and for grouped digits --thousands; remove any units, and write (5) as -5. {otherwise}"
    )


def _check_spelling(name: str, cells: pd.Series) -> None:
    levels = pd.Index(cells.unique())
    folded = levels.map(_gist)
    if folded.has_duplicates:
        a, b, *_ = levels[folded == folded[folded.duplicated()][0]]
        raise InputError(
            f"Column {name!r} has both {a!r} and {b!r}, in rows {cells.eq(a).idxmax()} and {cells.eq(b).idxmax()}. "
            f"Spell them alike, or pass --categorical {name!r} if they differ."
        )


def _gist(level: str) -> str:
    """What is left of a category without its letter case, a final point and invisible characters."""
    return "".join(filter(str.isprintable, unicodedata.normalize("NFKC", level))).casefold().rstrip(".")
