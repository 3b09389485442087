"""Questions from the arrays and discrete flags that tigramite hands to a test."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cmitest._api import Field, Question, fields_of_arrays, read_field
from cmitest._core import InputError


def stacked_question(array: ArrayLike, roles: ArrayLike, flags: Any, labels: Iterable[Any] = ()) -> Question[Field]:
    """`array` and `flags` have a row for each variable, and `roles` says which are X (0), Y (1) and Z (2)."""
    array, roles = np.asarray(array), np.asarray(roles)
    if array.ndim != 2 or roles.shape != array.shape[:1] or not {0, 1} <= set(roles.tolist()) <= {0, 1, 2}:
        raise InputError(
            "array must have a row for each variable, and xyz must mark each row as X (0), Y (1) or Z (2); "
            f"got the shape {array.shape} and the marks {roles}."
        )
    fields = [
        read_field(label, array[i], flags is not None and bool(np.all(flags[i])))
        for i, label in enumerate(list(labels) or range(len(array)))
    ]
    return Question(*(tuple(fields[i] for i in np.flatnonzero(roles == role)) for role in range(3)))


def raw_question(arrays: tuple[Any, Any, Any], flags: tuple[Any, Any, Any]) -> Question[Field]:
    """X, Y and Z, and their flags, have a row for each sample."""
    discrete = [
        f"{role}[{i}]"
        for role, array, flag in zip("xyz", arrays, flags, strict=True)
        if array is not None and flag is not None
        for i in _discrete_columns(np.shape(array), np.asarray(flag))
    ]
    return fields_of_arrays(*arrays, discrete)


def _discrete_columns(shape: tuple[int, ...], flags: np.ndarray) -> Iterable[int]:
    """`PairwiseMultCI` takes single columns out of X and Y, and appends some to Z, but passes the flags unchanged.

    A column whose flag cannot be told is left as numbers, which is valid for codes too.
    """
    width = shape[1] if len(shape) > 1 else 1
    if flags.shape == shape[:1]:
        flags = flags[:, None]
    discrete = np.atleast_2d(flags).all(axis=0)
    if discrete.size > width:
        return range(width if discrete.all() else 0)
    return np.flatnonzero(discrete)
