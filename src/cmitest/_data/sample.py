"""From the fields of a question to the columns that are tested."""

from dataclasses import dataclass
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
    groups: np.ndarray | None = None  # each row's group, numbered from 0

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

    def swapped(self) -> "Sample":
        """With X and Y exchanged."""
        return Sample(self.y, self.x, self.z, self.rows, self.groups)

    def canonical(self) -> "Sample":
        """Itself or its mirror image, as the values decide, so that it does not matter which side was given as X."""
        return min(self, self.swapped(), key=lambda way: (len(way.x), [precedence(column) for column in way.x]))


def _complete_rows(fields: tuple[Field, ...], nan_policy: str) -> np.ndarray:
    """The positions of the rows in which no used value is missing."""
    gaps = [(field.label, field.missing) for field in fields if field.missing is not None]
    if gaps and nan_policy == "raise":
        label, missing = gaps[0]
        raise InputError(
            f"Column {label!r} has missing values (NaN) in {missing.sum()} of {len(missing)} rows. "
            "Fill them, or set nan_policy='omit' to drop those rows.",
            "nan_policy",
        )
    kept = np.arange(len(fields[0].values))
    if gaps:
        kept = kept[~np.logical_or.reduce([missing for _, missing in gaps])]
    if (n := len(kept)) < MIN_ROWS:
        cause = f" once those missing {' or '.join(repr(label) for label, _ in gaps)} are dropped" if gaps else ""
        raise InputError(
            f"There are {n} usable rows{cause}. A test needs at least {MIN_ROWS}, and dozens to be of use."
        )
    return kept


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
    """Transform the complete rows. Within groups a copy does no harm, so it is kept there."""
    fields, groups = question.x + question.y + question.z, design.groups
    design.check_length(len(fields[0].values))
    rows = _complete_rows(fields if groups is None else (*fields, groups), nan_policy)
    x, y, z = _columns(question, rows, cache, standardize, seed)
    if not keep_copies and groups is None and (kept := originals(x, y, z)) is not None:
        x, y, z = _columns(question, rows := rows[kept], cache, standardize, seed)
    x, y = (tuple(in_order_of(column, z) for column in role) for role in (x, y))
    if (stratum := strata(z)) is not None:
        x, y = (tuple(within_strata(column, stratum) for column in columns) for columns in (x, y))
    return Sample(x, y, z, rows, None if groups is None else pd.factorize(groups.values[rows])[0])


def _columns(
    question: Question[Field], rows: np.ndarray, cache: Cache, standardize: bool, seed: int
) -> Question[Column]:
    """Each role's columns are sorted by `precedence`, so their given order is moot."""
    if len(rows) < len(question.x[0].values):
        question = Question(*(tuple(field.rows(rows) for field in role) for role in question))
    seen: list[bytes] = []

    def transform(field: Field, salt: int) -> Column:
        key = (field.key, standardize, seed, salt)
        return cache.get(key, partial(make_column, field, *key[1:]), 72 * len(field.values))

    def role(fields: tuple[Field, ...]) -> tuple[Column, ...]:
        columns = []
        for field, column in sorted(
            ((field, transform(field, 0)) for field in fields), key=lambda pair: precedence(pair[1])
        ):
            if len(column.counts) > 1:
                # Columns that are tied alike must not have their ties broken alike.
                columns.append(transform(field, seen.count(column.pattern)) if column.tied else column)
                seen.append(column.pattern)
        return tuple(columns)

    z = role(question.z)
    return Question(role(question.x), role(question.y), z)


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
