"""Probes, each a p-value for one kind of dependence, and the rule that combines them."""

import math
from typing import NamedTuple

import numpy as np

KINDS = TREND, CURVE, VARIES, ANY = "trend", "curve or spread", "varies with Z", "any form"

SMALLEST = 1e-300  # of p-values
LARGEST = 0.95  # a probe's p-value is cut to this, since under Cauchy's rule one near 1 would cancel any evidence


class Probes(NamedTuple):
    """Each has an entry for each probe."""

    log_p: np.ndarray
    weights: np.ndarray
    kinds: np.ndarray  # places in KINDS

    @staticmethod
    def of(kind: str, weight: float, log_p: list[float]) -> Probes:
        return Probes(np.array(log_p), np.full(len(log_p), weight), np.full(len(log_p), KINDS.index(kind)))


def combine(parts: list[Probes]) -> tuple[float, dict[str, float]]:
    """Minus the log of the p-value by Cauchy's rule (Liu and Xie 2020), and the p-value within each kind."""
    log_p, weights, kinds = map(np.concatenate, zip(*parts, strict=True))
    terms = weights / np.tan(np.pi * np.exp(log_p).clip(SMALLEST, LARGEST))
    sums, totals = (np.bincount(kinds, each, len(KINDS)).tolist() for each in (terms, weights))
    evidence = {
        kind: math.atan2(total, each) / math.pi for kind, each, total in zip(KINDS, sums, totals, strict=True) if total
    }
    if not evidence:
        return 0.0, evidence
    if (least := log_p.min()) < math.log(SMALLEST):  # that probe alone decides
        return float(math.log(weights[log_p.argmin()] / sum(totals)) - least), evidence
    return -math.log(math.atan2(sum(totals), sum(sums)) / math.pi), evidence
