"""An effect size, in stages: fields, sample, fit, units of evidence, a term for each row, interval."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from cmitest._core.context import Context
from cmitest._core.procedure import choose_null, prepare, regress
from cmitest._data.fields import Field
from cmitest._data.sample import MIN_ROWS, Sample
from cmitest._data.table import Question
from cmitest._runtime.errors import InputError
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import weighted
from cmitest._statistics.size.information import Neighbours, information
from cmitest._statistics.size.interval import interval
from cmitest._statistics.size.sides import sides_of
from cmitest._statistics.size.units import batches, single_rows, whole_groups


@dataclass(frozen=True)
class EffectSize:
    """How strongly X and Y depend on each other given Z, with a confidence interval.

    Attributes
    ----------
    nats : float
        The estimate of I(X; Y | Z). It is not clipped, so near independence it is as often below 0 as above.
    low, high : float
        The ends of its confidence interval.
    confidence_level : float
        That of the interval.
    n_samples : int
        The rows used.
    shuffle : str or None
        What the rows were taken for, as in `CMIResult`: "guided" (independent), "blocks" or "groups".
    reason : str or None
        Why nothing could be estimated, as when X is a function of Z. The estimate and its ends are then NaN.

    Examples
    --------
    >>> size = EffectSize(nats=0.223, low=0.18, high=0.27, confidence_level=0.95, n_samples=1000)
    >>> round(size.correlation, 2)
    0.6
    """

    nats: float
    low: float
    high: float
    confidence_level: float
    n_samples: int
    shuffle: str | None = None
    reason: str | None = None

    @property
    def correlation(self) -> float:
        """The estimate from 0 to 1: the partial correlation at which normal variables share as much information."""
        return 0.0 if self.nats <= 0 else math.sqrt(-math.expm1(-2 * self.nats))

    def __repr__(self) -> str:
        reason = f", reason={self.reason!r}" if self.reason else ""
        return (
            f"EffectSize(nats={self.nats:z.3f}, low={self.low:z.3f}, high={self.high:z.3f}, "
            f"correlation={self.correlation:.2f}, n_samples={self.n_samples}{reason})"
        )


def estimate_size(question: Question[Field], context: Context, confidence_level: float = 0.95) -> EffectSize:
    """The effect size and its interval. It does not matter which side is X."""
    if not isinstance(confidence_level, Real) or not 0 < confidence_level < 1:
        raise InputError(
            f"confidence_level must lie between 0 and 1, as 0.95 does; got {confidence_level!r}.", "confidence_level"
        )
    if context.options.shuffle == "local":  # the paper's test would keep copied rows
        context = replace(context, options=replace(context.options, shuffle="guided"))
    sample, level = prepare(question, context), float(confidence_level)
    if not sample.x or not sample.y:
        return _unknown(f"{'Y' if sample.x else 'X'} is constant", sample, level)
    ordered = sample.canonical()
    with Progress(100, "steps", context.progress) as bar:
        fit = regress(ordered, context)
        if fit.basis.freedom < 1:
            return _unknown("no two rows are alike in Z", sample, level)
        if (levels := fit.basis.levels) is not None:
            # A row alone in its level of Z leaves 0 on both sides, and several such would pass for a link.
            rows = sample.rows[np.bincount(levels)[levels] > 1]
            if MIN_ROWS <= len(rows) < sample.n:
                return estimate_size(*_restricted(question, context, rows), level)
        if not fit.x or not fit.y:
            of_x = fit.x if ordered is sample else fit.y
            return _unknown(f"{'Y' if of_x else 'X'} is a function of Z", sample, level)
        (x, y), shuffle = sides_of(fit), choose_null(ordered, fit, context)
        if sample.groups is not None:
            units = whole_groups(sample.groups, x.scores, y.scores)
        else:
            units = batches(x.scores, y.scores) if shuffle == "blocks" else single_rows(sample.n)
        report = None if bar.hidden else weighted(bar.advance, 100)
        found = information(fit, x, y, Neighbours(units, context.workers.threads, report))
    return EffectSize(*interval(found, units, level), level, sample.n, shuffle)


def _restricted(question: Question[Field], context: Context, rows: np.ndarray) -> tuple[Question[Field], Context]:
    roles = (tuple(field.rows(rows) for field in role) for role in question)
    return Question(*roles), replace(context, design=context.design.rows(rows))


def _unknown(cause: str, sample: Sample, level: float) -> EffectSize:
    return EffectSize(math.nan, math.nan, math.nan, level, sample.n, reason=f"Nothing could be estimated: {cause}.")
