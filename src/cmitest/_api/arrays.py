"""The test and the estimate on arrays."""

from typing import Any, Unpack

from numpy.typing import ArrayLike

from cmitest._api.tester import CMITest, Keywords, context_of
from cmitest._core.procedure import answer, measure
from cmitest._core.result import CMIResult, warned
from cmitest._data.table import fields_of_arrays


def cmi_test(x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None, **options: Unpack[Keywords]) -> CMIResult:
    """Test whether x is independent of y given z.

    Parameters
    ----------
    x, y
        Arrays, Series or frames with a row for each sample, and one or more columns.
    z
        The same for the conditions.
    **options
        `CMITest`'s options. `categorical` names a whole array, as "z", or one of its columns, as
        "z[1]". `groups`, `time` and `counts` are arrays.

    Returns
    -------
    CMIResult
        The tuple `(statistic, pvalue)`, with the details as attributes.

    Examples
    --------
    >>> import numpy as np
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 400))
    >>> result = cmi_test(z + a, z + a**2 + b, z, random_seed=0)
    >>> result.pvalue < 1e-6, min(result.evidence, key=result.evidence.get)
    (True, 'curve or spread')
    """
    tester = CMITest(**options)
    return warned(answer(fields_of_arrays(x, y, z, tester.categorical), context_of(tester, x)))


def cmi(
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike | None = None,
    *,
    k: float = 5,
    transform: str = "rank",
    n_jobs: int | None = -1,
    random_seed: Any = None,
    categorical: Any = None,
    nan_policy: str = "raise",
) -> float:
    """Estimate the conditional mutual information I(x; y | z) in nats, without a test.

    This is the plain formula of Frenzel and Pompe, for comparing with other software. It is biased
    where z is wide or acts strongly, and can be slightly negative. For a size to report, prefer `effect_size`.

    Parameters
    ----------
    x, y
        Arrays, Series or frames with a row for each sample, and one or more columns.
    z
        The same for the conditions.
    k
        Neighbours: a count, or a fraction of the rows. A small one gives the least bias.
    transform
        As in `CMITest`, like the options that follow.
    n_jobs
        Threads.
    random_seed
        It breaks ties.
    categorical
        A whole array, as "z", or one of its columns, as "z[1]".
    nan_policy
        "raise" or "omit".

    Returns
    -------
    float
        The estimate. Copied rows count once.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).normal(size=(2, 20_000))
    >>> round(cmi(a, 0.6 * a + 0.8 * b), 1)  # -log(0.8) is 0.22
    0.2
    """
    context = context_of(CMITest(k, transform, n_jobs, random_seed=random_seed, nan_policy=nan_policy))
    return measure(fields_of_arrays(x, y, z, categorical), context)
