"""The paper's test draws enough shuffles for scikit-learn's selectors, which do not tell it their level."""

import numpy as np
import pytest
from sklearn.feature_selection import SelectFdr, SelectFwe

from cmitest.adapters.sklearn import score_func


@pytest.fixture
def data(rng):
    X = rng.normal(size=(100, 30))
    return X, X[:, 7] + 0.5 * rng.normal(size=100)


@pytest.mark.parametrize("selector", [SelectFdr, SelectFwe])
def test_a_lone_feature_is_found(data, selector):
    assert selector(score_func(shuffle="local", random_seed=0)).fit(*data).get_support()[7]


@pytest.mark.parametrize(("options", "shuffles"), [({}, 200), ({"alpha": 0.1}, 600), ({"n_shuffle": 9}, 9)])
def test_only_shuffles_that_were_not_asked_for_are_capped(data, monkeypatch, options, shuffles):
    monkeypatch.setattr("cmitest.adapters.sklearn.MOST_UNASKED", 5)
    _, pvalues = score_func(shuffle="local", random_seed=0, **options)(*data)
    assert np.min(pvalues) == 1 / (shuffles + 1)
