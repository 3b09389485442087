"""For scikit-learn's `SelectKBest`, `SelectFdr` and their like: pass `score_func()`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cmitest._api import Question, column_numbers, fields_of_arrays, read_field
from cmitest._api.many import answer_all
from cmitest._core import InputError
from cmitest._core.row_order import one_warning
from cmitest.adapters._asker import Asker

CHUNK = 1000  # features that are dense in memory at a time
FEW_CLASSES = 20  # changes answers: so many distinct integers can be class labels on any number of rows
USUAL_RATE = 0.05  # the default of the selectors, which do not tell a score function theirs
MOST_UNASKED = 2500  # features for which the shuffles rise unasked: `SelectKBest` has no use for them


def score_func(*, alpha: float | None = None, **options: Any) -> ScoreFunction:
    """Make the function that scikit-learn's univariate selectors take as `score_func`.

    Features are ranked by the evidence against independence: the `score` of a [`CMIResult`][cmitest.CMIResult].

    Text, bools and integers with few distinct values in `y` are class labels. To have such integers
    taken as numbers, pass them as floats.

    Parameters
    ----------
    alpha
        The false discovery rate. Only `shuffle="local"` uses it, to draw enough shuffles for a lone feature to pass.
        By default it is 0.05, as in `SelectFdr`, and at most 100,000 shuffles are drawn.
    **options
        The options of [`CMITest`][cmitest.CMITest]. `categorical` lists feature numbers, and "y" to have any
        target taken as class labels. `groups`, `time` and `counts` are arrays for the rows that the selector is
        fitted to.

    Returns
    -------
    ScoreFunction
        A function of `(X, y)` that gives an array of the features' scores and one of their p-values.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.feature_selection import SelectKBest
    >>> from cmitest.adapters.sklearn import score_func
    >>> X = np.random.default_rng(0).normal(size=(300, 5))
    >>> y = (abs(X[:, 3]) > 1).astype(int)
    >>> SelectKBest(score_func(random_seed=0), k=1).fit(X, y).get_support(indices=True)
    array([3])
    """
    return ScoreFunction(Asker(options), alpha)


class ScoreFunction:
    """What `score_func` returns."""

    def __init__(self, asker: Asker, level: float | None) -> None:
        asker.check_level(level)
        self._asker, self._level = asker, level

    def __call__(self, X: Any, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        with one_warning():
            return self._score(X, y)

    def _score(self, X: Any, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        asker, tester = self._asker, self._asker.tester
        sparse = hasattr(X, "tocsc")
        X = X.tocsc() if sparse else np.asarray(X)
        if X.ndim != 2:
            raise InputError(
                f"X must have a row for each sample and a column for each feature; its shape is {X.shape}."
            )
        width = X.shape[1]
        named = [] if tester.categorical is None else np.ravel(np.array(tester.categorical, object)).tolist()
        categorical = set(column_numbers([name for name in named if name != "y"], width))
        target = fields_of_arrays(np.zeros(X.shape[0]), y, None, "y" if "y" in named or _are_classes(y) else None).y
        rate, count = (USUAL_RATE, min(width, MOST_UNASKED)) if self._level is None else (self._level, width)
        context = asker.context(rate / max(count, 1))
        scores, pvalues = np.zeros(width), np.ones(width)
        used = np.flatnonzero(np.diff(X.indptr)) if sparse else np.arange(width)  # most hashed features are empty
        for first in range(0, len(used), CHUNK):
            numbers = used[first : first + CHUNK].tolist()
            part = X[:, numbers]
            columns = zip(numbers, (part.toarray() if sparse else part).T, strict=True)
            questions = [Question((read_field(i, data, i in categorical),), target, ()) for i, data in columns]
            for i, row in zip(numbers, answer_all(questions, context, estimates=False), strict=True):
                if row.error:
                    raise row.error
                scores[i], pvalues[i] = row.score, row.pvalue
        return scores, pvalues


def _are_classes(y: ArrayLike) -> bool:
    """Whether a target is integers with so few values that they look like labels, not like counts or prices."""
    y = np.asarray(y)
    return y.dtype.kind in "iu" and len(np.unique(y)) <= min(max(FEW_CLASSES, y.size**0.5), y.size / 2)
