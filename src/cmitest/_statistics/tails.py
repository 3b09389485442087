"""Upper tails, as logs of p-values."""

import numpy as np
from scipy.special import chdtrc, gammaln


def deviances(deviates: np.ndarray, cumulants: np.ndarray) -> np.ndarray:
    """The squares of standardised sums, lowered where a few rows could have made them.

    Each is the saddlepoint deviance of a difference of two Poisson counts that has the sum's cumulants. For rare
    levels that is all but the true distribution, where a normal tail is far too thin.
    """
    variance = cumulants[0] + 1e-100
    skew = cumulants[1] / variance**1.5
    jump = np.sqrt(np.maximum(cumulants[2] / variance**2, skew * skew + 1e-8))  # in standard deviations
    size, lean = np.abs(deviates) * jump, np.maximum(np.sign(deviates) * skew / jump, 0)
    growth = (size + lean + np.sqrt(size * (size + 2 * lean) + 1)) / (1 + lean)  # exp of the saddlepoint
    rate = (size + lean) * np.log(growth) + 1 - ((1 + lean) * growth + (1 - lean) / growth) / 2
    found: np.ndarray = 2 * np.maximum(rate, 0) / (jump * jump)
    return found


def log_chi_square_tail(values: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    if (tails := chdtrc(freedom, values)).all():
        return np.log(tails)
    half = np.maximum(values, 1) / 2  # where the tail underflows, it is the first term of its series
    return np.where(tails > 0, np.log(tails + 5e-324), (freedom / 2 - 1) * np.log(half) - half - gammaln(freedom / 2))
