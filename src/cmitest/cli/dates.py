"""Reading a column of text as dates."""

import pandas as pd

from cmitest._core import InputError

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# What can be read in one way only, under the format by which pandas reads it.
_CLEAR = {
    "ISO8601": r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:[T ]\d.*)?|\d{4}-(?:0[1-9]|1[0-2])",
    "mixed": rf"(?:\d\d?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )\d{{4}}(?:,? \d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?)?",
}
# These are only recognised, never read without a format: 01/02/2024 is January in one place and February in another.
_OTHER = (
    r"(?:\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d|\d{4}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?\.?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d(?::\d\d)?)(?:,? .*)?"
)


def read_dates(column: pd.Series, date_format: str | None) -> pd.Series | None:
    """The column as times in UTC, or None if most of it does not look like dates."""
    cells = column.dropna()
    sample = cells.iloc[:: 1 + len(cells) // 1000]
    clear = next((name for name, pattern in _CLEAR.items() if sample.str.fullmatch(pattern).mean() > 0.5), None)
    if date_format and _parse(sample, date_format).notna().mean() > 0.5:
        chosen = date_format
    elif clear:
        chosen = clear
    elif sample.str.fullmatch("|".join([*_CLEAR.values(), _OTHER])).mean() > 0.5:
        chosen = date_format or "ISO8601"
    else:
        return None
    # pandas would also guess at 01/02/2024 among them.
    odd = cells[~cells.str.fullmatch(_CLEAR[chosen])] if chosen in _CLEAR and chosen != date_format else cells[:0]
    dates = _parse(column, chosen)
    odd = odd if len(odd) else cells[dates[cells.index].isna()]
    if len(odd):
        form = "of the others" if chosen == clear else chosen
        raise InputError(
            f"Column {column.name!r} holds dates or times, but {odd.iloc[0]!r} in row {odd.index[0]} is not one in the "
            f"format {form}. Give theirs, as in --date-format '%d/%m/%Y'; or if that cell means missing, pass "
            f"--na {odd.iloc[0]!r}. If they are categories, pass --categorical {column.name!r}."
        )
    return dates


def _parse(cells: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(cells, format=date_format, utc=True, errors="coerce")
