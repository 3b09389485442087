"""Columns that are easy to get wrong: coarse, huge, nearly determined, or of many levels."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.methods import f_test, ours
from cmitest import cmi_test
from tests.rates import allowed, error, rate


def test_columns_that_describe_towns_are_not_copies(rng):
    town = rng.integers(70, size=500)
    roads = rng.integers(9, size=70)
    result = cmi_test(roads[town], (40 * roads + rng.normal(0, 60, 70))[town], random_seed=0)
    assert (result.n_samples, result.dropped) == (500, {})
    assert result.pvalue < 1e-10


def test_a_rounded_measure_of_species_is_not_copies(rng):
    species = np.arange(3).repeat(50)
    length = (np.array([1.5, 4.3, 5.6])[species] + rng.normal(0, 0.3, 150)).round(1)
    result = cmi_test(np.array(list("abc"))[species], length, random_seed=0)
    assert (result.n_samples, result.dropped) == (150, {})
    assert result.pvalue < 1e-10


def test_one_huge_value_hides_no_link(rng):
    z, a, b = rng.normal(size=(3, 500))
    x, y = z + a, z + a + b
    x[7] = z[7] = 99_999_999
    assert cmi_test(x, y, z, random_seed=0).pvalue < 1e-10


@pytest.mark.parametrize("equation", [lambda z, a: 1e5 * z.kind.cat.codes + z.w + a, lambda z, a: z.w**2 + 1e-4 * a])
def test_a_sliver_that_z_leaves_of_x_is_tested(equation, rng):
    w, a, b = rng.normal(size=(3, 500))
    z = pd.DataFrame({"w": w, "kind": pd.Categorical(rng.integers(4, size=500))})
    assert cmi_test(equation(z, a), w + a + b, z, random_seed=0).pvalue < 1e-10


def test_a_flag_is_found_beside_twelve_columns_in_any_order_of_the_rows(rng):
    z = np.c_[rng.lognormal(0, 0.6, (2400, 4)), rng.integers(6, size=(2400, 3)), rng.random((2400, 5)) < 0.1]
    risk = (z - z.mean(axis=0)) @ rng.normal(0, 0.3, 12)
    x = rng.random(2400) < expit(0.5 * risk - 1.8)
    y = rng.random(2400) < expit(risk + 1.2 * x - 2.3)
    orders = (rng.permutation(2400) for _ in range(6))
    assert max(ours(x[rows], y[rows], z[rows], rng) for rows in orders) < 0.01


def test_very_many_levels_have_the_power_of_an_analysis_of_variance():
    def model(n, effect, rng):
        level = rng.integers(1200, size=n)
        return pd.Categorical(level), effect * rng.normal(size=1200)[level] + rng.normal(size=n), None

    assert rate(model, 20, 0.35, n=3000) >= 0.95 - error(0.95, 20)
    assert rate(model, 60, n=3000) <= allowed(0.05, 60)


def two_way(units, years):
    """An unbalanced panel with at most one row for a unit in a year, so that their effects must add."""

    def model(n, slope, rng):
        unit, year = np.divmod(rng.permutation(units * years)[:n], years)
        shared = 2 * rng.normal(size=units)[unit] + 2 * rng.normal(size=years)[year]
        x = shared + rng.normal(size=n)
        return x, shared + slope * x + rng.normal(size=n), pd.DataFrame(np.c_[unit, year]).astype("category")

    return model


@pytest.mark.parametrize(("units", "years"), [(25, 25), (100, 6), (40, 40)])
def test_crossed_fixed_effects_add(units, years):
    model = two_way(units, years)
    assert rate(model, 100, n=500) <= allowed(0.05, 100)
    target = rate(model, 30, 0.2, n=500, test=f_test) - 0.1
    assert rate(model, 30, 0.2, n=500) >= target - error(target, 30)
