import numpy as np
import pytest

from cmitest import InputError, cmi_test, transfer_entropy


def test_it_is_the_test_on_lagged_columns(rng):
    s, t, c = rng.normal(size=(3, 200))
    given = np.c_[t[2:-1], t[1:-2], c[2:-1], c[1:-2], c[:-3]]
    expected = cmi_test(np.c_[s[2:-1], s[:-3]], t[3:], given, shuffle="blocks", random_seed=0)
    assert transfer_entropy(s, t, c, lags=[1, 3], history=2, random_seed=0) == expected


def test_gaps_are_dropped_after_lagging(rng):
    s, t = rng.normal(size=(2, 100))
    t[50] = np.nan
    assert transfer_entropy(s, t, nan_policy="omit").n_samples == 97
    with pytest.raises(InputError, match="'target' has missing values"):
        transfer_entropy(s, t)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": 0}, "A lag must"),
        ({"lags": []}, "A lag must"),
        ({"history": -1}, "history must"),
        ({"lags": 50}, "nothing"),
    ],
)
def test_bad_lags(options, message, rng):
    with pytest.raises(InputError, match=message):
        transfer_entropy(*rng.normal(size=(2, 50)), **options)
