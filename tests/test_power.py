"""Dependence that must be found."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from benchmarks import links, models
from benchmarks.methods import finding
from cmitest import CMITest, cmi_test
from tests.rates import error, pvalues, rate


@pytest.mark.parametrize("coupling", [0.5, -0.5])
def test_ordinary_models(coupling):
    target = 0.78 if coupling > 0 else 0.73
    assert np.mean([rate(model, 30, coupling) for model in models.ORDINARY.values()]) >= target - error(target, 450)


def test_the_grid():
    assert np.mean([rate(model, 10) for model in links.GRID.values()]) >= 0.88 - error(0.88, 450)


def test_further_kinds():
    assert np.mean([rate(model, 15) for model in links.FURTHER.values()]) >= 0.62 - error(0.62, 240)


def test_a_link_against_the_path_through_z(rng):
    z, a, b = rng.normal(size=(3, 1000))
    x = z + 0.3 * a
    result = cmi_test(x, 2 * z - x + 0.3 * b, z, random_seed=0)
    assert result.pvalue < 1e-20
    assert result.direction == -1


def test_a_part_given_its_whole(rng):
    """Skewed and nearly collinear, like the weights of an animal's parts against its age in whole years."""
    whole, share, noise = rng.lognormal(0, 0.6, 1000), *rng.normal(size=(2, 1000))
    age = (8 + 3 * np.log(whole) - share + 1.5 * noise).round()
    assert cmi_test(whole * (0.4 + 0.03 * share), age, whole, random_seed=0).pvalue < 1e-20


@pytest.mark.parametrize("idle", [10, 20])
def test_a_curve_beside_idle_columns(idle):
    def model(n, coupling, rng):
        x, noise = rng.normal(size=(2, n))
        return x, 0.7 * x**2 + noise, rng.normal(size=(n, idle))

    assert pvalues(model, 10, n=1000).max() < 1e-6


def test_fine_structure():
    def model(n, coupling, rng):
        x = rng.uniform(-1, 1, n)
        return x, np.sin(25 * x) + 0.5 * rng.normal(size=n), rng.normal(size=n)

    assert np.mean(pvalues(model, 40, n=600) < 0.001) >= 0.95 - error(0.95, 40)


def test_causes_among_many_features_each_given_the_rest(rng):
    df = pd.DataFrame(rng.normal(size=(1000, 50)))
    df["y"] = df[0] - df[1] + df[2] ** 2 + 2 * np.sin(2 * df[3]) + 2 * abs(df[4]) + rng.normal(size=1000)
    table = CMITest(random_seed=0).test_many(df, [(i, "y", set(range(50)) - {i}) for i in range(10)])
    assert (table.pvalue < 1e-4).tolist() == [True] * 5 + [False] * 5


def test_discoveries_survive_a_correction_for_many_tests(rng):
    data = rng.normal(size=(200, 64))
    data[:, 10:20] = 0.9 * data[:, :10] + np.sqrt(1 - 0.9**2) * data[:, 10:20]
    table = CMITest(random_seed=0, stop_after=10).test_many(pd.DataFrame(data), combinations(range(64), 2))
    found = table[table.pvalue_adjusted < 0.001]
    assert list(zip(found.x, found.y, strict=True)) == [((i,), (i + 10,)) for i in range(10)]


def test_a_category_whose_effect_follows_no_order():
    def model(n, effect, rng):
        level, (z, e) = rng.integers(3, size=n), rng.normal(size=(2, n))
        return np.array(list("abc"))[level], 2 * z + effect * (level == 1) + e, z

    assert rate(model, 30, 1.5) > 0.9


def test_a_binary_cause():
    def model(n, effect, rng):
        z, a, b = rng.normal(size=(3, n))
        x = z + a > 0
        return x, np.sin(2 * z) + 0.3 * b + effect * x, z

    assert rate(model, 50, 0.5) > 0.9


@pytest.mark.parametrize("x", [np.linspace(-3, 3, 300), np.linspace(0, 2, 300).round(3), np.geomspace(0.1, 3, 300)])
@pytest.mark.parametrize("curve", [np.positive, np.square, lambda x: np.sin(3 * x)])
@pytest.mark.parametrize("noise", [0, 0.05, 0.5])
def test_a_curve_over_a_grid(x, curve, noise, rng):
    assert finding(x, curve(x) + noise * rng.normal(size=300), None, rng).pvalue < 1e-6


def test_rows_sorted_by_a_strong_hidden_cause():
    def model(n, coupling, rng):
        return *(np.sort(rng.normal(size=n)) + 0.3 * rng.normal(size=(2, n))), None

    assert rate(model, 40) >= 0.97 - error(0.97, 40)


def test_two_categories_of_many_levels(rng):
    x, other = rng.integers(200, size=(2, 2000))
    assert cmi_test(x, np.where(rng.random(2000) < 0.3, x, other), categorical=["x", "y"], random_seed=0).pvalue < 1e-3
