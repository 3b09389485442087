"""What the user says of the rows: their groups, their times, and how many each stands for."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cmitest._data.fields import MAX_ROWS, Field
from cmitest._data.table import Table, check_row_labels, fields_of_arrays
from cmitest._runtime.errors import InputError


@dataclass(frozen=True)
class Design:
    groups: Field | None = None
    time: Field | None = None
    counts: Field | None = None
    labels: tuple[Hashable, ...] = ()  # the table's columns that hold these three
    dated: bool = False  # whether the rows have a sorted index of dates

    @property
    def fields(self) -> dict[str, Field]:
        named = {"groups": self.groups, "time": self.time, "counts": self.counts}
        return {option: field for option, field in named.items() if field is not None}

    def rows(self, kept: np.ndarray | slice) -> Design:
        parts: dict[str, Any] = {option: field.rows(kept) for option, field in self.fields.items()}
        return replace(self, **parts)

    def check_length(self, n: int) -> None:
        for option, field in self.fields.items():
            if len(field.values) != n:
                noun = "labels" if option == "groups" else "values"
                raise InputError(
                    f"{option} has {len(field.values)} {noun} for {n} rows. Give one for each row.", option
                )

    def arrange(self, rows: np.ndarray) -> np.ndarray:
        """These rows in order of time, group by group, and each as often as its count."""
        if self.time is not None:
            keys = [field.values[rows] for field in (self.time, self.groups) if field is not None]
            rows = rows[np.lexsort(keys)]
        return rows if self.counts is None else rows.repeat(self.counts.values[rows])


def read_design(data: Any, groups: Any, time: Any, counts: Any) -> Design:
    """Each is None, an array with a value for each row of `data`, or if that is a `Table`, one of its columns."""
    given = {"groups": groups, "time": time, "counts": counts}
    fields = {option: _read(option, value, data) for option, value in given.items() if value is not None}
    if "time" in fields:
        _check_time(fields["time"], alone=groups is None)
    if "counts" in fields:
        if "time" in fields:
            raise InputError("A series has one row for each time, so time does not go with counts. Drop one.", "counts")
        fields["counts"] = _whole_counts(fields["counts"])
    labels = tuple(value for value in given.values() if value is not None and _is_label(value, data))
    index = getattr(data.frame if isinstance(data, Table) else data, "index", None)
    dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and _is_sorted(index)
    return Design(fields.get("groups"), fields.get("time"), fields.get("counts"), labels, dated)


def _is_sorted(index: pd.Index) -> bool:
    return bool(index.is_monotonic_increasing or index.is_monotonic_decreasing)


def _is_label(value: Any, data: Any) -> bool:
    return isinstance(data, Table) and (np.ndim(value) == 0 or isinstance(value, tuple))


def _read(option: str, value: Any, data: Any) -> Field:
    if _is_label(value, data):
        field: Field = data.column(value, option, categorical=option == "groups")
        return field
    check_row_labels({"data": data.frame if isinstance(data, Table) else data, option: value})
    if np.ndim(value) != 1:
        raise InputError(f"{option} must be a 1-D array with a value for each row; got {value!r:.60}.", option)
    categorical = option if option == "groups" else None
    return fields_of_arrays(value, np.zeros(len(value)), None, categorical, (option, "y", "z")).x[0]


def _check_time(time: Field, alone: bool) -> None:
    if time.nominal:
        raise InputError(f"time needs numbers or dates, and {time.label!r} holds categories. Convert it.", "time")
    if time.missing is not None:
        raise InputError(
            f"time is missing in {time.missing.sum()} rows of {time.label!r}. Fill it in, or drop those rows.", "time"
        )
    if alone and (repeats := len(time.values) - len(np.unique(time.values))):
        raise InputError(
            f"time repeats an earlier value in {repeats} rows of {time.label!r}. "
            "If the table holds several series, name their labels in groups. Otherwise keep one row for each time.",
            "time",
        )


def _whole_counts(counts: Field) -> Field:
    values = counts.values
    if counts.nominal or counts.missing is not None or (values < 0).any() or (values % 1).any():
        raise InputError(
            f"counts must be whole numbers from 0 up, with none missing, and those of {counts.label!r} are not. "
            "Give frequencies, not weights or shares.",
            "counts",
        )
    if (total := values.sum(dtype=float)) > MAX_ROWS:
        raise InputError(
            f"The counts stand for {total:,.0f} rows, which is more than the limit of {MAX_ROWS:,}. "
            "Test a random sample of them.",
            "counts",
        )
    return replace(counts, values=values.astype(np.int64))
