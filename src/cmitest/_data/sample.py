"""From the fields of a question to the columns that are tested."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cmitest._data.categories import choose_separate, in_order_of, separated, strata, within_strata
from cmitest._data.columns import Column, make_column
from cmitest._data.fields import Field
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

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def roles(self) -> tuple[tuple[Column, ...], ...]:
        return self.x, self.y, self.z

    @property
    def key(self) -> tuple[object, ...]:
        """Identifies the columns, for a cache. It says nothing of `rows`."""
        return tuple(tuple(column.key for column in role) for role in self.roles)

    def swapped(self) -> "Sample":
        """With X and Y exchanged."""
        return Sample(self.y, self.x, self.z, self.rows)


def _complete_rows(question: Question[Field], nan_policy: str) -> tuple[Question[Field], np.ndarray]:
    """The rows in which no used value is missing, and their positions."""
    fields = question.x + question.y + question.z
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
        question = Question(*(tuple(field.rows(kept) for field in role) for role in question))
    if (n := len(kept)) < MIN_ROWS:
        cause = f" once those missing {' or '.join(repr(label) for label, _ in gaps)} are dropped" if gaps else ""
        raise InputError(
            f"There are {n} usable rows{cause}. A test needs at least {MIN_ROWS}, and dozens to be of use."
        )
    return question, kept


def make_sample(question: Question[Field], cache: Cache, *, standardize: bool, seed: int, nan_policy: str) -> Sample:
    """Transform the complete rows. Each role's columns are sorted by `precedence`, so their given order is moot."""
    question, rows = _complete_rows(question, nan_policy)
    seen: list[bytes] = []

    def transform(field: Field, salt: int) -> Column:
        key = (field.key, standardize, seed, salt)
        return cache.get(key, partial(make_column, field, *key[1:]), 48 * len(field.values))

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
    x, y = (tuple(in_order_of(column, z) for column in role(fields)) for fields in question[:2])
    if (stratum := strata(z)) is not None:
        x, y = (tuple(within_strata(column, stratum) for column in columns) for columns in (x, y))
    return Sample(x, y, z, rows)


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
