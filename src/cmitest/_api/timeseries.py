"""Transfer entropy: the test on the lagged columns of time series."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from cmitest._api.tester import CMITest, context_of
from cmitest._core.options import check_count
from cmitest._core.procedure import answer
from cmitest._core.result import CMIResult
from cmitest._data.fields import Field
from cmitest._data.table import Question, check_widths, fields_of_arrays
from cmitest._runtime.errors import InputError


def transfer_entropy(
    source: ArrayLike,
    target: ArrayLike,
    conditions: ArrayLike | None = None,
    *,
    lags: int | Iterable[int] = 1,
    history: int = 1,
    **options: Any,
) -> CMIResult:
    """Test whether the past of `source` tells anything about `target` beyond the target's own past.

    Parameters
    ----------
    source, target, conditions
        Series with a row for each time step, evenly spaced, and one or more columns.
    lags
        How many steps back the source is taken: one lag, or several to be tested together.
    history
        How many of the target's own last values are conditioned on. `conditions` are taken at
        every step back to this or to the largest lag, whichever is further.
    **options
        `CMITest`'s options. `shuffle` defaults to "blocks", and `categorical` names "source",
        "target", "conditions" or a column such as "conditions[1]".
    """
    steps = list(dict.fromkeys(lags)) if isinstance(lags, Iterable) else [lags]
    for lag in steps or [0]:
        check_count("A lag", lag, 1, "For the same time step, use cmi_test with shuffle='blocks'.")
    check_count("history", history, 0)
    tester = CMITest(**{"shuffle": "blocks", **options})
    series = fields_of_arrays(source, target, conditions, tester.categorical, ("source", "target", "conditions"))
    n, depth = len(series.x[0].values), max(*steps, history)
    if depth >= n:
        raise InputError(f"Looking {depth} steps back leaves nothing of {n} rows. Lower the lags or the history.")
    check_widths(len(series.x) * len(steps), len(series.y), len(series.y) * history + len(series.z) * depth)

    def past(fields: tuple[Field, ...], back: Iterable[int]) -> tuple[Field, ...]:
        return tuple(field.rows(slice(depth - lag, n - lag)) for lag in back for field in fields)

    given = past(series.y, range(1, history + 1)) + past(series.z, range(1, depth + 1))
    return answer(Question(past(series.x, steps), past(series.y, [0]), given), context_of(tester))
