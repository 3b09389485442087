"""The regression on Z: its linear algebra against NumPy's, and what it recovers of known functions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, rankdata

from cmitest._api.tester import CMITest, context_of
from cmitest._core.procedure import prepare, regress
from cmitest._data.table import fields_of_arrays
from cmitest._regression.algebra import orthonormalize, rows_of
from cmitest._regression.basis import Basis
from cmitest._regression.screening import Scaled, weigh_features, whiten


def sample_and_fit(x, y, z=None, **options):
    context = context_of(CMITest(random_seed=0, n_jobs=1, **options))
    sample = prepare(fields_of_arrays(x, y, z), context)
    return sample, regress(sample, context)


def fitted(x, y, z=None, **options):
    return sample_and_fit(x, y, z, **options)[1]


def missed(fit, signal):
    """The mean square of what the basis leaves of a function."""
    fit.basis.project(left := rows_of([signal]))
    return float((left**2).sum() / len(signal))


@given(st.integers(30, 300), st.integers(1, 20), st.sampled_from([None, 3, 7]), st.integers(0, 99))
def test_residuals_and_leverage_are_those_of_least_squares(n, width, count, seed):
    rng = np.random.default_rng(seed)
    features, targets = rng.normal(size=(width, n)), rng.normal(size=(2, n))
    levels = None if count is None else (np.arange(n) % count).astype(np.int32)
    basis = Basis(rows_of(targets), n, levels)
    basis.add(rows_of(np.r_[features, features[:1] * 2]))  # the last depends on the first
    design = np.c_[features.T, np.ones(n) if count is None else np.eye(count)[levels]]
    hat = design @ np.linalg.pinv(design)
    assert basis.freedom == n - design.shape[1]
    np.testing.assert_allclose(basis.residuals[:, :n], targets - targets @ hat, atol=1e-4)
    np.testing.assert_allclose(basis.leverage, hat.diagonal(), atol=1e-4)


def test_an_ill_conditioned_series_stays_orthonormal(rng):
    clustered = np.tanh(rng.lognormal(size=1500) / 10)
    block = rows_of(np.polynomial.chebyshev.chebvander(2 * clustered - 1, 200).T)
    orthonormalize(block)
    gram = block @ block.T
    assert (gram.diagonal() > 0.5).sum() > 20
    np.testing.assert_allclose(gram, np.diag(gram.diagonal().round()), atol=1e-4)


def test_the_evidence_for_a_feature_is_a_whitened_sandwich_chi_square(rng):
    n = 200
    residuals, feature = rng.normal(size=(3, n)).cumsum(axis=0), rng.normal(size=n) ** 3
    feature, energy = feature / np.linalg.norm(feature), (residuals**2).sum(axis=1)
    factor, out, rows = np.eye(3), np.empty(1), rows_of(residuals)
    whiten(rows, energy, n, factor, scaled := Scaled(np.empty_like(rows), np.empty_like(rows[0])))
    weigh_features(rows_of([feature]), rows, energy / n, factor, np.empty((0, 0)), np.empty(3), out)

    beside = residuals @ residuals.T / np.sqrt(np.outer(energy, energy)) - np.eye(3)
    cholesky = np.linalg.cholesky(np.eye(3) + beside * np.abs(beside).max())
    white = np.linalg.solve(cholesky, residuals / np.sqrt(energy / n)[:, None])
    np.testing.assert_allclose(scaled.residuals[:, :n], white, atol=1e-4)
    weights = residuals @ feature
    robust = (residuals - np.outer(weights, feature)) ** 2 @ feature**2
    t = np.linalg.solve(cholesky, weights / np.sqrt(np.maximum(robust, (robust + energy / n) / 2)))
    assert out[0] == pytest.approx((t @ t - 3) / 6**0.5, abs=1e-4)


@pytest.mark.parametrize("digits", [0, 12])
def test_both_scales_of_a_column(rng, digits):
    x = (3 * rng.lognormal(size=500)).round(digits)
    scales = sample_and_fit(x, rng.normal(size=500))[0].x[0].scales
    scores = norm.ppf((rankdata(x) - 0.5) / 500)
    np.testing.assert_allclose(scales.values, (x - x.mean()) / x.std(), atol=1e-9)
    np.testing.assert_allclose(scales.normal_scores, (scores - scores.mean()) / scores.std(), atol=1e-9)
    assert scales.normality == pytest.approx(np.corrcoef(x, scores)[0, 1])


SIGNALS = {
    "products": lambda z: np.sin(2 * z[:, 0]) * z[:, 1] + z[:, 2] ** 2,
    "jumps": lambda z: 2.0 * (z[:, 0] > 0.3) * (z[:, 1] > -0.5),
    "oblique": lambda z: 1.5 * np.sin(1.5 * z.sum(axis=1)),
    "radial": lambda z: 1.5 * np.cos(3 * np.hypot(z[:, 0], z[:, 1])),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_the_error_keeps_falling_with_the_rows(name, rng):
    def error(n):
        signal = SIGNALS[name](z := rng.normal(size=(n, 3)))
        return missed(fitted(*(signal + rng.normal(size=(2, n))), z), signal)

    few, many = np.mean([error(500) for _ in range(3)]), error(6000)
    assert many < max(few / 2, 0.003)
    assert few < 0.2


def test_the_evidence_chooses_the_scale(rng):
    z, (a, b) = rng.standard_t(2, size=(1000, 2)), rng.normal(size=(2, 1000))
    assert abs(np.corrcoef(fitted(z.sum(axis=1) + a, b, z).x[0].values, a)[0, 1]) > 0.97
    z = rng.normal(size=(1000, 2))
    assert abs(np.corrcoef(fitted(np.exp(z.sum(axis=1) + a), b, z).x[0].values, a)[0, 1]) > 0.97


def test_a_spread_is_found_only_where_there_is_one(rng):
    z, (a, b) = rng.normal(size=(2000, 3)), rng.normal(size=(2, 2000))
    fit = fitted(np.exp(0.7 * z[:, 0]) * a, b, z)
    assert np.corrcoef(np.log(fit.x[0].spread), z[:, 0])[0, 1] > 0.95
    assert fit.y[0].spread is None or np.log(fit.y[0].spread).std() < 0.15


def test_codes_given_as_numbers_get_a_mean_each(rng):
    codes = np.arange(600) % 150
    signal = 2 * rng.normal(size=150)[codes]
    assert missed(fitted(*(signal + rng.normal(size=(2, 600))), codes, shuffle="guided"), signal) < 1e-8


def test_categories_and_numbers_interact(rng):
    z = pd.DataFrame({"number": rng.normal(size=900), "level": rng.choice(list("abc"), 900)})
    signal = (z.level.map({"a": 2, "b": -2, "c": 0}) * z.number).to_numpy(float)
    assert missed(fitted(*(signal + rng.normal(size=(2, 900))), z), signal) < 0.01


@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-6])
def test_a_tiny_noise_survives_float32(rng, noise):
    z, (a, b) = rng.normal(size=(400, 3)), rng.normal(size=(2, 400))
    assert np.corrcoef(fitted(z.sum(axis=1) + noise * a, b, z).x[0].values, a)[0, 1] > 0.95
