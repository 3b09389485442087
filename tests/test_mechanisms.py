"""Each mechanism of the default test does what the ablation claims, and nothing else covers for it."""

import math
from contextlib import nullcontext
from itertools import islice

import pytest
from scipy.stats import binomtest

from benchmarks.ablation import MECHANISMS, outcomes

RISK = 0.001  # of a wrong verdict, where a rate is exactly as claimed


def favours(rejections, first, second):
    """Whether Wald's sequential probability ratio test takes the rate for the first, and not the second."""
    ratio = 0.0
    for rejected in rejections:
        ratio += math.log(first / second if rejected else (1 - first) / (1 - second))
        if abs(ratio) > -math.log(RISK):
            break
    return ratio > 0


@pytest.mark.parametrize("name", [name for name, mechanism in MECHANISMS.items() if mechanism.claim])
def test_it_is_needed(name):
    mechanism = MECHANISMS[name]
    good, bad = mechanism.claim
    assert favours(outcomes(mechanism, nullcontext, 0), good, bad), "it fails with the mechanism"
    assert favours(outcomes(mechanism, mechanism.off, 0), bad, good), "it passes without the mechanism"


def test_a_settled_fit_takes_fewer_terms():
    """By the sign test."""
    mechanism = MECHANISMS["stopping once settled"]
    pairs = zip(*(outcomes(mechanism, switch, 0) for switch in (nullcontext, mechanism.off)), strict=True)
    fewer = [settled < full for settled, full in islice(pairs, 40) if settled != full]
    assert binomtest(sum(fewer), len(fewer), alternative="greater").pvalue < RISK
