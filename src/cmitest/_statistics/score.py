"""From the probes to one score.

The score is the log of the weighted mean of the reciprocals of the probes' approximate p-values, so
`exp(-score)` is their harmonic mean (Wilson 2019).
"""

import math
from typing import NamedTuple

import numpy as np

from cmitest._runtime.jit import kernel
from cmitest._statistics.tails import chi_square_surprise, deviance, t_surprise

TREND, CURVE, VARIES, ANY = "trend", "curve or spread", "varies with Z", "any form"

# Change answers.
CALIBRATION = 64  # the data and the first surrogates, on which the neighbour probes are standardised
OTHER_BIAS = 0.7  # the bias of other probes as a share of the trend's; set on the real-covariate nulls
SMALLEST = 1e-300  # of p-values


class Probe(NamedTuple):
    kind: str
    weight: float
    lanes: int  # 0 for a neighbour probe


class Scorer:
    """Scores `[surrogate, lane]` sums and `[surrogate, probe]` neighbour statistics. The first call has the data.

    `probes` start with those that have lanes. `cumulants` are each lane's second, third and fourth, and
    `deflation` is the surrogates' variance as a share of the data's. `bias` is what a rough fit may
    have left in the data's trend, in standard deviations.
    """

    def __init__(self, probes: list[Probe], cumulants: np.ndarray, deflation: np.ndarray | float, bias: float) -> None:
        self.probes, self.deflation, self.bias = probes, deflation, bias
        second, third, fourth = cumulants
        variance = np.where(second > 1e-6 * second.max(), second, np.inf)
        self._unit = variance**-0.5
        self._jump = np.sqrt(np.maximum(fourth / variance**2, 1e-8))  # in standard deviations
        self._skew = np.minimum(np.maximum(third * self._unit**3 / self._jump, -1), 1)
        self._ends = np.cumsum([0] + [probe.lanes for probe in probes if probe.lanes])
        self._freedom = np.add.reduceat(self._unit > 0, self._ends[:-1], dtype=float)
        self._weights = np.array([probe.weight for probe in probes])
        self._weights[: len(self._freedom)] *= self._freedom > 0
        self._weights /= self._weights.sum()
        self._observed: np.ndarray | None = None

    def scores(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        standard = sums * self._unit
        if first := self._observed is None:
            self._centre = counts[:CALIBRATION].sum(axis=0) / CALIBRATION
            self._scale = np.sqrt(((counts[:CALIBRATION] - self._centre) ** 2).sum(axis=0) / (CALIBRATION - 1)) + 1e-9
        t = (counts - self._centre) / self._scale
        if first:
            t[:CALIBRATION] = _left_out(t[:CALIBRATION])
            self._discount(standard[0], t[0])
        surprises, scores = np.empty((len(t), len(self.probes))), np.empty(len(t))
        _score(standard, t, (self._jump, self._skew, self._freedom, self._weights), self._ends, surprises, scores)
        if first:
            self._observed = surprises[0]
            lanes = [end for end, probe in zip(self._ends[:-1], self.probes, strict=False) if probe.kind == TREND]
            self.trend = float(max(standard[0, lanes], key=abs))
        return scores

    def evidence(self) -> dict[str, float]:
        """The data's p-value for each kind of dependence: the weighted Bonferroni bound over its probes."""
        assert self._observed is not None
        weights: dict[str, float] = {}
        ratios: dict[str, float] = {}
        for (kind, _, _), weight, surprise in zip(
            self.probes, self._weights.tolist(), self._observed.tolist(), strict=True
        ):
            if weight:
                weights[kind] = weights.get(kind, 0) + weight
                ratios[kind] = min(ratios.get(kind, math.inf), tail(surprise) / weight)
        return {kind: min(weights[kind] * ratios[kind], 1.0) for kind in weights}

    def _discount(self, standard: np.ndarray, t: np.ndarray) -> None:
        """Take the bias off a lone trend of its sign. Where its sign is unknown, allow for it as noise."""
        standard *= np.sqrt(self.deflation)
        trend, noise = float(standard[0]), math.hypot(1, OTHER_BIAS * self.bias)
        standard /= noise
        t /= noise
        if self.probes[0].lanes == 1:
            standard[0] = trend - sorted((0.0, trend, self.bias))[1]


def tail(surprise: float) -> float:
    """The p-value for a score or a surprise."""
    return max(math.exp(-surprise), SMALLEST)


def _left_out(standard: np.ndarray) -> np.ndarray:
    """Each value standardised on the others alone."""
    count = len(standard)
    rest = np.maximum((count - 1) ** 2 - count * standard**2, 1e-6)
    found: np.ndarray = standard * np.sqrt(count * (count - 2) / rest)
    return found


@kernel
def _score(
    standard: np.ndarray,
    t: np.ndarray,
    shapes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    ends: np.ndarray,
    surprises: np.ndarray,
    scores: np.ndarray,
) -> None:
    jump, skew, freedom, weights = shapes
    for surrogate in range(len(scores)):
        found, top, total = surprises[surrogate], 0.0, 0.0
        for probe in range(len(freedom)):
            chi_square = 0.0
            for lane in range(ends[probe], ends[probe + 1]):
                chi_square += deviance(standard[surrogate, lane], jump[lane], skew[lane])
            found[probe] = chi_square_surprise(chi_square, freedom[probe]) if freedom[probe] else 0.0
        for probe in range(t.shape[1]):
            found[len(freedom) + probe] = t_surprise(t[surrogate, probe])
        for surprise in found:
            top = max(top, surprise)
        for probe in range(len(found)):
            total += weights[probe] * math.exp(found[probe] - top)
        scores[surrogate] = top + math.log(total)
