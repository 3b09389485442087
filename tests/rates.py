"""How often a test rejects, over seeded data sets of a model from `benchmarks`."""

import numpy as np
from scipy.stats import binom

from benchmarks.methods import ours


def pvalues(model, repeats, coupling=0, n=400, test=ours):
    return np.array([test(*model(n, coupling, rng), rng) for rng in map(np.random.default_rng, range(repeats))])


def rate(*args, **options):
    return np.mean(pvalues(*args, **options) <= 0.05)


def error(target, repeats):
    """What a rate that is truly `target` strays beyond once in a thousand, so that no bound rests on a lucky seed."""
    return max(abs(binom.ppf([0.001, 0.999], repeats, target) / repeats - target))


def allowed(target, repeats):
    """The highest rate that passes for `target`."""
    return binom.ppf(0.999, repeats, target) / repeats
