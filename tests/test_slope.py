"""The slope in the data's own units, and the column of Z with which it changes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks import slopes
from benchmarks.known_slopes import CHANGING, CONSTANT, confounded, modified
from cmitest import CMITest, cmi_test, effect_size


def slope_of(*question, **options):
    size = effect_size(*question, random_seed=0, n_jobs=1, **options)
    return np.array([size.slope, size.slope_low, size.slope_high])


def least_squares(x, y, levels):
    """The textbook's slope beside an indicator of each level, with the larger of two variances.

    They are HC2, and its mean with the classical one.
    """
    design = np.column_stack([x, *(levels == level for level in np.unique(levels))]).astype(float)
    inverse = np.linalg.inv(design.T @ design)
    weights, freedom = inverse @ design.T, len(y) - design.shape[1]
    errors, leverage = y - design @ weights @ y, np.diag(design @ weights)
    robust = np.sum(weights[0] ** 2 * errors**2 / (1 - leverage))
    variance = max(robust, (robust + inverse[0, 0] * (errors @ errors) / freedom) / 2)
    return weights[0] @ y + np.array([0, -1, 1]) * stats.t.ppf(0.975, freedom - 1) * variance**0.5


@pytest.fixture
def trial(rng):
    z, noise = rng.normal(size=(2, 400))
    treated = z + rng.normal(size=400) > 0
    return treated, 3 * treated + z**2 + noise, z


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(150, 300), st.integers(1, 5), st.booleans(), st.booleans())
def test_the_oracle_given_a_category(seed, n, count, binary_x, binary_y):
    rng = np.random.default_rng(seed)
    levels, (a, e) = rng.integers(count, size=n), rng.normal(size=(2, n))
    x = a + levels / 4 > 0.5 if binary_x else a + levels
    y = x + np.sin(levels) + e * (1 + np.abs(a))
    y = y > np.median(y) if binary_y else y
    found = slope_of(x, y, levels, categorical="z", shuffle="guided")
    np.testing.assert_allclose(found, least_squares(x, y, levels), atol=1e-9)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(-120, 120), st.integers(-120, 120), st.floats(-1e3, 1e3))
def test_it_follows_the_units_and_not_the_order_of_rows(seed, of_x, of_y, origin):
    rng = np.random.default_rng(seed)
    x, y, z, *_ = confounded(rng, 200, "continuous", "continuous", "independent")
    order = rng.permutation(200)
    moved = slope_of((x[order] + origin) * 10.0**of_x, y[order] * 10.0**of_y, z[order], shuffle="guided")
    np.testing.assert_allclose(moved, slope_of(x, y, z, shuffle="guided") * 10.0 ** (of_y - of_x), rtol=1e-6)


@pytest.mark.parametrize(
    ("code", "sign", "levels"),
    [
        (lambda flag: flag, 1, (False, True)),
        (lambda flag: np.where(flag, "yes", "no"), 1, ("no", "yes")),
        (lambda flag: np.where(flag, "drug", "placebo"), -1, ("drug", "placebo")),
        (lambda flag: pd.Categorical.from_codes(flag * 1, ["low", "high"], ordered=True), 1, ("low", "high")),
        (lambda flag: pd.Categorical.from_codes(flag * 2, ["low", "mid", "high"], ordered=True), 1, ("low", "high")),
        (lambda flag: 1 + flag * 10, 0.1, None),
    ],
)
def test_two_levels_count_as_0_and_1(trial, code, sign, levels):
    treated, y, z = trial
    column = pd.Series(code(treated))
    assert effect_size(column, y, z).levels.get("x") == levels
    assert slope_of(column, y, z)[0] == pytest.approx(sign * slope_of(treated * 1.0, y, z)[0], rel=0.02)
    assert slope_of(y, column, z)[0] == pytest.approx(slope_of(y, treated * 1.0, z)[0] / sign, rel=0.02)


def test_dates_and_huge_integers_keep_their_digits(rng):
    steps, z = rng.integers(1000, size=300), rng.normal(size=300)
    y = 0.01 * steps + z + rng.normal(size=300)
    plain = slope_of(steps, y, z)
    assert plain[0] == pytest.approx(0.01, rel=0.1)
    dates = np.datetime64("2020-01-01", "s") + steps
    for x in steps + 2**62, steps - 2**62, steps.astype(np.uint64) + np.uint64(2**63), steps + 1e15, pd.Series(dates):
        np.testing.assert_allclose(slope_of(x, y, z), plain, rtol=1e-6)


def test_exchanged_sides_multiply_to_the_squared_partial_correlation(rng):
    z, a, e = rng.normal(size=(3, 2000))
    x, y = z + 2 * a, z**2 + 6 * a + 8 * e
    forward, backward = slope_of(x, y, z)[0], slope_of(y, x, z)[0]
    assert (forward, backward, forward * backward) == pytest.approx((3, 0.12, 0.36), rel=0.15)


def test_counts_stand_for_rows_and_name_the_level_that_differs():
    table = pd.MultiIndex.from_product([list("ABC"), ["men", "women"], [False, True]]).to_frame(index=False)
    table.columns = ["faculty", "sex", "admitted"]
    counts = np.array([300, 300, 50, 150, 200, 100, 200, 100, 160, 40, 400, 100])
    rows = table.loc[table.index.repeat(counts)]
    expected = least_squares(rows.sex == "women", rows.admitted.to_numpy(), rows.faculty)
    np.testing.assert_allclose(slope_of(table.sex, table.admitted, table.faculty, counts=counts), expected)
    assert CMITest(counts=counts).test(table, "sex", "admitted", "faculty").varies_with == "faculty"


def test_elsewhere_it_is_nan(trial):
    treated, y, z = trial
    for question in (np.c_[treated, z], y), (y, np.array(list("abcd") * 100)), (np.ones(400), y), (2 * z, y, z):
        assert np.isnan(slope_of(*question)).all()


@pytest.mark.parametrize("rows", ["independent", "series", "groups"])
def test_coverage_and_width(rng, rows):
    kinds = [("continuous", "continuous"), ("binary", "continuous"), ("continuous", "binary"), ("skewed", "skewed")]
    draws = [confounded(rng, 600, *pair, rows) for pair in kinds * 20]
    _, low, high = np.transpose([slopes.interval_of(draw) for draw in draws])
    truth, ideal = np.transpose([(draw.slope, slopes.told_the_form(draw)) for draw in draws])
    assert np.sum((low <= truth) & (truth <= high)) >= stats.binom.ppf(0.001, len(draws), 0.94)
    assert 1 < np.mean((high - low) / 2 / ideal) < 1.3


def test_a_changing_slope_names_its_column(rng):
    named = [column for model in CHANGING.values() for column in slopes.named(model, 1000, 5, rng)]
    assert named.count(slopes.LAST) >= stats.binom.ppf(0.001, len(named), 0.95)


@pytest.mark.parametrize("name", ["strong", "binary X, strong", "skewed X", "skewed Y", "spreads change"])
def test_a_constant_slope_names_none(rng, name):
    named = slopes.named(CONSTANT[name], 1000, 15, rng)
    assert len(named) - named.count(None) <= stats.binom.ppf(0.999, len(named), 0.07)


def test_either_side_may_be_the_outcome(rng):
    """With a slope near 1 and equal noises, the slope of X on Y hardly changes."""
    x, y, z = modified(rng, 2000, slope=1, change=lambda z: 0.2 * z)
    assert cmi_test(x, y, z, k=1).varies_with == cmi_test(y, x, z, k=1).varies_with == slopes.LAST


def test_a_curve_is_not_a_change(rng):
    draws = rng.normal(size=(12, 3, 1000))
    named = [cmi_test(z + a, z + a + 0.3 * (z + a) ** 2 + e, z, k=1).varies_with for z, a, e in draws]
    assert named.count(None) >= 9
