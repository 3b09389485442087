"""An effect size, in stages: fields, sample, fit, units of evidence, a term for each row, interval."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np

from cmitest._core.context import Context
from cmitest._core.finding import exchanged
from cmitest._core.model import Untestable, model_of, prepare
from cmitest._data.fields import Field
from cmitest._data.sample import MIN_ROWS, Sample
from cmitest._data.table import Question
from cmitest._regression.fit import Fit
from cmitest._runtime.errors import InputError
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import weighted
from cmitest._statistics.size.information import Neighbours, information
from cmitest._statistics.size.interval import interval
from cmitest._statistics.size.sides import sides_of
from cmitest._statistics.slope import Slope, estimate_slope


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
    slope, slope_low, slope_high : float
        The change in Y's mean for a unit of X at fixed Z, in their own units, and its interval. It is an association,
        and an average where the link is curved or varies. NaN unless each side is one number or has two levels.
    levels : dict
        For "x" and "y", if it is a category of two levels, the one that counts as 0 and the one as 1.
    dropped : dict
        How many rows were left out for each cause, of "missing values", "copies" and "alone in a level of Z".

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
    slope: float = math.nan
    slope_low: float = math.nan
    slope_high: float = math.nan
    levels: dict[str, tuple[Hashable, Hashable]] = field(default_factory=dict, compare=False)
    dropped: dict[str, int] = field(default_factory=dict, compare=False)

    @property
    def correlation(self) -> float:
        """The estimate from 0 to 1: the partial correlation at which normal variables share as much information."""
        return 0.0 if self.nats <= 0 else math.sqrt(-math.expm1(-2 * self.nats))

    def __repr__(self) -> str:
        reason = f", reason={self.reason!r}" if self.reason else ""
        slope = f"slope={self.slope:.3g}, slope_low={self.slope_low:.3g}, slope_high={self.slope_high:.3g}, "
        return (
            f"EffectSize(nats={self.nats:z.3f}, low={self.low:z.3f}, high={self.high:z.3f}, "
            f"correlation={self.correlation:.2f}, {'' if math.isnan(self.slope) else slope}"
            f"n_samples={self.n_samples}{reason})"
        )


def estimate_size(question: Question[Field], context: Context, confidence_level: float = 0.95) -> EffectSize:
    """The effect size and its interval. It does not matter which side is X."""
    if not isinstance(confidence_level, Real) or not 0 < confidence_level < 1:
        raise InputError(
            f"confidence_level must lie between 0 and 1, as 0.95 does; got {confidence_level!r}.", "confidence_level"
        )
    context = for_size(context)
    sample, level = prepare(question, context), float(confidence_level)
    ordered = sample.by_signature()
    with Progress(100, "steps", context.progress) as bar:
        if isinstance(model := model_of(ordered, context), Untestable):
            cause = model.cause if ordered is sample else exchanged(model.cause)
            return EffectSize(*[math.nan] * 3, level, sample.n, reason=f"Nothing could be estimated: {cause}.")
        fit = model.fit
        # A row alone in its level of Z leaves 0 on both sides, and several such would pass for a link.
        rows = np.unique(sample.rows[(fit.basis.effects.variables**2).max(axis=0, initial=0) < 1 - 1e-9])
        if MIN_ROWS <= len(rows) < len(np.unique(sample.rows)):
            fields = Question(*(tuple(field.rows(rows) for field in role) for role in question))
            size = estimate_size(fields, replace(context, design=context.design.rows(rows)), level)
            return replace(size, dropped=sample.dropped | {"alone in a level of Z": sample.n - size.n_samples})
        # The seed is mixed with the data, lest the noise be the very draws that a user's simulation made.
        rng = np.random.default_rng([context.options.seed, int.from_bytes(ordered.x[0].pattern[:8])])
        x, y = sides_of(fit, rng)
        units, report = fit.rows.units(x.scores, y.scores), None if bar.hidden else weighted(bar.advance, 100)
        found = information(fit, x, y, Neighbours(units, rng, context.workers.threads, report))
    ends, slope = interval(found, units, level), slope_of(sample, fit, level)
    return EffectSize(*ends, level, sample.n, model.shuffle, None, *slope, sample.two_levels(), sample.dropped)


def for_size(context: Context) -> Context:
    """The paper's test takes rows as independent, and would keep copies."""
    local = context.options.shuffle == "local"
    return replace(context, options=replace(context.options, shuffle="guided")) if local else context


def slope_of(sample: Sample, fit: Fit, level: float) -> Slope:
    x, y = sample.in_own_units(0), sample.in_own_units(1)
    if x is None or y is None:
        return Slope()
    named = sample.two_levels()  # they count as 0 and 1, whatever unused levels are ordered between them
    return estimate_slope(fit, x / np.ptp(x) if "x" in named else x, y / np.ptp(y) if "y" in named else y, level)
