"""Reading delimited text, a row at a time.

Rows are split by the `csv` module, because pandas has no strict quoting and, given `usecols`, passes over a row
with too many cells.
"""

import bz2
import csv
import gzip
import lzma
import zlib
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, TextIO

import pandas as pd

from cmitest._core import InputError
from cmitest.cli.header import HEAD, Header, Row, find_header
from cmitest.cli.rows import read_rows

SEPARATORS = "\t;,|"
MAX_LINE = 1 << 24  # characters, in a line and in a cell
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_delimited(args: Namespace, used: list[str] | None) -> pd.DataFrame:
    path = args.table
    csv.field_size_limit(MAX_LINE)
    with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=args.encoding, newline="") as file:
        lines = islice(_lines(file, args), args.skip_rows, None)
        head = list(islice(lines, HEAD))
        separator = args.sep or _find_separator(head, args)
        rows = _split(head, separator, args)
        header = find_header(rows, args, used, _has_row_names(head, rows, separator))
        body = chain(head[header.end - args.skip_rows :], lines)
        return read_rows(_body(body, separator, header, args), header, args, typed=False, padded=separator != " ")


def _lines(file: TextIO, args: Namespace) -> Iterator[str]:
    advice = "Name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
            if "\0" in line:
                raise InputError(f"Row {number} holds a zero byte. Remove it, or the file may be UTF-16. {advice}")
            if len(line) == MAX_LINE:
                raise InputError(f"Row {number} reaches the limit of {MAX_LINE:,} characters. Save fewer columns.")
            yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"{args.table} is not {args.encoding.removesuffix('-sig')} text. {advice}") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"Cannot read {args.table}: {error}. Check that it is whole, and rightly named.") from None


def _reader(lines: Iterable[str], separator: str, args: Namespace, strict: bool) -> Any:
    quoting: Any = csv.QUOTE_NONE if args.quotes == "none" else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting, strict=strict)


def _split(head: list[str], separator: str, args: Namespace) -> list[Row]:
    """The first rows. A title need not keep the rules of quoting."""
    reader = _reader(head, separator, args, strict=False)
    return [Row(args.skip_rows + reader.line_num, cells) for cells in reader]


def _find_separator(head: list[str], args: Namespace) -> str:
    """Spaces also occur within cells, so they are taken only where no other mark parts most rows alike."""
    counts = {mark: _regularity(_split(head, mark, args)) for mark in SEPARATORS + " "}
    best = max(SEPARATORS, key=counts.__getitem__)
    return " " if counts[" "] > 2 * counts[best] and 2 * counts[" "] > sum(map(bool, map(str.strip, head))) else best


def _has_row_names(head: list[str], rows: list[Row], separator: str) -> bool:
    """Whether, as from R's `write.table`, each row below the header starts with a quoted name of its own."""
    first, *others = [row.cells for row in rows if row.cells] or [[]]
    return (
        separator.isspace()
        and all(line.startswith('"') for line in head if line.strip())
        and all(len(cells) == len(first) + 1 for cells in others)
        and len({cells[0] for cells in others}) == len(others)
        and any(cells[-1] for cells in others)
    )


def _regularity(rows: list[Row]) -> int:
    """How many rows have the commonest number of cells, among those with several."""
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)


def _body(lines: Iterable[str], separator: str, header: Header, args: Namespace) -> Iterator[Row]:
    """The rows below the header, with their quotes checked."""
    strict, width, start = args.quotes == "strict", len(header.names), header.end + 1
    reader = _reader(lines, separator, args, strict)
    try:
        for cells in reader:
            end = header.end + reader.line_num
            # Two stray quotes make valid CSV, with the rows between them as one cell. It then has their separators.
            if strict and end > start and separator.join(cells).count(separator) >= 2 * (width - 1):
                raise _stray_quote(f"A quote in row {start} makes one cell of everything down to row {end}")
            yield Row(start, cells)
            start = end + 1
    except csv.Error as error:
        raise _stray_quote(f"A quote in row {start} is not closed at the end of a cell ({error})") from None


def _stray_quote(cause: str) -> InputError:
    return InputError(
        f"{cause}. If quotes are ordinary characters here, pass --quotes none; if this is meant, --quotes loose."
    )
