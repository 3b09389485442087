"""From the fields of a question to the columns that are tested."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from cmitest._data.categories import choose_separate, in_order_of, separated, strata, within_strata
from cmitest._data.columns import Column, make_column
from cmitest._data.copies import originals
from cmitest._data.design import Design
from cmitest._data.fields import Field, digest
from cmitest._data.table import Question
from cmitest._runtime.cache import Cache
from cmitest._runtime.errors import InputError

MIN_ROWS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """The transformed columns of a question. Constant ones are left out, so a role can be empty."""

    x: tuple[Column, ...]
    y: tuple[Column, ...]
    z: tuple[Column, ...]
    rows: np.ndarray  # the positions, in the question's fields, of the rows that were kept
    fields: Question[Field]  # those of the columns
    groups: np.ndarray | None  # each row's group, numbered from 0
    dropped: dict[str, int]  # how many rows were left out for each cause

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def roles(self) -> tuple[tuple[Column, ...], ...]:
        return self.x, self.y, self.z

    @property
    def key(self) -> tuple[object, ...]:
        """Identifies the columns, for a cache. It says nothing of `rows`."""
        groups = None if self.groups is None else digest(self.groups)
        return groups, *(tuple(column.key for column in role) for role in self.roles)

    def swapped(self) -> Sample:
        """With X and Y exchanged."""
        return replace(self, x=self.y, y=self.x, fields=Question(self.fields.y, self.fields.x, self.fields.z))

    def canonical(self) -> Sample:
        """Itself or its mirror image, as the values decide, so that it does not matter which side was given as X."""
        return min(self, self.swapped(), key=lambda way: (len(way.x), [precedence(column) for column in way.x]))

    def by_signature(self) -> Sample:
        """The same, but as the values decide whatever the order of the rows."""
        x, y = (sorted(column.signature for column in role) for role in (self.x, self.y))
        return self.canonical() if x == y else self if x < y else self.swapped()

    def sharpened(self) -> Sample:
        """For the paper's statistic: with X and Y fitted to the categories, which leaves the true CMI as it is."""
        x, y = (tuple(in_order_of(column, self.z) for column in role) for role in (self.x, self.y))
        if (stratum := strata(self.z)) is not None:
            x, y = (tuple(within_strata(column, stratum) for column in role) for role in (x, y))
        return replace(self, x=x, y=y)

    def two_levels(self) -> dict[str, tuple[Hashable, Hashable]]:
        """The names of the lower and the higher level of each side that is one column of two names."""
        found = {}
        for side, name in enumerate("xy"):
            columns, fields = self.roles[side], self.fields[side]
            if len(columns) == 1 and len(columns[0].counts) == 2 and (fields[0].nominal or fields[0].names is not None):
                low, high = fields[0].in_order(self._values_of_levels(side))
                found[name] = fields[0].name_of(low), fields[0].name_of(high)
        return found

    def orientation(self, side: int) -> int:
        """-1 if the first column of X or Y has two levels, and numbers them against their order. Otherwise 1."""
        column = self.roles[side][0]
        if not column.nominal or len(column.counts) > 2:
            return 1
        values = self._values_of_levels(side)
        return 1 if self.fields[side][0].in_order(values)[0] == values[0] else -1

    def in_own_units(self, side: int) -> np.ndarray | None:
        """X or Y from some origin, if it is one number, or two levels that count as 0 and 1."""
        column, *others = self.roles[side]
        if others or (column.nominal and len(column.counts) > 2):
            return None
        if column.nominal:
            return column.levels * float(self.orientation(side))
        values = self.fields[side][0].values[self.rows]
        return (
            values
            if values.dtype.kind == "f"
            else (values.astype(np.uint64) - values.min(keepdims=True).astype(np.uint64)).astype(float)
        )

    def _values_of_levels(self, side: int) -> np.ndarray:
        levels = self.roles[side][0].levels
        values: np.ndarray = self.fields[side][0].values[self.rows[[levels.argmin(), levels.argmax()]]]
        return values


def _usable_rows(question: Question[Field], design: Design, nan_policy: str) -> tuple[np.ndarray, int]:
    """The positions of the rows in which no used value is missing, as the design has them; and how many are not."""
    fields = (*question.x, *question.y, *question.z, *design.fields.values())
    gaps = [(field.label, field.missing) for field in fields if field.missing is not None]
    if gaps and nan_policy == "raise":
        label, missing = gaps[0]
        raise InputError(
            f"Column {label!r} has missing values (NaN) in {missing.sum()} of {len(missing)} rows. "
            "Fill them, or set nan_policy='omit' to drop those rows.",
            "nan_policy",
        )
    kept = rows = design.arrange(np.arange(len(fields[0].values)))
    if gaps:
        kept = rows[~np.logical_or.reduce([missing for _, missing in gaps])[rows]]
    if (n := len(kept)) < MIN_ROWS:
        cause = f" once those missing {' or '.join(repr(label) for label, _ in gaps)} are dropped" if gaps else ""
        raise InputError(
            f"There are {n} usable rows{cause}. A test needs at least {MIN_ROWS}, and dozens to be of use."
        )
    return kept, len(rows) - n


def make_sample(
    question: Question[Field],
    design: Design,
    cache: Cache,
    *,
    standardize: bool,
    seed: int,
    nan_policy: str,
    keep_copies: bool,
) -> Sample:
    """Transform the usable rows. Where the design describes them, none is taken for a copy."""
    design.check_length(len(question.x[0].values))
    rows, missing = _usable_rows(question, design, nan_policy)
    dropped, described = {"missing values": missing} if missing else {}, bool(design.fields)
    columns, fields = _columns(question, rows if missing or described else None, cache, standardize, seed)
    if not keep_copies and not described and (kept := originals(columns.x + columns.y + columns.z)) is not None:
        dropped["copies"] = len(rows) - len(kept)
        columns, fields = _columns(question, rows := rows[kept], cache, standardize, seed)
    groups = None if design.groups is None else pd.factorize(design.groups.values[rows])[0].astype(np.int32)
    return Sample(*columns, rows, fields, groups, dropped)


def _columns(
    question: Question[Field], rows: np.ndarray | None, cache: Cache, standardize: bool, seed: int
) -> tuple[Question[Column], Question[Field]]:
    """Those that vary, and their fields. Each role is sorted by `precedence`, so its given order is moot."""
    seen: list[bytes] = []

    def transform(field: Field, salt: int) -> Column:
        key = (field.key, standardize, seed, salt)
        return cache.get(key, partial(make_column, field, *key[1:]), 72 * len(field.values))

    def role(given: tuple[Field, ...]) -> tuple[tuple[Column, ...], tuple[Field, ...]]:
        parts = given if rows is None else [field.rows(rows) for field in given]
        found = [(transform(part, 0), part, field) for part, field in zip(parts, given, strict=True)]
        columns, fields = [], []
        for column, part, field in sorted(found, key=lambda each: precedence(each[0])) if found[1:] else found:
            if len(column.counts) > 1:
                # Columns that are tied alike must not have their ties broken alike.
                columns.append(transform(part, seen.count(column.pattern)) if column.tied else column)
                fields.append(field)
                seen.append(column.pattern)
        return tuple(columns), tuple(fields)

    z, x, y = role(question.z), role(question.x), role(question.y)
    return Question(x[0], y[0], z[0]), Question(x[1], y[1], z[1])


def precedence(column: Column) -> tuple[bytes, bool, float]:
    """An order of columns that follows from their values, and survives any change of scale."""
    return column.pattern, column.nominal, column.coordinates[column.ranks.argmax()]


def coordinates(sample: Sample, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, Y and Z as `[column, row]` arrays, for an estimate with k neighbours."""
    separate = choose_separate(sample.x, sample.y, sample.z, k)
    like = sample.x[0].coordinates
    x, y, z = (
        separated(role[0])
        if role is separate
        else np.array([column.coordinates for column in role], like.dtype).reshape(len(role), len(like))
        for role in sample.roles
    )
    return x, y, z
