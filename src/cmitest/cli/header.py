"""Finding a table's header, and the user's names in it."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from cmitest._api import Table, looks_numeric
from cmitest._core import InputError
from cmitest.cli.cells import trim

HEAD = 100  # rows in which the separator and the header are sought


class Row(NamedTuple):
    number: int  # in the file, from 1
    cells: list[str]


class Header(NamedTuple):
    names: list[str]  # one for each cell of a row; "" where a column has none
    places: list[int]  # of the columns to read
    end: int  # the number of the last row above the data


def find_header(rows: list[Row], args: Namespace, used: list[str] | None, row_names: bool = False) -> Header:
    """Take the first row that spans the table. Any above it are titles."""
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in rows]
    if not any(filled):
        raise InputError("The table is empty.")
    if max(filled) < 2:
        raise InputError("The table seems to have one column. If its separator is unusual, name it with --sep.")
    width = Counter(filter(None, filled)).most_common(1)[0][0]
    place = next(place for place, count in enumerate(filled) if count > max(width / 2, 1))
    if args.no_header:  # nothing tells a title from a row with gaps, so only --skip-rows skips one
        names = [str(number + 1) for number in range(max(len(row.cells) for row in rows))]
        return Header(names, choose_columns(names, used, args), args.skip_rows)

    names = _uncommented([trim(cell) for cell in rows[place].cells], rows[place + 1 :], _asked(used, args))
    end, names = rows[place].number, [""] * (args.row_names or row_names) + names
    numbers = [name for name, numeric in zip(names, looks_numeric(names), strict=True) if numeric]
    if 2 * len(numbers) > filled[place] and (any(filled[:place]) or not all(map(str.isdigit, numbers))):
        raise InputError(
            f"Row {end} holds numbers, and no row above it has a name for each. Add a header, or pass --no-header "
            "to call the columns 1, 2 and so on. If commas are both separator and decimal mark, save with semicolons."
        )
    try:
        return Header(names, choose_columns(names, used, args), end)
    except InputError as error:
        wanted = {_folded(name) for name in (used or []) + args.categorical}
        for above, row in zip(rows[place:], rows[place + 1 :], strict=False):
            if used and wanted <= set(map(_folded, row.cells)):
                raise InputError(
                    f"The names are not in row {end}, which was taken for the header, but in row {row.number}. "
                    f"If that is the header, pass --skip-rows {above.number}."
                ) from None
        raise InputError(f"{error} If row {end} is data, pass --no-header." if numbers else str(error)) from None


def _uncommented(names: list[str], below: list[Row], asked: list[str]) -> list[str]:
    """The names without the `#` that NumPy puts before a header, unless the user's own spelling has it."""
    rows = [row.cells for row in below if "".join(row.cells).strip()]
    if names[0] == "#":  # spaces part the mark from the names, or it is itself the name of the rows' numbers
        return names[1:] if all(len(cells) < len(names) for cells in rows) else names
    bare, spelled = names[0].removeprefix("#").lstrip(), set(map(_folded, asked))
    marked = bare != names[0] and bare not in names and _folded(names[0]) not in spelled
    if marked and (_folded(bare) in spelled or all(looks_numeric(cells).all() for cells in rows[:1])):
        return [bare, *names[1:]]
    return names


def choose_columns(names: list[str], used: list[str] | None, args: Namespace, indexes: Iterable[str] = ()) -> list[int]:
    """The places of the used and the categorical columns.

    One without a name is never used, and one of the `indexes` only if the user names it.
    """
    named = [name for name in names if name]
    wanted = match_names(named, (used or []) + args.categorical)
    try:
        Table(pd.DataFrame(columns=named), noun="table").known([name for name in wanted if name not in named], "named")
    except InputError as error:
        raise InputError(
            f"{error} Name a node that was not measured in --unobserved." if args.dag else str(error)
        ) from None
    chosen = (
        set(wanted) if used is not None else {*set(named).difference(indexes), *match_names(named, _asked(used, args))}
    )
    return [place for place, name in enumerate(names) if name in chosen]


def _asked(used: list[str] | None, args: Namespace) -> list[str]:
    """Every column that the user names, also in a question about all of them."""
    return [*(used or []), *args.categorical, *args.z, *filter(None, [args.blanket, args.time, args.counts])]


def match_names(columns: Iterable[str], names: list[str]) -> list[str]:
    """The table's own spelling of each name, where only letter case or spacing differs."""
    spellings: dict[str, set[str]] = {}
    for column in columns:
        spellings.setdefault(_folded(column), set()).add(column)
    alike = (spellings.get(_folded(name), set()) for name in names)
    return [min(found) if len(found) == 1 else name for name, found in zip(names, alike, strict=True)]


def _folded(name: str) -> str:
    return trim(name).casefold()
