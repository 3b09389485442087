"""For pgmpy's `PC`, `ImpliedCIs` and `FisherC`: pass `ci_test=ci_test(df)`."""

import threading
from typing import Any

import pandas as pd

from cmitest._api import Table
from cmitest._core.result import CMIResult
from cmitest.adapters._asker import Asker


def ci_test(df: pd.DataFrame, **options: Any) -> "CITest":
    """A test on the columns of `df`, which pgmpy does not hand over itself. The options are `CMITest`'s."""
    return CITest(df, **options)


class CITest:
    """`p_value_`, `statistic_` and `effect_size_` belong to the calling thread's last question."""

    def __init__(self, df: pd.DataFrame, **options: Any) -> None:
        self.data = df
        self._asker = Asker(options)
        self._last: dict[int, CMIResult] = {}
        Table(df, self._asker.tester.categorical)

    def is_independent(self, X: Any, Y: Any, Z: Any = (), significance_level: float = 0.05, **_: Any) -> bool:
        """The older estimators pass further keywords, which are not needed."""
        return bool(self._ask(X, Y, Z, significance_level).pvalue > significance_level)

    __call__ = is_independent

    def run_test(self, X: Any, Y: Any, Z: Any = ()) -> tuple[float, float]:
        return self._ask(X, Y, Z, None)

    def _ask(self, x: Any, y: Any, z: Any, level: float | None) -> CMIResult:
        table = Table(self.data, self._asker.tester.categorical)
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
