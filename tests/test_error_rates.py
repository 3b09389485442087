"""False positives on independent rows: a small, seeded version of `benchmarks/error_rates.py`."""

from functools import cache, partial

import numpy as np
import pytest

from benchmarks import models, random_nulls
from benchmarks.methods import local, ours
from tests.rates import error, pvalues, rate


def test_ordinary_models():
    rates = [rate(model, 100) for model in models.ORDINARY.values()]
    assert max(rates) <= 0.08 + error(0.08, 100)
    assert np.mean(rates) <= 0.06 + error(0.06, 1500)


@pytest.mark.parametrize("name", models.HARD)
def test_hard_models(name):
    found, target = rate(models.HARD[name], 100), 0.25 if name == "fast_sine" else 0.1
    assert found < rate(models.HARD[name], 100, test=local)
    assert found <= target + error(target, 100)


@pytest.mark.parametrize(("n", "repeats"), [(1000, 30), (10_000, 4)])
@pytest.mark.parametrize("name", ["smooth", "50_idle_levels"])
def test_more_rows_bring_no_false_dependence(name, n, repeats):
    assert rate(models.CONFOUNDED[name], repeats, n=n) <= 0.1 + error(0.1, repeats)


def test_random_smooth_nulls():
    assert np.mean([rate(model, 40) for model in random_nulls.SMOOTH.values()]) <= 0.07 + error(0.07, 240)


def test_the_tail():
    found = np.concatenate([pvalues(model, 125, n=200) for model in random_nulls.SMALL.values()])
    for level, target in (0.01, 0.015), (0.001, 0.002), (0.0001, 0.0003):
        assert np.mean(found <= level) <= target + error(target, len(found))


def _sorted_ties(n, coupling, rng):
    data = rng.integers(4, size=(3, n))
    return data[:, data[0].argsort(kind="stable")]


NOMINAL = {
    **models.MIXED,
    **models.ADVERSARIAL,
    **models.CONFOUNDED,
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


@cache
def null_rate(name):
    return rate(NOMINAL[name], 100)


@pytest.mark.parametrize("name", NOMINAL)
def test_level_holds(name):
    assert null_rate(name) <= 0.07 + error(0.07, 100)


def test_level_holds_over_all_models():
    assert np.mean([null_rate(name) for name in NOMINAL]) <= 0.06 + error(0.06, 100 * len(NOMINAL))


@pytest.mark.parametrize("options", [{"stop_after": 5, "n_shuffle": 2000}, {"transform": "standardize"}])
def test_level_holds_with_other_options(options):
    assert rate(models.MIXED["zero_inflated"], 300, n=200, test=partial(ours, **options)) <= 0.06 + error(0.06, 300)


def test_level_holds_with_a_binary_cause():
    model = models.model(1, lambda z, e: z[:, 0] + e > 0, lambda z, e: np.sin(2 * z[:, 0]) + 0.3 * e)
    assert rate(model, 200) <= 0.05 + error(0.05, 200)


@pytest.mark.parametrize(("name", "n"), [("50_idle_levels", 100), ("almost_exact", 20), ("idle_categories", 40)])
def test_few_rows_for_the_terms(name, n):
    assert rate(models.CONFOUNDED[name], 100, n=n) <= 0.08 + error(0.08, 100)
