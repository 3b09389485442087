"""Picking the columns of X, Y and Z from a DataFrame or from arrays."""

import difflib
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cmitest._data.fields import Field, is_polars, read_field
from cmitest._knn.batch import MAX_X_VALUES
from cmitest._runtime.errors import InputError

MAX_COLUMNS = 1000  # in one question


class Question[T](NamedTuple):
    """The columns in each role: first as labels, then as fields."""

    x: tuple[T, ...]
    y: tuple[T, ...]
    z: tuple[T, ...]


class Table:
    """A pandas or Polars frame whose columns are read as they are asked for, each once. Messages call it by `noun`."""

    def __init__(self, df: pd.DataFrame, categorical: Any = None, noun: str = "DataFrame") -> None:
        self._polars = is_polars(df, "DataFrame")
        if not self._polars and not isinstance(df, pd.DataFrame):
            kind = f"{type(df).__module__.partition('.')[0]}.{type(df).__name__}".removeprefix("builtins.")
            remedy = "Call its collect()" if is_polars(df, "LazyFrame") else "Convert it; or for arrays, use cmi_test"
            raise InputError(f"Expected a pandas or Polars DataFrame, got {kind}. {remedy}.")
        self.frame, self._noun = df, noun
        self._labels = df.columns if self._polars else df.columns.tolist()
        self._places = {label: place for place, label in enumerate(self._labels)}
        self._fields: dict[Hashable, Field] = {}
        self._categorical = self.known(categorical, "categorical")

    def question(self, x: Any, y: Any, z: Any = None) -> Question[Hashable]:
        """Check the labels of a question."""
        question = Question(self.known(x, "x"), self.known(y, "y"), self.known(z, "z conditioning set"))
        check_widths(*map(len, question))
        used = question.x + question.y + question.z
        if len(set(used)) < len(used):
            label = Counter(used).most_common(1)[0][0]
            roles = " and ".join(role for role, labels in zip("XYZ", question, strict=True) if label in labels)
            raise InputError(f"Column {label!r} is in both {roles}. Give each column one role.")
        return question

    def fields(self, question: Question[Hashable]) -> Question[Field]:
        return Question(*(tuple(map(self._field, labels)) for labels in question))

    def column(self, label: Hashable, role: str, categorical: bool) -> Field:
        """One column that describes the rows, and is no part of a question."""
        self.known([label], role)
        return read_field(label, self._column(label), categorical)

    def labels(self, given: Any) -> tuple[Hashable, ...]:
        """A set, a list or one label, as a tuple without repeats."""
        if given is None:
            return ()
        if isinstance(given, str | bytes) or not isinstance(given, Iterable) or self._has(given):
            return (given,)
        if isinstance(given, set | frozenset):
            return tuple(sorted(given, key=repr))
        try:
            return tuple(dict.fromkeys(given))
        except TypeError:
            raise InputError(f"Expected a column label, or a set or flat list of them; got {given!r}.") from None

    def _has(self, label: Any) -> bool:
        try:
            return label in self._places
        except TypeError:
            return False

    def known(self, given: Any, role: str) -> tuple[Hashable, ...]:
        """As `labels`, checked to be in the table."""
        labels = self.labels(given)
        if unknown := [label for label in labels if label not in self._places]:
            raise InputError(
                f"The {role} variables {_listed(labels)} are not all in the {self._noun}: "
                f"there is no {unknown[0]!r}. {self._suggest(unknown[0])}"
            )
        return labels

    def _suggest(self, unknown: Hashable) -> str:
        by_name = {str(label).casefold(): label for label in self._labels}
        if close := difflib.get_close_matches(str(unknown).casefold(), by_name):
            return f"Did you mean {' or '.join(repr(by_name[name]) for name in close)}?"
        return f"The columns are {_listed(self._labels)}."

    def _field(self, label: Hashable) -> Field:
        if label not in self._fields:
            if len(self._places) < len(self._labels) and self._labels.count(label) > 1:
                raise InputError(f"The label {label!r} occurs more than once in the {self._noun}. Rename its columns.")
            self._fields[label] = read_field(label, self._column(label), label in self._categorical)
        return self._fields[label]

    def _column(self, label: Hashable) -> Any:
        plain = isinstance(label, str) and len(self._places) == len(self._labels)
        return self.frame[label] if plain else self.frame.iloc[:, self._places[label]]  # the first is quicker


def fields_of_arrays(
    x: Any, y: Any, z: Any, categorical: Any = None, role_names: tuple[str, str, str] = ("x", "y", "z")
) -> Question[Field]:
    """Read arrays whose rows are samples. `categorical` names a role, as "z", or a column, as "z[1]"."""
    roles = {role: _columns(role, data) for role, data in zip(role_names, (x, y, z), strict=True)}
    check_widths(*map(len, roles.values()))
    lengths = {role: len(columns[0][1]) for role, columns in roles.items() if columns}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{role} has {n}" for role, n in lengths.items())
        raise InputError(f"The arrays must have the same number of rows, one for each sample, but {counts}.")
    check_row_labels(dict(zip(role_names, (x, y, z), strict=True)))
    if categorical is None or isinstance(categorical, str) or not isinstance(categorical, Iterable):
        categorical = () if categorical is None else (categorical,)
    named = set(categorical)
    names = [name for role, columns in roles.items() for aliases, _ in columns for name in aliases]
    if unknown := named.difference(names, role_names):
        raise InputError(f"categorical names {unknown.pop()!r}, but the choices are {_listed(dict.fromkeys(names))}.")
    return Question(
        *(
            tuple(read_field(aliases[0], data, not named.isdisjoint(aliases)) for aliases, data in columns)
            for columns in roles.values()
        )
    )


def _columns(role: str, data: Any) -> list[tuple[tuple[Hashable, ...], Any]]:
    """Each column with the names that it answers to, the one for messages first."""
    if data is None:
        return []
    if isinstance(data, pd.DataFrame):
        return [((label, f"{role}[{i}]", role), data.iloc[:, i]) for i, label in enumerate(data.columns)]
    if is_polars(data, "DataFrame"):
        return [((column.name, f"{role}[{i}]", role), column) for i, column in enumerate(data.get_columns())]
    if is_polars(data, "Series"):
        return [((data.name or role, f"{role}[0]", role), data)]
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        name = getattr(data, "name", None)
        return [((role if name is None else name, f"{role}[0]", role), pd.Series(data))]
    try:
        array = np.asanyarray(data)
    except ValueError as error:
        raise InputError(f"{role} cannot be read as an array. Give each of its rows the same length.") from error
    if array.dtype.kind in "US":  # NumPy would turn the numbers and NaNs of a mixed list into text
        array = np.asanyarray(data, object)
    if array.ndim == 1:
        return [((role, f"{role}[0]"), array)] if len(array) else []
    if array.ndim != 2:
        raise InputError(f"{role} must have one or two dimensions, with a row for each sample; it has {array.ndim}.")
    check_widths(1, 1, array.shape[1] - 2)
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return [((f"{role}[{i}]", role), column) for i, column in enumerate(array.T)]


def check_row_labels(arrays: dict[str, Any]) -> None:
    """Refuse pandas objects whose indexes hold the same labels in different orders.

    Rows are paired by position. Aligning instead would undo a deliberate shuffle, and could not say which of
    the orders a plain array beside them has, or which is the order of time.
    """
    indexes = {name: data.index for name, data in arrays.items() if isinstance(data, pd.Series | pd.DataFrame)}
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        if len(index) != len(other) or index.equals(other):
            continue
        codes = pd.factorize(np.concatenate([index.to_numpy(object), other.to_numpy(object)]))[0].reshape(2, -1)
        if not np.array_equal(*codes) and np.array_equal(*np.sort(codes)):
            raise InputError(
                f"{name} and {other_name} have the same index labels in different orders. To pair their rows by "
                f"label, pass {other_name}.reindex({name}.index); by position, {other_name}.to_numpy()."
            )


def check_size_of_x(question: Question[Field]) -> None:
    """Refuse an X too large for a test before any work is done. Incomplete rows and constants do not count."""
    if len(question.x) * len(question.x[0].values) <= MAX_X_VALUES:
        return
    complete = np.ones(len(question.x[0].values), bool)
    for field in question.x + question.y + question.z:
        if field.missing is not None:
            complete &= ~field.missing
    size = 0
    for field in question.x:
        values = field.values[complete]
        size += len(values) if (values != values[:1]).any() else 0
        if size > MAX_X_VALUES:
            raise InputError(f"X is limited to {MAX_X_VALUES:,} values. Swap it with Y, or use fewer rows or columns.")


def check_widths(x: int, y: int, z: int) -> None:
    if not x or not y:
        raise InputError(f"{'Y' if x else 'X'} is empty. Give it at least one column.")
    if x + y + z > MAX_COLUMNS:
        raise InputError(
            f"{x + y + z:,} columns are more than the limit of {MAX_COLUMNS:,} in one test. "
            "Use fewer, and check that the rows are the samples."
        )


def _listed(labels: Iterable[Hashable], most: int = 12) -> str:
    shown = [repr(label) for label in labels]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def column_numbers(given: Any, width: int) -> tuple[int, ...]:
    """One number, several or None, as places in an array of `width` columns."""
    numbers = () if given is None else tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(number, int | np.integer) and 0 <= number < width for number in numbers):
        raise InputError(f"Expected column numbers from 0 to {width - 1}; got {given!r}.")
    return tuple(dict.fromkeys(map(int, numbers)))
