"""From fields to the columns that are tested."""

import numpy as np
import pytest

from cmitest._data.design import Design
from cmitest._data.sample import make_sample
from cmitest._data.table import fields_of_arrays
from cmitest._runtime.cache import Cache


def sample_of(x, y, z=None, standardize=False):
    options = {"standardize": standardize, "seed": 0, "nan_policy": "omit", "keep_copies": False}
    return make_sample(fields_of_arrays(x, y, z), Design(), Cache(), **options).sharpened()


def test_a_sample_knows_its_rows(rng):
    x, y, z = rng.normal(size=(3, 8))
    assert sample_of(x, y, z).rows.tolist() == list(range(8))
    x[1] = z[5] = np.nan
    sample = sample_of(x, y, z)
    assert sample.rows.tolist() == [0, 2, 3, 4, 6, 7]
    assert sample.y[0].ranks.tolist() == y[sample.rows].argsort().argsort().tolist()


@pytest.mark.parametrize("standardize", [False, True])
def test_the_levels_of_a_category_are_put_in_order_of_z(standardize, rng):
    y, z, noise = rng.normal(size=(3, 600))
    band = np.digitize(z + 0.3 * noise, [-1, -0.5, 0, 0.5, 1])
    x = sample_of(np.array(list("dbfaec"))[band], y, z, standardize).x[0]
    assert x.levels.tolist() in (band.tolist(), (5 - band).tolist())
    assert (np.diff(x.levels[x.coordinates.argsort()]) >= 0).all()
    assert x.counts.tolist() == np.bincount(x.levels).tolist()


@pytest.mark.parametrize("standardize", [False, True])
def test_a_changed_column_gets_a_new_key(standardize, rng):
    x, first, second = rng.choice(list("abcd"), (3, 200))
    y, z = rng.normal(size=(2, 200))
    columns = [sample_of(x, y, given, standardize).x[0] for given in (None, z, first, second)]
    assert len({column.key for column in columns}) == 4
    keys = [sample_of(x, y, given, standardize).y[0].key for given in (None, first, second, first.copy())]
    assert len(set(keys)) == 3
