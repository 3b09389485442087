"""The test and the estimate on arrays."""

from typing import Any

from numpy.typing import ArrayLike

from cmitest._api.tester import CMITest, context_of
from cmitest._core.procedure import answer, measure
from cmitest._core.result import CMIResult
from cmitest._data.table import fields_of_arrays


def cmi_test(x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None, **options: Any) -> CMIResult:
    """Test whether x is independent of y given z. Rows are samples, and the options are `CMITest`'s.

    `categorical` names a whole array, as "z", or one of its columns, as "z[1]".
    """
    tester = CMITest(**options)
    return answer(fields_of_arrays(x, y, z, tester.categorical), context_of(tester))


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

    A small k gives the least bias. The estimate can be slightly negative. The seed breaks ties.

    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).normal(size=(2, 20_000))
    >>> round(cmi(a, 0.6 * a + 0.8 * b), 1)  # -log(0.8) is 0.22
    0.2
    """
    context = context_of(CMITest(k, transform, n_jobs, random_seed=random_seed, nan_policy=nan_policy))
    return measure(fields_of_arrays(x, y, z, categorical), context)
