"""The test on the columns of a DataFrame."""

import inspect
from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from cmitest._api.many import answer_table
from cmitest._core.context import Context
from cmitest._core.options import Options, definite_seed
from cmitest._core.procedure import answer
from cmitest._core.result import CMIResult, warned
from cmitest._data.design import Design, read_design
from cmitest._data.table import Table
from cmitest._runtime.cache import Cache
from cmitest._runtime.errors import InputError
from cmitest._runtime.workers import find_workers


class Keywords(TypedDict, total=False):
    """`CMITest`'s options, so that an editor can show them where a function passes them on."""

    k: float
    transform: str
    n_jobs: int | None
    n_shuffle_nbrs: int
    n_shuffle: int
    random_seed: Any
    shuffle: str
    categorical: Any
    groups: Any
    time: Any
    counts: Any
    nan_policy: str
    stop_after: int | None
    progress: bool | None


class CMITest:
    """Tests whether X is independent of Y given Z, whatever the form of the dependence.

    The statistic is a nearest-neighbour estimate of conditional mutual information (Runge 2018).
    The p-value comes from what Z leaves of X and Y: covariances of their features, and the paper's test on them.

    Parameters
    ----------
    k
        Neighbours in the statistic: a fraction of the rows if below 1, otherwise a count.
    transform
        "rank", "uniform" (which gives the same answers) or "standardize".
    n_jobs
        Threads, as in joblib: -1 is all cores. It never changes the answer.
    n_shuffle_nbrs
        About how many rows, near in Z, a row takes its X from in a shuffle.
    n_shuffle
        Local shuffles. Under "local", the smallest possible p-value is 1 / (n_shuffle + 1).
    random_seed
        A whole number makes the answer depend on the used values, the question and the options alone.
    shuffle
        "guided" takes the rows as independent, "blocks" as a time series, and "auto" goes by what
        the data shows. "local" is the paper's test, in which the statistic alone decides.
    categorical
        Columns whose numbers are codes of categories. Text, bool and categorical dtypes need no naming.
    groups
        Subjects, sites or trials whose rows depend on each other: a column's label, or an array of labels.
    time
        The rows are a series in this order, however they are sorted: a label or an array, as for `groups`.
        With `groups` they are a panel.
    counts
        How many observations each row stands for, in a table of frequencies: a label or an array.
    nan_policy
        "raise", or "omit" to drop the rows in which a used value is missing.
    stop_after
        Stop shuffling once this many have reached the data's statistic.
    progress
        True or False to force a progress bar on or off. None shows it for long, interactive work.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> df = pd.DataFrame({"z": rng.normal(size=500)})
    >>> df["x"] = df.z + rng.normal(size=500)
    >>> df["y"] = df.x**2 + rng.normal(size=500)
    >>> statistic, pvalue = CMITest(random_seed=0).test(df, {"x"}, {"y"}, {"z"})
    >>> pvalue < 1e-6
    True
    """

    stat_: float
    pvalue_: float

    def __init__(
        self,
        k: float = 0.2,
        transform: str = "rank",
        n_jobs: int | None = -1,
        n_shuffle_nbrs: int = 5,
        n_shuffle: int = 100,
        random_seed: Any = None,
        *,
        shuffle: str = "auto",
        categorical: Any = None,
        groups: Any = None,
        time: Any = None,
        counts: Any = None,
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
        self.groups = groups
        self.time = time
        self.counts = counts
        self.nan_policy = nan_policy
        self.stop_after = stop_after
        self.progress = progress
        self._cache = Cache()

    def test(self, df: pd.DataFrame, x_vars: Any, y_vars: Any, z_covariates: Any = None) -> CMIResult:
        """Test one question.

        Parameters
        ----------
        df
            A pandas or Polars frame.
        x_vars, y_vars
            The columns of X and of Y: a set of labels, a list, or one label.
        z_covariates
            The columns of Z, likewise.

        Returns
        -------
        CMIResult
            The tuple `(statistic, pvalue)`, with the details as attributes.

        Examples
        --------
        >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=1), columns=list("abc"))
        >>> result = CMITest(random_seed=0).test(df, "b", "c", "a")
        >>> result.pvalue < 0.001, result.direction, result.shuffle
        (True, 1, 'guided')
        """
        table = Table(df, self.categorical)
        result = answer(table.fields(table.question(x_vars, y_vars, z_covariates)), context_of(self, table))
        self.stat_, self.pvalue_, self._last = result.statistic, result.pvalue, result
        return warned(result)

    @property
    def null_dist_(self) -> np.ndarray:
        """The `null_distribution` of the last test."""
        return self._last.null_distribution

    def test_many(self, df: pd.DataFrame, questions: Iterable[Any], effect_size: bool = False) -> pd.DataFrame:
        """Test many questions, side by side.

        Parameters
        ----------
        df
            A pandas or Polars frame.
        questions
            Each is `(x, y)` or `(x, y, z)`, with the columns given as in `test`.
        effect_size
            Whether to add the columns `nats`, `low`, `high`, `correlation`, `slope`, `slope_low` and `slope_high`, as
            from the function `effect_size`.
            Each interval is at 95%, and is not adjusted for the number of questions.

        Returns
        -------
        pandas.DataFrame
            A row for each question: `x`, `y`, `z`, `statistic`, `pvalue`, `pvalue_adjusted`
            (Benjamini-Hochberg), `n_samples`, `score`, `shuffle`, and `reason`, which says why a
            question could not be answered.

        Examples
        --------
        >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)).cumsum(axis=1), columns=list("abc"))
        >>> results = CMITest(random_seed=0).test_many(df, [("a", "b"), ("a", "c", "b")], effect_size=True)
        >>> (results.pvalue_adjusted < 0.001).tolist(), (results.nats > 0.1).tolist()
        ([True, False], [True, False])
        """
        table = Table(df, self.categorical)
        return answer_table(table, questions, context_of(self, table), effect_size=effect_size)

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


def context_of(tester: CMITest, data: Any = None) -> Context:
    """The context for one call on `data`, an array or a `Table`. In a table, `groups` and its like may be labels."""
    # Only a fixed seed can ask the same thing twice.
    cache = tester._cache if isinstance(tester.random_seed, Integral) else Cache()
    return Context(options_of(tester), cache, find_workers(tester.n_jobs), tester.progress, design_of(tester, data))


def design_of(tester: CMITest, data: Any = None) -> Design:
    if tester.time is not None and tester.shuffle in ("guided", "local"):
        raise InputError(f"shuffle={tester.shuffle!r} takes rows as independent. Leave it out, or time.", "time")
    if tester.groups is not None and tester.shuffle == "local":
        raise InputError("The paper's test takes rows as independent. Leave out shuffle='local', or groups.", "groups")
    return read_design(data, tester.groups, tester.time, tester.counts)
