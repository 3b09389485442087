"""For DoWhy's `falsify_graph` and `refute_causal_structure`, as both of their independence tests."""

from typing import Any

from numpy.typing import ArrayLike

from cmitest._api import fields_of_arrays
from cmitest.adapters._asker import SEARCH_K, Asker


def independence_test(*, alpha: float | None = None, **options: Any) -> "IndependenceTest":
    """A function of `(X, Y)` or `(X, Y, Z)` that gives the p-value. The options are `CMITest`'s, with k = 0.05.

    DoWhy does not tell a test its level, so for one below 0.002 pass it here too, as `alpha`.
    """
    return IndependenceTest(Asker({"k": SEARCH_K, **options}), alpha)


class IndependenceTest:
    def __init__(self, asker: Asker, level: float | None) -> None:
        asker.options_for(level)
        self._asker, self._level = asker, level

    def __call__(self, X: ArrayLike, Y: ArrayLike, Z: ArrayLike | None = None) -> float:
        return self._asker.ask(fields_of_arrays(X, Y, Z, self._asker.tester.categorical), self._level).pvalue
