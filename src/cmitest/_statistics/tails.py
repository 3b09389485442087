"""Upper tails, as logs of p-values."""

import math

import numpy as np
from scipy.special import chdtrc, erfc, gammaln

from cmitest._runtime.jit import kernel


def deviances(deviates: np.ndarray, cumulants: np.ndarray) -> np.ndarray:
    """The squares of standardised sums, lowered where a few rows could have made them.

    Each is the saddlepoint deviance of a difference of two Poisson counts that has the sum's cumulants. For rare
    levels that is all but the true distribution, where a normal tail is far too thin.
    """
    _deviances(deviates, cumulants, found := np.empty(len(deviates)))
    return found


@kernel
def _deviances(deviates: np.ndarray, cumulants: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(out)):
        deviate, variance = deviates[index], cumulants[0, index] + 1e-100
        skew = cumulants[1, index] / (variance * math.sqrt(variance))
        jump = math.sqrt(max(cumulants[2, index] / (variance * variance), skew * skew + 1e-8))  # in standard deviations
        size, lean = abs(deviate) * jump, max(skew if deviate > 0 else -skew, 0.0) / jump
        growth = (size + lean + math.sqrt(size * (size + 2 * lean) + 1)) / (1 + lean)  # exp of the saddlepoint
        rate = (size + lean) * math.log(growth) + 1 - ((1 + lean) * growth + (1 - lean) / growth) / 2
        out[index] = 2 * max(rate, 0.0) / (jump * jump)


def log_chi_square_tail(values: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    tails = erfc(np.sqrt(values / 2), out=np.empty(values.shape))  # most have one degree, and this is far quicker
    if chdtrc(freedom, values, out=tails, where=freedom != 1).all():
        return np.log(tails)
    half = np.maximum(values, 1) / 2  # where the tail underflows, it is the first term of its series
    return np.where(tails > 0, np.log(tails + 5e-324), (freedom / 2 - 1) * np.log(half) - half - gammaln(freedom / 2))
