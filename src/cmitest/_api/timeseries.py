"""Transfer entropy: the test on the lagged columns of time series."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cmitest._api.tester import CMITest, Keywords, context_of
from cmitest._core.options import check_count
from cmitest._core.procedure import answer
from cmitest._core.result import CMIResult, warned
from cmitest._data.design import Design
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
    **options: Unpack[Keywords],
) -> CMIResult:
    """Test whether the past of `source` tells anything about `target` beyond the target's own past.

    Parameters
    ----------
    source, target
        Series with a row for each time step, evenly spaced, and one or more columns.
    conditions
        Further such series, whose past is given as well.
    lags
        How many steps back the source is taken: one lag, or several to be tested together.
    history
        How many of the target's own last values are conditioned on. `conditions` are taken at
        every step back to this or to the largest lag, whichever is further.
    **options
        `CMITest`'s options. `shuffle` defaults to "blocks", and `categorical` names "source",
        "target", "conditions" or a column such as "conditions[1]". `groups` labels separate
        recordings, such as trials: no lag crosses two. Without `time`, rows are taken in their own order.

    Returns
    -------
    CMIResult
        The transfer entropy in nats as `statistic`, with its p-value.

    Examples
    --------
    >>> source, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> transfer_entropy(source, np.roll(source, 2) ** 2 + noise, lags=2).pvalue < 1e-6
    True
    """
    steps = list(dict.fromkeys(lags)) if isinstance(lags, Iterable) else [lags]
    for lag in steps or [0]:
        check_count("A lag", lag, 1, "For the same time step, use cmi_test with shuffle='blocks'.")
    check_count("history", history, 0)
    options.setdefault("shuffle", "blocks")
    tester = CMITest(**options)
    series = fields_of_arrays(source, target, conditions, tester.categorical, ("source", "target", "conditions"))
    n, depth = len(series.x[0].values), max(*steps, history)
    context = context_of(tester, source)
    order, usable = _steps(context.design, n, depth)
    if not len(usable):
        raise InputError(f"Looking {depth} steps back leaves nothing of {n} rows. Lower the lags or the history.")
    check_widths(len(series.x) * len(steps), len(series.y), len(series.y) * history + len(series.z) * depth)

    def past(fields: tuple[Field, ...], back: Iterable[int]) -> tuple[Field, ...]:
        return tuple(field.rows(order[usable - lag]) for lag in back for field in fields)

    given = past(series.y, range(1, history + 1)) + past(series.z, range(1, depth + 1))
    design = context.design.rows(order[usable])
    return warned(answer(Question(past(series.x, steps), past(series.y, [0]), given), replace(context, design=design)))


def _steps(design: Design, n: int, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows group by group, and the places in that order that have `depth` earlier steps in their group."""
    design.check_length(n)
    if design.counts is not None:
        raise InputError("A series has one row for each time step. Leave out counts.", "counts")
    order, groups = design.arrange(np.arange(n)), design.groups
    if groups is None:
        return order, np.arange(depth, n)
    if groups.missing is not None:
        raise InputError("groups has missing values. Give every step the label of its recording.", "groups")
    labels = pd.factorize(groups.values)[0]  # by first appearance, so that their names are moot
    order = order[labels[order].argsort(kind="stable")]
    labels = labels[order]
    return order, depth + np.flatnonzero(labels[depth:] == labels[: max(n - depth, 0)])
