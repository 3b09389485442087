"""The columns of a search, which are checked before it starts."""

from collections.abc import Hashable, Iterable

from cmitest._core.context import Context
from cmitest._data.fields import Field
from cmitest._data.table import Question, Table
from cmitest._runtime.errors import InputError


def read_variables(table: Table, labels: Iterable[Hashable], context: Context) -> dict[Hashable, Field]:
    """Read every column now. Left to each test, a bad one would pass for a column that depends on nothing."""
    fields = {label: table.fields(Question((label,), (), ())).x[0] for label in labels}
    gaps = [label for label, field in fields.items() if field.missing is not None]
    if gaps and context.options.nan_policy == "raise":
        others = f", as do {len(gaps) - 1} more" if gaps[1:] else ""
        raise InputError(
            f"Column {gaps[0]!r} has missing values (NaN){others}. "
            "Fill them, or set nan_policy='omit' to use the rows that are complete for each test.",
            "nan_policy",
        )
    if fields:
        context.design.check_length(len(next(iter(fields.values())).values))
    return fields
