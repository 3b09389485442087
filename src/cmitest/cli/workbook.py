"""Reading a sheet of an Excel workbook, a row at a time. pandas would hold all of its cells."""

import datetime
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

import pandas as pd

from cmitest._core import InputError
from cmitest.cli.header import HEAD, Row, find_header, match_names
from cmitest.cli.rows import read_rows


def read_workbook(args: Namespace, used: list[str] | None) -> pd.DataFrame:
    from openpyxl import load_workbook

    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles and the like
        closing(load_workbook(args.table, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        titles = [sheet.title for sheet in book.worksheets]
        choice = f"Its sheets are {', '.join(map(repr, titles))}: name one with --sheet."
        title = titles[0] if args.sheet is None else match_names(titles, [args.sheet])[0]
        if title not in titles:
            raise InputError(f"The workbook has no sheet {title!r}. {choice}")
        rows = islice(_rows(book[title], args.decimal or "."), args.skip_rows, None)
        head = list(islice(rows, HEAD))
        try:
            header = find_header(head, args, used)
        except InputError as error:
            if len(titles) == 1:
                raise
            raise InputError(f"Is {title!r} the right sheet of the workbook? {choice} In this one: {error}") from None
        return read_rows(chain(head[header.end - args.skip_rows :], rows), header, args, typed=True)


def _rows(sheet: Any, decimal: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record them wrongly
    for number, values in enumerate(sheet.values, 1):
        yield Row(number, [_text(value, decimal) for value in values])


def _text(value: Any, decimal: str) -> str:
    """A cell as a text file would have it, since a sheet often has numbers and dates stored as text too."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return str(value).removesuffix(".0").replace(".", decimal)
    return "" if value is None else str(value)
