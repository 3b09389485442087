"""For DoWhy's `falsify_graph` and `refute_causal_structure`, as both of their independence tests."""

from typing import Any

from numpy.typing import ArrayLike

from cmitest._api import fields_of_arrays
from cmitest.adapters._asker import Asker


def independence_test(*, alpha: float | None = None, **options: Any) -> IndependenceTest:
    """Make the function that DoWhy takes as `independence_test` and as `conditional_independence_test`.

    Parameters
    ----------
    alpha
        The level, which DoWhy does not tell a test. Only `shuffle="local"` uses it, to draw enough shuffles.
    **options
        The options of [`CMITest`][cmitest.CMITest], with `groups`, `time` and `counts` as arrays.

    Returns
    -------
    IndependenceTest
        A function of the arrays `(X, Y)` or `(X, Y, Z)` that gives the p-value.

    Examples
    --------
    >>> import numpy as np
    >>> from cmitest.adapters.dowhy import independence_test
    >>> x, z, noise = np.random.default_rng(0).normal(size=(3, 300))
    >>> test = independence_test(random_seed=0)
    >>> test(x, x**2 + z + noise, z) < 0.01
    True
    """
    return IndependenceTest(Asker(options), alpha)


class IndependenceTest:
    """What `independence_test` returns."""

    def __init__(self, asker: Asker, level: float | None) -> None:
        asker.check_level(level)
        self._asker, self._level = asker, level

    def __call__(self, X: ArrayLike, Y: ArrayLike, Z: ArrayLike | None = None) -> float:
        return self._asker.pvalue(fields_of_arrays(X, Y, Z, self._asker.tester.categorical), self._level)
