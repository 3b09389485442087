"""For pgmpy's `PC`, `ImpliedCIs` and `FisherC`: pass `ci_test=ci_test(df)`."""

import threading
from typing import Any

import pandas as pd

from cmitest._api import Table
from cmitest._core.result import CMIResult
from cmitest.adapters._asker import Asker


def ci_test(df: pd.DataFrame, **options: Any) -> "CITest":
    """Make the test that pgmpy takes as `ci_test`.

    Parameters
    ----------
    df
        The frame that the search is fitted to, which pgmpy does not hand over itself.
    **options
        The options of [`CMITest`][cmitest.CMITest].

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


class CITest:
    """What `ci_test` returns. Calling it is calling `is_independent`.

    `p_value_`, `statistic_` and `effect_size_` belong to the calling thread's last question.
    """

    def __init__(self, df: pd.DataFrame, **options: Any) -> None:
        self.data = df
        self._asker = Asker(options)
        self._last: dict[int, CMIResult] = {}
        Table(df, self._asker.tester.categorical)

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
        result = self._ask(X, Y, Z, significance_level if boolean else None, data)
        return bool(result.pvalue > significance_level) if boolean else result

    __call__ = is_independent

    def run_test(self, X: Any, Y: Any, Z: Any = ()) -> tuple[float, float]:
        """The statistic and the p-value."""
        return self._ask(X, Y, Z, None)

    def _ask(self, x: Any, y: Any, z: Any, level: float | None, data: pd.DataFrame | None = None) -> CMIResult:
        table = Table(self.data if data is None else data, self._asker.tester.categorical)
        question = table.question([x], [y], list(z))
        result = self._last[threading.get_ident()] = self._asker.ask(table.fields(question), level)
        return result

    def _result(self) -> CMIResult:
        try:
            return self._last[threading.get_ident()]
        except KeyError:
            raise AttributeError("This thread has not run a test yet.") from None

    @property
    def p_value_(self) -> float:
        return self._result().pvalue

    @property
    def statistic_(self) -> float:
        return self._result().statistic

    effect_size_ = statistic_
