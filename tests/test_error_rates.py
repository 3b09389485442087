"""A small, seeded version of `benchmarks/error_rates.py`.

Each bound is the target plus three standard errors, so it does not rest on a lucky seed.
"""

from functools import cache, partial

import numpy as np
import pytest

from benchmarks import models
from benchmarks.error_rates import ours, through_adapter, through_transfer_entropy
from cmitest import transfer_entropy


def rate(model, repeats, coupling=0, n=400, test=ours):
    generators = map(np.random.default_rng, range(repeats))
    return np.mean([test(*model(n, coupling, rng), rng) <= 0.05 for rng in generators])


def error(target, repeats):
    return 3 * np.sqrt(target * (1 - target) / repeats)


def test_ordinary_models():
    rates = [rate(model, 200) for model in models.ORDINARY.values()]
    assert max(rates) <= 0.08 + error(0.08, 200)
    assert np.mean(rates) <= 0.06 + error(0.06, 3000)
    assert np.mean([rate(model, 60, 0.5) for model in models.ORDINARY.values()]) >= 0.64 - error(0.64, 900)


@pytest.mark.parametrize("name", models.HARD)
def test_hard_models(name):
    guided = rate(models.HARD[name], 150)
    assert guided < rate(models.HARD[name], 150, test=partial(ours, shuffle="local"))
    assert guided <= 0.2 + error(0.2, 150)


def _sorted_ties(n, coupling, rng):
    data = rng.integers(4, size=(3, n))
    return data[:, data[0].argsort(kind="stable")]


NOMINAL = {
    **models.MIXED,
    **models.ADVERSARIAL,
    "no z": models.model(0, lambda z, e: e),
    "three coins": lambda n, coupling, rng: rng.integers(2, size=(3, n)),
    "sorted ties": _sorted_ties,
    "sorted categories": lambda *args: np.array(list("abcd"))[_sorted_ties(*args)],
    "sum and product": models.model(
        lambda n, rng: np.c_[rng.normal(size=n), rng.integers(2, size=n)],
        lambda z, e: z.sum(axis=1) + e,
        lambda z, e: z.prod(axis=1) + e,
    ),
    "duplicated z": models.model(
        lambda n, rng: rng.normal(size=(n, 2)).repeat(2, axis=1), lambda z, e: z.sum(axis=1) + e
    ),
    "two columns each": models.model(3, lambda z, e: np.c_[z[:, 0] + e, z[:, 1] ** 2 + np.cos(40 * e)]),
}


# The guided shuffle is known to reject these too often. The bound only keeps them from getting worse.
LIBERAL = {"checkerboard": 0.1, "two_modes": 0.1}


@cache
def null_rate(name):
    return rate(NOMINAL[name], 400)


@pytest.mark.parametrize("name", NOMINAL)
def test_level_holds(name):
    target = LIBERAL.get(name, 0.07)
    assert null_rate(name) <= target + error(target, 400)


def test_level_holds_over_all_models():
    assert np.mean([null_rate(name) for name in NOMINAL]) <= 0.06 + error(0.06, 400 * len(NOMINAL))


@pytest.mark.parametrize("options", [{"stop_after": 5, "n_shuffle": 2000}, {"transform": "standardize"}])
def test_level_holds_with_other_options(options):
    assert rate(models.MIXED["zero_inflated"], 300, n=200, test=partial(ours, **options)) <= 0.06 + error(0.06, 300)


def test_a_category_whose_effect_follows_no_order():
    def model(n, effect, rng):
        level, (z, e) = rng.integers(3, size=n), rng.normal(size=(2, n))
        return np.array(list("abc"))[level], 2 * z + effect * (level == 1) + e, z

    assert rate(model, 30, 1.5) > 0.9


def test_copied_rows_do_not_hide_a_dependence():
    def resampled(n, coupling, rng):
        rows = rng.integers(n, size=n)
        return (role[rows] for role in models.ORDINARY["quadratic"](n, coupling, rng))

    assert rate(resampled, 30, 1.0) > 0.9


def test_a_binary_cause():
    def model(n, effect, rng):
        z, a, b = rng.normal(size=(3, n))
        x = z + a > 0
        return x, np.sin(2 * z) + 0.3 * b + effect * x, z

    assert rate(model, 200) <= 0.05 + error(0.05, 200)
    assert rate(model, 50, 0.5) > 0.9


@pytest.mark.parametrize("name", ["no_z", "unrelated_z"])
@pytest.mark.parametrize(
    "test",
    [
        through_adapter,
        partial(through_adapter, own_past=True),
        partial(through_transfer_entropy, history=0),
        partial(through_transfer_entropy, history=1),
    ],
)
def test_independent_series(name, test):
    assert rate(models.SERIES[name], 200, n=300, test=test) <= 0.08 + error(0.08, 200)


def test_a_lagged_curved_link_is_found(rng):
    source, target, other = models.autoregress(rng.normal(size=(600, 3))).T
    for t in range(2, 600):
        target[t] = 0.5 * target[t - 1] + source[t - 2] ** 2 + 0.5 * rng.normal()
    result = transfer_entropy(source, target, other, lags=2, random_seed=0)
    assert result.pvalue <= 0.02
    assert result.n_samples == 598
