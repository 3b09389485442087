"""For scikit-learn's `SelectKBest`, `SelectFdr` and their like: pass `score_func()`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cmitest._api import Question, column_numbers, fields_of_arrays, read_field
from cmitest._api.many import answer_all
from cmitest._core import InputError
from cmitest.adapters._asker import Asker

CHUNK = 1000  # features that are dense in memory at a time


def score_func(*, alpha: float = 0.05, **options: Any) -> "ScoreFunction":
    """A function of `(X, y)` that gives each feature's statistic and p-value.

    The options are `CMITest`'s; `categorical` lists feature numbers, and "y" for class labels.
    Unless `n_shuffle` is set, there are enough for a lone feature to pass a false discovery rate of `alpha`.
    """
    return ScoreFunction(Asker(options), alpha)


class ScoreFunction:
    def __init__(self, asker: Asker, level: float) -> None:
        asker.options_for(level)
        self._asker, self._level = asker, level

    def __call__(self, X: Any, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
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
        target = fields_of_arrays(np.zeros(X.shape[0]), y, None, "y" if "y" in named else None).y
        options = asker.options_for(None if asker.shuffles_chosen else self._level / width)
        rows = []
        for first in range(0, width, CHUNK):
            part = X[:, first : first + CHUNK]
            columns = enumerate((part.toarray() if sparse else part).T, first)
            questions = [Question((read_field(i, data, i in categorical),), target, ()) for i, data in columns]
            rows += answer_all(questions, asker.context(options), either_way=True)
        for row in rows:
            if row.error:
                raise row.error
        return np.array([row.statistic for row in rows]), np.array([row.pvalue for row in rows])
