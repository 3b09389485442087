"""The statistic through the public calls, against values from elsewhere."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tigramite.independence_tests.cmiknn import CMIknn

from cmitest import cmi, cmi_test
from tests import naive


@given(
    st.integers(4, 200),
    st.integers(1, 3),
    st.integers(1, 2),
    st.integers(0, 3),
    st.sampled_from([1, 3, 0.01, 0.2, 0.99]),
    st.sampled_from(["rank", "uniform", "standardize"]),
    st.integers(0, 999),
)
def test_matches_oracle(n, dx, dy, dz, k, transform, seed):
    rng = np.random.default_rng(seed)
    data = rng.standard_t(3, (dx + dy + dz, n)) + rng.normal(size=n)
    count = max(1, int(k * n)) if k < 1 else k
    expected = naive.statistic(*np.split(naive.transformed(data, transform), [dx, dx + dy]), count)
    arrays = np.split(data.T, [dx, dx + dy], axis=1)
    result = cmi_test(*arrays, k=k, transform=transform, n_shuffle=3, random_seed=seed)
    assert (result.k, result.n_samples) == (count, n)
    assert result.statistic == pytest.approx(expected, abs=1e-9)
    assert cmi(*arrays, k=k, transform=transform) == result.statistic


@pytest.mark.parametrize("transform", ["rank", "uniform"])
@pytest.mark.parametrize(
    ("n", "d", "k", "expected"),
    [
        (50, 0, 0.2, 0.26473813082645026),
        (50, 1, 5, 0.5639760287871742),
        (101, 1, 0.2, 0.3945232925461286),
        (101, 3, 0.1, 0.265956127729263),
        (211, 2, 1, 0.5122983843808678),
        (211, 5, 0.35, 0.09551824353572602),
    ],
)
def test_matches_dodiscover(n, d, k, expected, transform):
    g = np.outer(np.arange(1, n + 1), np.sqrt([2, 3, 5, 7, 11, 13, 17])) % 1
    z = g[:, 2 : 2 + d]
    x = g[:, 0] + z.sum(axis=1)
    assert cmi_test(x, g[:, 1] + x**2, z, k=k, transform=transform).statistic == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("n", "dz", "k"), [(300, 0, 0.2), (500, 2, 0.2), (32_000, 1, 5), (32_001, 2, 5), (33_000, 0, 7)]
)
def test_matches_tigramite(n, dz, k, rng):
    # Evenly spaced values, which the noise that tigramite adds cannot reorder.
    data = naive.transformed(rng.normal(size=(2 + dz, n)) + rng.normal(size=n), "rank").astype(float)
    expected = CMIknn(knn=k).get_dependence_measure(data.copy(), np.array([0, 1] + [2] * dz))
    assert cmi_test(data[0], data[1], data[2:].T, k=k, n_shuffle=2).statistic == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("transform", ["rank", "standardize"])
def test_approaches_the_gaussian_value(transform, rng):
    z, a, b = rng.normal(size=(3, 5000))
    assert cmi(z + a, z + 0.6 * a + 0.8 * b, z, transform=transform) == pytest.approx(-np.log(0.8), abs=0.03)


def test_discrete_values(rng):
    x, z = rng.integers(2, size=(2, 5000))
    names = np.array(["a", "b", "c"])[rng.integers(3, size=5000)]
    assert cmi(x, x.copy(), random_seed=0) == pytest.approx(np.log(2), abs=0.05)
    assert cmi(x, x ^ z, z, categorical="z", random_seed=0) == pytest.approx(np.log(2), abs=0.07)
    assert cmi(names, np.char.upper(names), random_seed=0) == pytest.approx(np.log(3), abs=0.07)
    assert cmi(x, x ^ z, random_seed=0) == pytest.approx(0, abs=0.03)
