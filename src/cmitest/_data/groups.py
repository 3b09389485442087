"""Reading the labels of subjects, sites or trials."""

from typing import Any

import numpy as np

from cmitest._data.fields import Field
from cmitest._data.table import Table, check_row_labels, fields_of_arrays
from cmitest._runtime.errors import InputError


def read_groups(groups: Any, data: Any) -> Field:
    """An array with a label for each row of `data`; or, if that is a `Table`, one of its columns."""
    if isinstance(data, Table) and (np.ndim(groups) == 0 or isinstance(groups, tuple)):
        return data.category(groups, "groups")
    check_row_labels({"data": data.frame if isinstance(data, Table) else data, "groups": groups})
    if np.ndim(groups) != 1:
        raise InputError(f"groups must be a 1-D array with a label for each row; got {groups!r:.60}.", "groups")
    return fields_of_arrays(groups, np.zeros(len(groups)), None, "groups", ("groups", "y", "z")).x[0]


def check_groups(groups: Field, n: int) -> None:
    if len(groups.values) != n:
        raise InputError(f"groups has {len(groups.values)} labels for {n} rows. Give one for each row.", "groups")
