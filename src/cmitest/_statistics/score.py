"""From the probes to one score.

Each probe's *surprise* is minus the log of its own approximate p-value. The score is the log of the
weighted mean of their exponentials, so `exp(-score)` is the harmonic mean p-value (Wilson 2019).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

TREND, CURVE, VARIES, ANY = KINDS = "trend", "curve or spread", "varies with Z", "any form"

# Change answers.
CALIBRATION = 64  # the data and the first surrogates, on which the neighbour probes are standardised
OTHER_BIAS = 0.7  # the bias of other probes as a share of the trend's; set on the real-covariate nulls
TAIL_FREEDOM = 15  # of the t distribution that covers those probes' skew; set on the tail in benchmarks/error_rates.py


class Probe(NamedTuple):
    kind: str
    weight: float
    lanes: int  # 0 for a neighbour probe


class Cumulants(NamedTuple):
    """Of each lane over all surrogates. Its mean is 0."""

    second: np.ndarray
    third: np.ndarray
    fourth: np.ndarray


@dataclass
class Scorer:
    """Scores `[surrogate, lane]` sums and `[surrogate, probe]` neighbour statistics. The first call has the data."""

    probes: list[Probe]  # those with lanes first
    cumulants: Cumulants
    deflation: np.ndarray | float  # the surrogates' variance as a share of the data's, for each lane
    bias: float  # what a rough fit may have left in the data's trend, in standard deviations

    def __post_init__(self) -> None:
        lanes = np.array([probe.lanes for probe in self.probes if probe.lanes])
        second, third, fourth = self.cumulants
        alive = second > 1e-6 * second.max(initial=0)
        self._starts = lanes.cumsum() - lanes
        self._freedom = np.add.reduceat(alive, self._starts, dtype=float)
        variance = np.where(alive, second, np.inf)
        self._jump = np.sqrt(np.maximum(fourth / variance**2, 1e-8))  # in standard deviations
        self._unit = variance**-0.5
        self._skew = np.clip(third / variance**1.5 / self._jump, -1, 1)
        self._weights = np.array([probe.weight for probe in self.probes])
        self._weights[: len(lanes)] *= self._freedom > 0
        self._weights /= self._weights.sum() or 1
        self._observed: np.ndarray | None = None

    def scores(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        standard = sums * self._unit
        if first := self._observed is None:
            standard[0] *= np.sqrt(self.deflation)
            self._discount(standard[0])
            self._centre, self._scale = counts[:CALIBRATION].mean(axis=0), counts[:CALIBRATION].std(axis=0, ddof=1)
            self.trend = float(standard[0, 0])
        chi_squares = np.add.reduceat(deviances(standard, self._jump, self._skew), self._starts, axis=1)
        t = (counts - self._centre) / (self._scale + 1e-9)
        if first:
            t[:CALIBRATION] = _left_out(t[:CALIBRATION])
            t[0] /= math.hypot(1, OTHER_BIAS * self.bias)
        roots = np.concatenate((chi_square_roots(chi_squares, np.maximum(self._freedom, 1)), t_roots(t)), axis=1)
        surprises = -log_ndtr(-roots) * (self._weights > 0)
        if first:
            self._observed = surprises[0]
        top = surprises.max(axis=1, keepdims=True)
        scores: np.ndarray = top[:, 0] + np.log((np.exp(surprises - top) * self._weights).sum(axis=1) + 1e-300)
        return scores

    def _discount(self, observed: np.ndarray) -> None:
        """Take the bias off a lone trend of its sign. Where its sign is unknown, allow for it as noise."""
        trend = float(observed[0])
        observed /= math.hypot(1, OTHER_BIAS * self.bias)
        if self.probes[0].lanes == 1:
            observed[0] = trend - np.clip(self.bias, min(trend, 0), max(trend, 0))

    def evidence(self) -> dict[str, float]:
        """The data's p-value for each kind of dependence: the weighted Bonferroni bound over its probes."""
        assert self._observed is not None
        by_kind: dict[str, list[tuple[float, float]]] = {}
        for probe, weight, pvalue in zip(
            self.probes, self._weights.tolist(), tail(self._observed).tolist(), strict=True
        ):
            if weight:
                by_kind.setdefault(probe.kind, []).append((weight, pvalue))
        return {
            kind: min(1.0, sum(weight for weight, _ in found) * min(pvalue / weight for weight, pvalue in found))
            for kind, found in by_kind.items()
        }


def tail(surprise: np.ndarray | float) -> np.ndarray:
    """The p-value, kept above 0."""
    pvalue: np.ndarray = np.maximum(np.exp(-surprise), 1e-300)
    return pvalue


def deviances(standard: np.ndarray, jump: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """The square of each standardised sum, lowered where a few rows could have made it.

    It is the deviance of a difference of two Poisson counts, in steps of `jump`, that has the lane's
    cumulants. For rare levels that is all but the true distribution, where a normal tail is far too thin.
    """
    size, lean = np.abs(standard) * jump, np.maximum(np.sign(standard) * skew, 0)
    growth = (size + lean + np.sqrt(size * (size + 2 * lean) + 1)) / (1 + lean)  # exp of the saddlepoint
    rate = (size + lean) * np.log(growth) + 1 - ((1 + lean) * growth + (1 - lean) / growth) / 2
    found: np.ndarray = np.maximum(rate, 0) * (2 / jump**2)
    return found


def chi_square_roots(values: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The normal deviates with the same upper tails, by Barndorff-Nielsen's r*."""
    excess = np.maximum(values / freedom, 1e-9) - 1
    excess[np.abs(excess) < 1e-3] = 1e-3  # the formula is 0 / 0 at the mean
    root = np.copysign(np.sqrt(freedom * (excess - np.log1p(excess))), excess)
    roots: np.ndarray = root + np.log(excess * np.sqrt(freedom / 2) / root) / root
    return roots


def t_roots(t: np.ndarray) -> np.ndarray:
    """The same for Student's t, by Wallace's approximation."""
    return np.copysign(np.sqrt((TAIL_FREEDOM - 0.5) * np.log1p(t * t / TAIL_FREEDOM)), t)


def _left_out(standard: np.ndarray) -> np.ndarray:
    """Each value standardised on the others alone."""
    count = len(standard)
    rest = np.maximum((count - 1) ** 2 - count * standard**2, 1e-6)
    found: np.ndarray = standard * np.sqrt(count * (count - 2) / rest)
    return found
