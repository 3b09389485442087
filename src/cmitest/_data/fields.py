"""Reading one column of the user's data as numbers or categories."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from cmitest._runtime.errors import InputError

MAX_ROWS = 5_000_000
FEW_LEVELS = 20  # text with no more levels than this is never taken for mangled numbers

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TIMES = {"date", "datetime", "datetime64", "period", "time", "timedelta"}


@dataclass(eq=False)
class Field:
    label: Any
    values: np.ndarray  # numbers, or a code for each category
    missing: np.ndarray | None  # None if no value is missing
    nominal: bool
    names: Sequence[Any] | None = None  # of the codes, if they have any

    @cached_property
    def key(self) -> tuple[bytes, str, bool]:
        """Identifies the values."""
        return digest(self.values), self.values.dtype.str, self.nominal

    def rows(self, kept: np.ndarray | slice) -> Field:
        missing = None if self.missing is None else _mask(self.missing[kept])
        return Field(self.label, self.values[kept], missing, self.nominal, self.names)

    def name_of(self, value: Any) -> Any:
        return np.asarray(value).item() if self.names is None else self.names[value]

    def in_order(self, values: np.ndarray) -> np.ndarray:
        """Some distinct values as a user would list them: numbers by size, and names by their text."""
        named = self.nominal and self.names is not None and not all(isinstance(name, Real) for name in self.names)
        return np.array(
            sorted(
                values,
                key=(lambda value: str(self.name_of(value))) if named else self.name_of if self.nominal else None,
            )
        )


def digest(array: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(array).data).digest()


def is_polars(data: Any, kind: str) -> bool:
    """Whether this is a Polars "Series", "DataFrame" or the like. Polars is not imported to find out."""
    return isinstance(data, getattr(sys.modules.get("polars"), kind, ()))


def _from_polars(label: Any, series: Any) -> np.ndarray | pd.Series:
    """By way of NumPy, since `to_pandas` needs PyArrow."""
    if series.dtype.is_nested():
        raise _nested(label)
    if is_polars(series.dtype, "Int128") or is_polars(series.dtype, "UInt128"):  # NumPy has none so wide
        return pd.Series(series.to_list(), dtype=object)
    values = series.to_numpy()
    coded = is_polars(series.dtype, "Categorical") or is_polars(series.dtype, "Enum")
    return pd.Series(values, dtype="category") if coded else values


def _from_arrow(series: pd.Series) -> pd.Series:
    """pandas' own type for the Arrow types that it holds but cannot work with."""
    import pyarrow as pa

    kind = series.dtype.pyarrow_dtype
    if pa.types.is_dictionary(kind) or pa.types.is_duration(kind) or pa.types.is_string_view(kind):
        return pa.array(series).to_pandas()
    return series


def read_field(label: Any, data: Any, categorical: bool) -> Field:
    """Read a Series or a 1-D array. `categorical` says that the user has named it as such."""
    if (n := len(data)) > MAX_ROWS:
        raise InputError(f"{n:,} rows are more than the limit of {MAX_ROWS:,}. Test a random sample of them.")
    if is_polars(data, "Series"):
        data = _from_polars(label, data)
    elif np.ma.isMaskedArray(data) and data.dtype.kind in "UST":  # pandas has no missing value for NumPy's text
        data = data.astype(object)
    dtype = data.dtype
    if dtype.kind == "c":
        raise InputError(f"Column {label!r} is complex. Give its real and imaginary parts as two columns.")
    if isinstance(dtype, np.dtype) and dtype.kind in "iufb" and not np.ma.isMaskedArray(data):
        values = data if isinstance(data, np.ndarray) else data.values
        field = Field(label, values.astype(dtype.newbyteorder("="), copy=False), None, categorical or dtype.kind == "b")
    else:
        try:
            field = _read_other(label, data if isinstance(data, pd.Series) else pd.Series(data), categorical)
        except InputError:
            raise
        except (ValueError, OverflowError, NotImplementedError) as error:  # such as a date out of pandas' range
            raise InputError(f"Column {label!r} cannot be read ({error}). Convert it to numbers.") from error
    if field.values.dtype.kind == "f":
        field.values = np.asarray(field.values, np.float64)
        if np.count_nonzero(np.isfinite(field.values)) < n:
            if np.isinf(field.values).any():
                raise InputError(f"Column {label!r} contains infinity. Replace those values or drop their rows.")
            field.missing = np.isnan(field.values)
    return field


def _read_other(label: Any, series: pd.Series, categorical: bool) -> Field:
    """Nullable, Arrow-backed, time, categorical, text and object columns."""
    if isinstance(series.dtype, pd.ArrowDtype):
        series = _from_arrow(series)
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return Field(label, codes, _mask(codes < 0), categorical or not series.cat.ordered, series.cat.categories)
    content = infer_dtype(series) if series.dtype.kind == "O" else None
    if content == "mixed":  # its own skipping of missing values leaves NaT among times of day
        content = "time" if infer_dtype(series.dropna()) == "time" else content
    if series.dtype.kind == "f" or (content in _NUMBERS and content != "integer"):
        return Field(label, series.astype("Float64").to_numpy(np.float64, na_value=np.nan), None, categorical)
    if content == "integer":
        whole = series.dropna()
        if (least := whole.min()) >= -(1 << 63) and whole.max() < 1 << 63:
            series = pd.Series(pd.array(series.to_numpy()))
        elif not categorical:  # counted from the least, so that floats keep the digits that vary
            offsets = np.full(len(series), np.nan)
            offsets[series.notna()] = whole - least
            return Field(label, offsets, None, False)
    if content in _TIMES or series.dtype.kind in "Mm":
        return Field(label, _ticks(series, content), _mask(series.isna().to_numpy()), categorical)
    if series.dtype.kind in "iu":
        integers = series.to_numpy(f"{series.dtype.kind}8", na_value=0)
        return Field(label, integers, _mask(series.isna().to_numpy()), categorical)
    try:
        codes, levels = pd.factorize(series.values)
    except TypeError, NotImplementedError:
        raise _nested(label) from None
    if not categorical:
        _check_text(label, levels, int(np.count_nonzero(codes >= 0)))
    return Field(label, codes, _mask(codes < 0), True, levels)


def _ticks(series: pd.Series, content: str | None) -> np.ndarray:
    """Times as whole numbers in their own unit: nanoseconds would reach only the years 1677 to 2262."""
    if content == "period":
        return pd.PeriodIndex(series).asi8
    if content == "time":
        series = pd.to_timedelta(series.map(str, na_action="ignore"))
    if content == "timedelta":
        series = pd.to_timedelta(series)
    if series.dtype.kind == "m":
        return series.to_numpy(na_value=np.timedelta64(0, "ns")).view(np.int64)
    if series.dtype == object:  # pandas 2 would convert these to nanoseconds
        moments = [None if pd.isna(moment) else pd.Timestamp(moment).to_datetime64() for moment in series]
        return np.array(moments, "datetime64").view(np.int64)
    return pd.DatetimeIndex(pd.to_datetime(series, utc=True)).asi8


def _nested(label: Any) -> InputError:
    return InputError(f"Column {label!r} holds lists or the like. Give each of their items a column.")


def _mask(missing: np.ndarray) -> np.ndarray | None:
    return missing if missing.any() else None


def looks_numeric(texts: Any) -> np.ndarray:
    """Which texts are numbers in some notation, such as 1,5 or 1 200."""
    pattern = r"\s*[-+\N{MINUS SIGN}(]?[$€£]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%$€£)]?\s*"
    return pd.Series(texts, dtype=object).map(str).astype(object).str.fullmatch(pattern).to_numpy(bool)


def _check_text(label: Any, levels: Any, n: int) -> None:
    """Refuse text that is unlikely to be categories."""
    mostly_distinct = len(levels) > max(n // 2, FEW_LEVELS // 2)
    if not mostly_distinct and len(levels) <= FEW_LEVELS:
        return
    numeric = looks_numeric(levels[:1000])
    if numeric.mean() > 0.8:
        odd = f", beside {levels[int(numeric.argmin())]!r}" if not numeric.all() else ""
        cause = (
            f"They look like numbers stored as text ({levels[int(numeric.argmax())]!r}{odd}), perhaps "
            "with decimal commas or a mark for missing values. Convert them to numbers"
        )
    elif mostly_distinct and pd.to_datetime(levels[:1000], format="ISO8601", utc=True, errors="coerce").notna().all():
        cause = "They look like dates stored as text. Convert them with pandas.to_datetime"
    elif mostly_distinct:
        cause = "They look like identifiers or free text. Leave the column out"
    else:
        return
    raise InputError(
        f"Column {label!r} has {len(levels)} distinct text values in {n} rows. {cause}, "
        "or name it in categorical if they really are categories.",
        "categorical",
    )
