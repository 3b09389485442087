"""Upper tails of the probes, each as a *surprise*: minus the log of an approximate p-value."""

import math

from cmitest._runtime.jit import kernel

# Changes answers. The degrees of freedom of a t distribution that covers the skew of the neighbour probes; set on
# the tail in benchmarks/.
TAIL_FREEDOM = 15


@kernel
def deviance(standard: float, jump: float, skew: float) -> float:
    """The square of a standardised sum, lowered where a few rows could have made it.

    It is the deviance of a difference of two Poisson counts, in steps of `jump`, that has the sum's
    cumulants. For rare levels that is all but the true distribution, where a normal tail is far too thin.
    """
    size, lean = abs(standard) * jump, max(skew if standard > 0 else -skew, 0.0)
    growth = (size + lean + math.sqrt(size * (size + 2 * lean) + 1)) / (1 + lean)  # exp of the saddlepoint
    rate = (size + lean) * math.log(growth) + 1 - ((1 + lean) * growth + (1 - lean) / growth) / 2
    return 2 * max(rate, 0.0) / (jump * jump)


@kernel
def normal_surprise(deviate: float) -> float:
    if deviate < 30:  # beyond that, erfc underflows
        return -math.log(math.erfc(deviate / math.sqrt(2)) / 2)
    return deviate * deviate / 2 + math.log(deviate * math.sqrt(2 * math.pi))


@kernel
def chi_square_surprise(value: float, freedom: float) -> float:
    """By Barndorff-Nielsen's r*."""
    excess = max(value / freedom, 1e-9) - 1
    excess = 1e-3 if abs(excess) < 1e-3 else excess  # the formula is 0 / 0 at the mean
    root = math.copysign(math.sqrt(freedom * (excess - math.log1p(excess))), excess)
    return normal_surprise(root + math.log(excess * math.sqrt(freedom / 2) / root) / root)


@kernel
def t_surprise(t: float) -> float:
    """By Wallace's approximation."""
    return normal_surprise(math.copysign(math.sqrt((TAIL_FREEDOM - 0.5) * math.log1p(t * t / TAIL_FREEDOM)), t))
