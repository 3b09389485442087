"""False positives on independent rows: a small, seeded version of `benchmarks/error_rates.py`."""

from functools import cache, partial

import numpy as np
import pytest
from scipy.stats import combine_pvalues

from benchmarks import hard_cases, models, random_nulls
from benchmarks.methods import local, ours
from tests.rates import allowed, pvalues, rate


def test_ordinary_models():
    rates = [rate(model, 100) for model in models.ORDINARY.values()]
    assert max(rates) <= allowed(0.06, 100)
    assert np.mean(rates) <= allowed(0.05, 1500)


@pytest.mark.parametrize("name", models.HARD)
def test_hard_models_on_which_the_papers_test_fails(name):
    assert rate(models.HARD[name], 100) <= allowed(0.06, 100) < rate(models.HARD[name], 30, test=local)


GROWING = {name: models.CONFOUNDED[name] for name in ("smooth", "50_idle_levels")} | hard_cases.INDEPENDENT


@pytest.mark.parametrize("name", GROWING)
def test_more_rows_bring_no_false_dependence(name):
    """Fisher's rule shows a bias in a few p-values, where a count of rejections would need hundreds."""
    assert combine_pvalues(pvalues(GROWING[name], 6, n=10_000)).pvalue > 0.001


def test_random_smooth_nulls():
    assert np.mean([rate(model, 40) for model in random_nulls.SMOOTH.values()]) <= allowed(0.06, 240)


def test_the_tail():
    found = np.concatenate([pvalues(model, 125, n=200) for model in random_nulls.SMALL.values()])
    for level, target in (0.01, 0.015), (0.001, 0.002), (0.0001, 0.0003):
        assert np.mean(found <= level) <= allowed(target, len(found))


def _sorted_ties(n, coupling, rng):
    data = rng.integers(4, size=(3, n))
    return data[:, data[0].argsort(kind="stable")]


NOMINAL = {
    **models.MIXED,
    **models.ADVERSARIAL,
    **models.CONFOUNDED,
    **{name: model for name, model in hard_cases.INDEPENDENT.items() if name != "cell_means"},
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
    assert null_rate(name) <= allowed(0.06, 100)


def test_level_holds_over_all_models():
    assert np.mean([null_rate(name) for name in NOMINAL]) <= allowed(0.055, 100 * len(NOMINAL))


@pytest.mark.parametrize("options", [{"stop_after": 5, "n_shuffle": 2000}, {"transform": "standardize"}])
def test_level_holds_with_other_options(options):
    assert rate(models.MIXED["zero_inflated"], 300, n=200, test=partial(ours, **options)) <= allowed(0.06, 300)


def test_level_holds_with_a_binary_cause():
    model = models.model(1, lambda z, e: z[:, 0] + e > 0, lambda z, e: np.sin(2 * z[:, 0]) + 0.3 * e)
    assert rate(model, 200) <= allowed(0.05, 200)


@pytest.mark.parametrize(("name", "n"), [("50_idle_levels", 100), ("almost_exact", 20), ("idle_categories", 40)])
def test_few_rows_for_the_terms(name, n):
    assert rate(models.CONFOUNDED[name], 100, n=n) <= allowed(0.06, 100)


@pytest.mark.parametrize("n", [300, 500])
def test_level_holds_with_few_rows_in_each_joint_level(n):
    assert rate(hard_cases.cell_means, 100, n=n) <= allowed(0.06, 100)
