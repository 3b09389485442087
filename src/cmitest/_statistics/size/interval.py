"""From the terms of the rows to an estimate and its confidence interval, with no further estimate."""

import math

from scipy.special import ndtri, stdtrit

from cmitest._rows.units import Units
from cmitest._statistics.size.information import Information

# Change answers. Set for the coverage on the models of benchmarks/known_sizes.py.
SHARED_NEIGHBOURS = 1.3  # the spread of estimates over the terms' standard error: nearby rows' terms are correlated
BLUR_ERROR = 0.6  # the standard error of the correction for blur, as a share of it
MISFIT_ERROR = 0.7  # and that of what the fit on Z missed, as a share of what its own error would cost
MOST_LEVER = 10.0  # bounds that cost: what would blur a very strong link also stands out, and is fitted


def interval(information: Information, units: Units, confidence_level: float) -> tuple[float, float, float]:
    """The estimate and its two ends. What the fit on Z missed weakens a link, so it raises only the upper end."""
    terms, blur, fitted = information
    nats, tail = float(terms.mean()) + blur, (1 + confidence_level) / 2
    error, freedom = units.standard_error(terms)
    margin = stdtrit(freedom, tail) * math.hypot(SHARED_NEIGHBOURS * error, BLUR_ERROR * blur)
    misfit = math.log1p(fitted * min(math.expm1(2 * max(nats, 0)), MOST_LEVER)) / 2
    return nats, nats - float(margin), max(nats + math.hypot(margin, ndtri(tail) * MISFIT_ERROR * misfit), 0.0)
