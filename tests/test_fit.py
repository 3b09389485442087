"""The regression on Z: its linear algebra and its searches against the oracle, and what it recovers."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm, rankdata, zscore

from cmitest._api.tester import CMITest, context_of
from cmitest._core.model import model_of, prepare
from cmitest._data.table import fields_of_arrays
from cmitest._regression.basis import new_basis
from cmitest._regression.effects import Effects
from cmitest._regression.evidence import Errors, best_prefix, standardize, write_best_step
from cmitest._regression.location import Location, Problem
from cmitest._regression.regressors import learn_recurrence, regressors_of, write_polynomials
from cmitest._regression.targets import targets_of
from cmitest._rows.groups import Groups
from cmitest._rows.whitening import Whitening
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, block_of
from cmitest._runtime.jit import kernel
from tests import oracle

SEEDS = st.integers(0, 999)
CONTEXT = context_of(CMITest(random_seed=0, n_jobs=1, shuffle="guided"))


# Python cannot call a compiled step, so these two kernels do.


@kernel
def write_run(regressors, index, taken, out, scratch):
    learn_recurrence(regressors, index, taken + len(out), scratch)
    write_polynomials(regressors, index, regressors.values[0], taken, out, scratch)


@kernel
def write_step(parent, levels, count, errors, scratch):
    return write_best_step(parent, levels, count, errors, scratch)


def sample_of(x, y, z=None):
    return prepare(fields_of_arrays(x, y, z), CONTEXT)


def fitted(x, y, z):
    return model_of(sample_of(x, y, z), CONTEXT).fit


def fit_of_signal(signal, z, rng, noise=1.0):
    return fitted(*(signal + noise * rng.normal(size=(2, len(signal)))), z)


def missed(fit, signal):
    """The mean square of what the basis leaves of a function."""
    fit.basis.residualize(left := block_of([signal], len(signal)))
    return float((left**2).sum() / len(signal))


def whitening_of(rows, n, rng):
    """The product's, and the oracle's matrix."""
    share = rng.uniform(0.3, 0.95)
    if rows == "groups":
        groups = Groups(rng.permutation(np.r_[:6, rng.integers(6, size=n - 6)]).astype(np.int32))
        with patch.object(Groups, "_intraclass", return_value=share):
            return groups.whitening(None, None), oracle.group_whitening(groups.labels, share)
    return (Whitening(share), oracle.series_whitening(share, n)) if rows == "series" else (Whitening(), np.eye(n))


@pytest.mark.parametrize("rows", ["independent", "groups", "series"])
@pytest.mark.parametrize("kinds", ["", "m", "mmm", "ms", "mms"], ids=lambda kinds: kinds or "none")
@settings(max_examples=6)
@given(n=st.integers(80, 200), width=st.integers(1, 20), seed=SEEDS)
def test_residuals_are_those_of_least_squares(rows, kinds, n, width, seed):
    """Each m is a set of means, and an s gives the levels of the set before it a slope each."""
    rng, sets, effects = np.random.default_rng(seed), [], Effects.none(n)
    for kind in kinds:
        means = rng.permutation(n).astype(np.int32) % rng.integers(2, 8, dtype=np.int32), np.ones(n)
        sets.append(means if kind == "m" else (sets[-1][0], rng.normal(size=n)))
        effects = effects.plus(*sets[-1])
    terms, targets, (whitening, matrix) = (
        rng.normal(size=(width, n)),
        rng.normal(size=(2, n)),
        whitening_of(rows, n, rng),
    )
    basis = new_basis(n, width + 2, effects, whitening)
    basis.add(block_of([*terms, 2 * terms[0]], n))
    basis.residualize(found := block_of(targets, n))

    dummies = oracle.dummies(sets, n)
    if rows == "independent":
        expected = oracle.least_squares_residuals(np.c_[terms.T, dummies], targets.T)
    else:
        entered = matrix @ oracle.least_squares_residuals(dummies, np.r_[targets, terms].T)
        expected = oracle.least_squares_residuals(entered[:, 2:], entered[:, :2])
    tolerance = 2e-3 if kinds[1:] else 1e-9  # alternating projections stop short
    assert basis.size == width
    np.testing.assert_allclose(found[:, :n], expected.T, atol=tolerance)
    np.testing.assert_allclose(whitening.undone(found, n)[:, :n] @ matrix.T, found[:, :n], atol=1e-9)
    assert not found[:, n:].any()
    if rows == "independent" and not kinds[1:]:
        design = np.c_[terms.T, dummies]
        assert basis.freedom == n - design.shape[1]
        np.testing.assert_allclose(basis.hat().leverage, np.diag(design @ np.linalg.pinv(design)), atol=1e-9)


def test_nearly_dependent_terms_stay_orthonormal(rng):
    clustered = np.tanh(rng.lognormal(size=1500) / 10)
    basis = new_basis(1500, 201, Effects.none(1500), Whitening())
    basis.add(block_of(np.polynomial.chebyshev.chebvander(2 * clustered - 1, 200).T, 1500))
    assert basis.size > 20
    np.testing.assert_allclose(basis.span @ basis.span.T, np.eye(basis.size), atol=1e-10)


def test_a_selected_basis_of_over_a_hundred_terms_is_orthonormal(rng):
    z = rng.normal(size=(3000, 3))
    basis = fit_of_signal(np.cos(4 * np.linalg.norm(z, axis=1)), z, rng, 0.1).basis
    assert basis.size > 100
    np.testing.assert_allclose(basis.span @ basis.span.T, np.eye(basis.size), atol=1e-10)


@given(st.integers(50, 1000), st.sampled_from(["normal", "lognormal", "uniform"]), st.integers(0, 3), SEEDS)
def test_polynomials_are_orthonormal(n, law, taken, seed):
    rng, degree = np.random.default_rng(seed), int(n**0.5)
    regressors = regressors_of(sample_of(*rng.normal(size=(2, n)), getattr(rng, law)(size=n)).z, n)
    index, scratch, found = regressors.linear, blank(3, n), blank(degree - taken, n)
    write_run(regressors, index, taken, found, scratch)
    np.testing.assert_allclose(found @ found.T / n, np.eye(len(found)), atol=1e-5)
    np.testing.assert_allclose(
        found[:, :n], oracle.polynomials(regressors.values[index, :n], degree)[taken + 1 :], atol=1e-4
    )


def errors_of(n, targets, rng):
    """Residuals that are correlated, and whose spread varies."""
    residuals = (rng.normal(size=(targets, n)) + rng.normal(size=n)) * np.linspace(0.3, 2, n) + np.linspace(
        -0.5, 0.5, n
    )
    block = block_of(np.zeros((targets + 1, n)), n)
    standardize(errors := Errors(block_of(residuals, n), block[1:], block[0]), n - 3)
    return errors, oracle.standardized(residuals, n - 3)


@given(st.integers(30, 600), st.integers(1, 4), st.integers(1, 12), SEEDS)
def test_the_best_prefix(n, targets, count, seed):
    errors, standard = errors_of(n, targets, np.random.default_rng(seed))
    np.testing.assert_allclose(errors.standard[:, :n], standard, atol=1e-9)
    terms = oracle.polynomials(np.linspace(-1, 1, n), count)[:0:-1] / n**0.5
    expected = oracle.best_prefix([oracle.exact_chi_square(term, standard) for term in terms], targets, 1.75)
    assert best_prefix(block_of(terms, n), errors.standard, 1.75) == pytest.approx(expected)


@given(st.integers(60, 300), st.integers(1, 3), st.integers(2, 60), SEEDS)
def test_the_best_step(n, targets, count, seed):
    rng = np.random.default_rng(seed)
    (errors, standard), scratch = errors_of(n, targets, rng), blank(4, n)
    parent, levels = rng.uniform(0.5, 2, n) * rng.choice([-1, 1], n), rng.permutation(n).astype(np.int32) % count
    chi_square, step = oracle.best_step(parent, levels, standard)
    found = write_step(block_of([parent], n)[0], levels, count, errors, scratch)
    assert found == pytest.approx(chi_square, rel=1e-5)
    assert (scratch[0, :n] == step).all()


def test_the_screen_scores_every_run(rng):
    """After some runs have been taken, so that there are new parents, and runs that go on."""
    n = 700
    z = rng.normal(size=(n, 5))
    sample = sample_of(*(np.sin(2 * z[:, 0]) * (1 + z[:, 1]) + rng.normal(size=(2, n))), z)
    selection = Location(Problem(targets_of(sample.x + sample.y, False), 1, sample.z, Effects.none(n))).start()
    runs, values, standard = selection.runs, selection.regressors.values[:, :n], selection.errors.standard[:, :n].copy()
    parents, taken, limit = runs.used[0], runs.taken.copy(), runs.limit.copy()
    assert taken.max() > 1
    with patch("cmitest._regression.selection._try_runs", return_value=0):
        selection.round(n)
    polynomials = [oracle.polynomials(values[index], degree) for index, degree in enumerate(limit.max(axis=0))]
    for (parent, index), promise in np.ndenumerate(runs.promise[:parents]):
        first, factors = taken[parent, index], runs.parents[parent]
        terms = values[factors].prod(axis=0) * polynomials[index][first + 1 : limit[parent, index] + 1]
        if not len(terms):
            assert promise == -np.inf
            continue
        gain, length = oracle.best_prefix([oracle.screened_chi_square(t, standard) for t in terms], 2, tuning.PENALTY)
        choice = (first < 2) * (1 + np.count_nonzero(factors)) * np.log(selection.regressors.linear)
        assert promise == pytest.approx(gain - tuning.ENTRY - choice, abs=1e-4)
        assert runs.end[parent, index] == first + length


@pytest.mark.parametrize("digits", [0, 12])
def test_both_scales_of_a_column(rng, digits):
    x = (3 * rng.lognormal(size=500)).round(digits)
    scales, scores = sample_of(x, rng.normal(size=500)).x[0].scales, norm.ppf((rankdata(x) - 0.5) / 500)
    np.testing.assert_allclose([scales.values, scales.normal_scores], zscore([x, scores], axis=1), atol=1e-9)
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
        return missed(fit_of_signal(signal, z, rng), signal)

    few, many = np.mean([error(500) for _ in range(3)]), error(6000)
    assert many < max(few / 2, 0.003)
    assert few < 0.2


def test_the_evidence_chooses_the_scale(rng):
    z, (a, b) = rng.standard_t(2, size=(1000, 2)), rng.normal(size=(2, 1000))
    assert np.corrcoef(fitted(z.sum(axis=1) + a, b, z).x[0].values, a)[0, 1] > 0.97
    z = rng.normal(size=(1000, 2))
    assert np.corrcoef(fitted(np.exp(z.sum(axis=1) + a), b, z).x[0].values, a)[0, 1] > 0.97


def test_a_spread_varies_only_where_the_noise_does(rng):
    z, (a, b) = rng.normal(size=(2000, 3)), rng.normal(size=(2, 2000))
    fit = fitted(np.exp(0.7 * z[:, 0]) * a, b, z)
    assert np.corrcoef(np.log(fit.x[0].spread), z[:, 0])[0, 1] > 0.95
    assert fit.y[0].spread is None or np.log(fit.y[0].spread).std() < 0.15


def test_codes_given_as_numbers_get_a_mean_each(rng):
    codes = np.arange(600) % 150
    signal = 2 * rng.normal(size=150)[codes]
    assert missed(fit_of_signal(signal, codes, rng), signal) < 1e-8


def test_categories_and_numbers_interact(rng):
    z = pd.DataFrame({"number": rng.normal(size=900), "level": rng.choice(list("abc"), 900)})
    signal = (z.level.map({"a": 2, "b": -2, "c": 0}) * z.number).to_numpy(float)
    assert missed(fit_of_signal(signal, z, rng), signal) < 0.01


@pytest.mark.parametrize("noise", [1e-2, 1e-6, 1e-10])
def test_a_tiny_noise_survives(rng, noise):
    z, (a, b) = rng.normal(size=(400, 3)), rng.normal(size=(2, 400))
    assert np.corrcoef(fitted(z.sum(axis=1) + noise * a, b, z).x[0].values, a)[0, 1] > 0.95
