"""The test on the columns of a DataFrame."""

import inspect
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cmitest._api.many import answer_table
from cmitest._core.context import Context
from cmitest._core.options import Options, definite_seed
from cmitest._core.procedure import answer
from cmitest._core.result import CMIResult
from cmitest._data.table import Table
from cmitest._runtime.cache import Cache
from cmitest._runtime.workers import find_workers


class CMITest:
    """Tests whether X is independent of Y given Z, whatever the form of the dependence.

    The statistic is a nearest-neighbour estimate of conditional mutual information. The null
    distribution comes from shuffling X among rows that are near in Z (Runge 2018).

    Parameters
    ----------
    k
        Neighbours in the estimate: a fraction of the rows if below 1, otherwise a count.
    transform
        "rank", "uniform" (which gives the same answers) or "standardize".
    n_jobs
        Threads, as in joblib: -1 is all cores. It never changes the answer.
    n_shuffle_nbrs
        The rows, itself included, among which a row takes its X.
    n_shuffle
        Surrogates. The smallest possible p-value is 1 / (n_shuffle + 1).
    random_seed
        A whole number makes the answer depend on the used values, the question and the options alone.
    shuffle
        "guided" learns what near in Z means, "local" is the paper's plain distance, and "blocks"
        is for rows that are a time series.
    categorical
        Columns whose numbers are codes of categories. Text, bool and categorical dtypes need no naming.
    nan_policy
        "raise", or "omit" to drop the rows in which a used value is missing.
    stop_after
        Stop once this many surrogates have reached the statistic. The p-value stays valid.
    progress
        True or False to force a progress bar on or off. None shows it for long, interactive work.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> df = pd.DataFrame({"z": rng.normal(size=500)})
    >>> df["x"] = df.z + rng.normal(size=500)
    >>> df["y"] = df.x**2 + rng.normal(size=500)
    >>> statistic, pvalue = CMITest(random_seed=0).test(df, {"x"}, {"y"}, {"z"})
    >>> round(pvalue, 2)
    0.01
    """

    stat_: float
    pvalue_: float
    null_dist_: np.ndarray

    def __init__(
        self,
        k: float = 0.2,
        transform: str = "rank",
        n_jobs: int | None = -1,
        n_shuffle_nbrs: int = 5,
        n_shuffle: int = 100,
        random_seed: Any = None,
        *,
        shuffle: str = "guided",
        categorical: Any = None,
        nan_policy: str = "raise",
        stop_after: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.k = k
        self.transform = transform
        self.n_jobs = n_jobs
        self.n_shuffle_nbrs = n_shuffle_nbrs
        self.n_shuffle = n_shuffle
        self.random_seed = random_seed
        self.shuffle = shuffle
        self.categorical = categorical
        self.nan_policy = nan_policy
        self.stop_after = stop_after
        self.progress = progress
        self._cache = Cache()

    def test(self, df: pd.DataFrame, x_vars: Any, y_vars: Any, z_covariates: Any = None) -> CMIResult:
        """Test one question. Each of X, Y and Z is a set of column labels, a list, or one label."""
        table = Table(df, self.categorical)
        result = answer(table.fields(table.question(x_vars, y_vars, z_covariates)), context_of(self))
        self.stat_, self.pvalue_, self.null_dist_ = result.statistic, result.pvalue, result.null_distribution
        return result

    def test_many(self, df: pd.DataFrame, questions: Iterable[Any]) -> pd.DataFrame:
        """Test each `(x, y)` or `(x, y, z)`, side by side, and return a row for each.

        The columns are `x`, `y`, `z`, `statistic`, `pvalue`, `pvalue_adjusted` (Benjamini-Hochberg),
        `n_samples`, and `reason`, which says why a question could not be answered.
        """
        table = Table(df, self.categorical)
        return answer_table(table, questions, context_of(self))

    def __repr__(self) -> str:
        defaults = {name: p.default for name, p in inspect.signature(CMITest).parameters.items()}
        changed = (
            f"{name}={getattr(self, name)!r}" for name in defaults if repr(getattr(self, name)) != repr(defaults[name])
        )
        return f"CMITest({', '.join(changed)})"


def options_of(tester: CMITest) -> Options:
    """The tester's arguments as they stand, checked. Unless its seed is a number, each call draws a new one."""
    return Options(
        k=tester.k,
        transform=tester.transform,
        n_shuffle_nbrs=tester.n_shuffle_nbrs,
        n_shuffle=tester.n_shuffle,
        seed=definite_seed(tester.random_seed),
        shuffle=tester.shuffle,
        nan_policy=tester.nan_policy,
        stop_after=tester.stop_after,
    )


def context_of(tester: CMITest) -> Context:
    """The context for one call."""
    # Only a fixed seed can ask the same thing twice.
    cache = tester._cache if isinstance(tester.random_seed, Integral) else Cache()
    return Context(options_of(tester), cache, find_workers(tester.n_jobs), tester.progress)
