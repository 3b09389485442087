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


def unwarned(x, y, z, rng):
    """A p-value that would come with a `RowOrderWarning` counts as 1."""
    found = finding(x, y, z, rng)
    return 1.0 if found.doubt else found.pvalue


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

    arrays = [_one_hot(role) for role in roles]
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


def f_test(x, y, z, rng):
    """Of X in a linear regression of Y, with indicators for categories."""
    y, small = np.asarray(y, float), np.c_[np.ones(len(y)), _one_hot(z)]
    fits = [(design, *np.linalg.lstsq(design, y)[::2]) for design in (small, np.c_[small, _one_hot(x)])]
    (before, fewer), (after, more) = ((np.sum((y - design @ slopes) ** 2), rank) for design, slopes, rank in fits)
    return stats.f.sf((before - after) / (more - fewer) / (after / (len(y) - more)), more - fewer, len(y) - more)


def g_test(x, y, z, rng):
    return _within_strata("log-likelihood", x, y, z)


def pearson(x, y, z, rng):
    return _within_strata("pearson", x, y, z)


def _within_strata(statistic, x, y, z):
    """A chi-square summed over the values of Z. Only the levels that occur at a value add degrees of freedom."""
    x, y, z = (np.unique(_one_hot(role), axis=0, return_inverse=True)[1].ravel() for role in (x, y, z))
    tables = np.zeros((z.max() + 1, x.max() + 1, y.max() + 1))
    np.add.at(tables, (z, x, y), 1)
    seen = (table[table.any(axis=1)][:, table.any(axis=0)] for table in tables)
    parts = [stats.chi2_contingency(table, correction=False, lambda_=statistic) for table in seen]
    return stats.chi2.sf(sum(part.statistic for part in parts), max(sum(part.dof for part in parts), 1))


def _one_hot(role):
    return pd.get_dummies(pd.DataFrame(role)).to_numpy(float) if np.size(role) else role


def _residuals(x, y, z):
    design, targets = np.c_[np.ones(len(x)), z], np.c_[x, y]
    return (targets - design @ np.linalg.lstsq(design, targets)[0]).T
