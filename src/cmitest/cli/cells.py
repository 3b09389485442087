"""Matching the user's names to the columns of a file, and catching cells that were misread."""

import unicodedata
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from cmitest._api import looks_numeric
from cmitest._core import InputError


def match_names(frame: pd.DataFrame, names: list[str]) -> list[str]:
    """The table's own spelling of each name, where letter case alone differs."""
    matched = []
    for name in names:
        alike = [column for column in frame.columns if column.casefold() == name.strip().casefold()]
        if not alike and (rows := frame.head(100).eq(name).any(axis=1)).any() and frame.select_dtypes("number").empty:
            raise InputError(
                f"{name!r} is not in the header, but {rows.argmax() + 1} row(s) below it. "
                "If there is a title above the header, give its number of rows with --skip-rows."
            )
        matched.append(alike[0] if len(alike) == 1 else name)
    return matched


def clean_text(frame: pd.DataFrame, used: list[str], categorical: list[str]) -> pd.DataFrame:
    """Trim the text in the used columns, and refuse any that would silently become the wrong categories."""
    frame = frame.copy(deep=False)
    for place, (name, column) in enumerate(frame.items()):
        if name in used and infer_dtype(column) in ("string", "mixed", "mixed-integer"):
            trimmed = column.map(_trim, na_action="ignore")
            frame.isetitem(place, trimmed)
            if name not in categorical:
                _check_categories(str(name), trimmed.dropna())
    return frame


def _trim(cell: Any) -> str | None:
    return " ".join(unicodedata.normalize("NFC", str(cell)).split()) or None


def _check_categories(name: str, cells: pd.Series) -> None:
    counts = cells.value_counts(sort=False)
    levels = counts.index
    numeric = looks_numeric(levels)
    otherwise = f"If they are categories, pass --categorical {name!r}."
    if numeric.any() and (numeric.mean() > 0.5 or counts[numeric].sum() > len(cells) / 2):
        if not numeric.all():
            odd = levels[~numeric][0]
            remedy = f"If it means missing, pass --na {odd!r}; if it is a note or a second header, remove its row."
            raise InputError(f"Column {name!r} has {odd!r} among its numbers. {remedy} {otherwise}")
        example = next(iter(levels[pd.isna(pd.to_numeric(levels, errors="coerce"))]), levels[0])
        remedy = "For decimal commas pass --decimal ',' and for grouped digits --thousands; remove any units."
        raise InputError(f"Column {name!r} has numbers written like {example!r}. {remedy} {otherwise}")
    folded = levels.map(lambda level: unicodedata.normalize("NFKC", level).casefold().rstrip("."))
    if folded.has_duplicates:
        a, b, *_ = levels[folded == folded[folded.duplicated()][0]]
        raise InputError(
            f"Column {name!r} has both {a!r} and {b!r}. Spell them alike, "
            f"or pass --categorical {name!r} if they differ."
        )
