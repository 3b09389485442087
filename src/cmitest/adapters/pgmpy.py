"""For pgmpy's `PC`, `ImpliedCIs` and `FisherC`: pass `ci_test=ci_test(df)`."""

import threading
from typing import Any, NamedTuple

import pandas as pd

from cmitest._api import Field, Question, Table
from cmitest._core import InputError
from cmitest._core.procedure import answer
from cmitest.adapters._asker import Asker


def ci_test(df: pd.DataFrame, **options: Any) -> CITest:
    """Make the test that pgmpy takes as `ci_test`.

    Parameters
    ----------
    df
        The frame that the search is fitted to, which pgmpy does not hand over itself.
    **options
        The options of [`CMITest`][cmitest.CMITest]. `groups`, `time` and `counts` are each an array, or a column
        of `df` that the search is not given.

    Returns
    -------
    CITest
        A callable that says whether two columns are independent given others.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from pgmpy.causal_discovery import PC
    >>> from cmitest.adapters.pgmpy import ci_test
    >>> a, noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> df = pd.DataFrame({"a": a, "b": a**2 + noise})
    >>> search = PC(ci_test=ci_test(df, random_seed=0), show_progress=False).fit(df)
    >>> search.causal_graph_.has_edge("a", "b")
    True
    """
    return CITest(df, **options)


class _Asked(NamedTuple):
    question: Question[Field]
    level: float | None
    pvalue: float


class CITest:
    """What `ci_test` returns. Calling it is calling `is_independent`.

    `p_value_`, `statistic_` and `effect_size_` belong to the calling thread's last question.
    """

    def __init__(self, df: pd.DataFrame, **options: Any) -> None:
        self.data = df
        self._asker = Asker(options, Table(df, options.get("categorical")))
        self._last: dict[int, _Asked] = {}

    def is_independent(
        self,
        X: Any,
        Y: Any,
        Z: Any = (),
        significance_level: float = 0.05,
        *,
        data: pd.DataFrame | None = None,
        boolean: bool = True,
        **ignored: Any,
    ) -> bool | tuple[float, float]:
        """Test two columns given others.

        Parameters
        ----------
        X, Y
            A column label.
        Z
            The labels of the conditions.
        significance_level
            The level.
        data
            A frame to use in place of the test's own. `pgmpy.estimators.PC` passes the one it was given.
        boolean
            False asks for the numbers instead of the verdict.
        **ignored
            Keywords that pgmpy passes for the sake of other tests.

        Returns
        -------
        bool or tuple
            True if the p-value is above the level; or the statistic and the p-value.
        """
        pvalue = self._ask(X, Y, Z, significance_level if boolean else None, data)
        return bool(pvalue > significance_level) if boolean else (self.statistic_, pvalue)

    __call__ = is_independent

    def run_test(self, X: Any, Y: Any, Z: Any = ()) -> tuple[float, float]:
        """The statistic and the p-value."""
        pvalue = self._ask(X, Y, Z, None)
        return self.statistic_, pvalue

    def _ask(self, x: Any, y: Any, z: Any, level: float | None, data: pd.DataFrame | None = None) -> float:
        asker = self._asker
        asker.check_level(level)
        if data is not None and asker.design.fields and not data.index.equals(self.data.index):
            option = next(iter(asker.design.fields))
            raise InputError(f"{option} labels the rows of another frame. Give the search the test's own rows.", option)
        table = Table(self.data if data is None else data, asker.tester.categorical)
        question = table.fields(table.question([x], [y], list(z)))
        asked = self._last[threading.get_ident()] = _Asked(question, level, asker.pvalue(question, level))
        return asked.pvalue

    def _asked(self) -> _Asked:
        try:
            return self._last[threading.get_ident()]
        except KeyError:
            raise AttributeError("This thread has not run a test yet.") from None

    @property
    def p_value_(self) -> float:
        return self._asked().pvalue

    @property
    def statistic_(self) -> float:
        """Estimated when it is read, since a search seldom needs it."""
        question, level, _ = self._asked()
        return answer(question, self._asker.context(level), either_way=True, described=False).statistic

    effect_size_ = statistic_
