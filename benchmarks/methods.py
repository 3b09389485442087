"""The tests that are compared. Each takes what a model returns and a generator, and gives a p-value."""

import numpy as np
import pandas as pd
from scipy import stats

import cmitest
from cmitest._api import fields_of_arrays
from cmitest._api.tester import context_of
from cmitest._core.procedure import decide
from cmitest.adapters.tigramite import CMIknn


def finding(x, y, z, rng, **options):
    """What `cmi_test` finds, without the cost of its estimate."""
    return decide(fields_of_arrays(x, y, z), context_of(cmitest.CMITest(n_jobs=1, random_seed=rng, **options)))


def ours(x, y, z, rng, **options):
    return finding(x, y, z, rng, **options).pvalue


def local(x, y, z, rng, **options):
    return cmitest.cmi_test(x, y, z, n_jobs=1, random_seed=rng, shuffle="local", **options).pvalue


def with_groups(x, y, z, groups, rng):
    return ours(x, y, z, rng, groups=groups)


def through_adapter(x, y, z, rng, own_past=False):
    """X a step earlier against Y, given Z a step earlier, as PCMCI would ask."""
    from tigramite.data_processing import DataFrame

    test = CMIknn(seed=rng, workers=1)
    test.set_dataframe(DataFrame(np.c_[x, y, z].astype(float)))
    return test.run_test([(0, -1)], [(1, 0)], [(i, -1) for i in range(2 - own_past, 2 + z.shape[1])], tau_max=1)[1]


def through_transfer_entropy(x, y, z, rng, **options):
    return cmitest.transfer_entropy(x, y, z, n_jobs=1, random_seed=rng, **options).pvalue


def transfer_entropy_with_groups(x, y, z, groups, rng):
    return through_transfer_entropy(x, y, z, rng, groups=groups)


def kci(x, y, z, rng):
    return _causal_learn("kci", x, y, z)


def rcit(x, y, z, rng):
    np.random.seed(rng.integers(2**32))  # noqa: NPY002 (its features come from the global generator)
    return _causal_learn("rcit", x, y, z)


def _causal_learn(method, *roles):
    """Categories go in one-hot."""
    from causallearn.utils.cit import CIT

    arrays = [pd.get_dummies(pd.DataFrame(role)).to_numpy(float) if np.size(role) else role for role in roles]
    data = np.hstack(arrays)
    x, y, z = np.split(np.arange(data.shape[1]), np.cumsum([array.shape[1] for array in arrays[:2]]))
    return CIT(data, method)(x.tolist(), y.tolist(), z.tolist())


def tigramite(x, y, z, rng, mixed=False):
    """With 19 shuffles, the fewest that can reach the level."""
    from tigramite.independence_tests import cmiknn, cmiknn_mixed

    frames = [pd.DataFrame(role) for role in (x, y, z)]
    flags = [np.tile([dtype.kind not in "fi" for dtype in frame.dtypes], (len(frame), 1)) * 1 for frame in frames]
    arrays = [
        frame.apply(lambda c: c if c.dtype.kind in "fi" else pd.factorize(c)[0]).to_numpy(float) for frame in frames
    ]
    test = (cmiknn_mixed.CMIknnMixed if mixed else cmiknn.CMIknn)(sig_samples=19, workers=1, seed=rng.integers(2**32))
    return test.run_test_raw(*arrays, *(flags if mixed else ()))[1]


def granger(x, y, z, rng):
    """The t-test of X's last value, in a linear regression of Y on the last values of all."""
    source, target = _residuals(x[:-1], y[1:], np.c_[y[:-1], z[:-1]])
    r, freedom = np.corrcoef(source, target)[0, 1], len(target) - 3 - z.shape[1]
    return 2 * stats.t.sf(abs(r) * np.sqrt(freedom / (1 - r * r)), freedom)


def t_test_of_means(x, y, z, groups, rng):
    treated, means = (np.bincount(groups, values) / np.bincount(groups) for values in (x, y))
    return stats.ttest_ind(means[treated == 1], means[treated == 0]).pvalue


def hac_t(x, y, z):
    """The t of X in a linear regression of Y, with Newey-West errors over the square root of the rows in lags."""
    x, y = _residuals(x, y, z)
    slope, lags = x @ y / (x @ x), int(len(x) ** 0.5)
    terms = x * (y - slope * x)
    covariances = [2 * (1 - lag / (lags + 1)) * (terms[lag:] @ terms[:-lag]) for lag in range(1, lags + 1)]
    return x @ y / np.sqrt(terms @ terms + sum(covariances))


def _residuals(x, y, z):
    design, targets = np.c_[np.ones(len(x)), z], np.c_[x, y]
    return (targets - design @ np.linalg.lstsq(design, targets)[0]).T
