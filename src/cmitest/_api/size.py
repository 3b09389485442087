"""The effect size on arrays."""

from typing import Unpack

from numpy.typing import ArrayLike

from cmitest._api.tester import CMITest, Keywords, context_of
from cmitest._core.size import EffectSize, estimate_size
from cmitest._data.table import fields_of_arrays


def effect_size(
    x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None, confidence_level: float = 0.95, **options: Unpack[Keywords]
) -> EffectSize:
    """Estimate how strongly x and y depend on each other given z, with a confidence interval.

    The size is the conditional mutual information, estimated on what z leaves of x and y. Unlike
    `cmi`, it is little biased by a z that is wide or acts strongly. To learn whether there is any
    dependence at all, use `cmi_test`, which finds links too weak for this interval to leave out 0.

    Parameters
    ----------
    x, y
        Arrays, Series or frames with a row for each sample, and one or more columns.
    z
        The same for the conditions.
    confidence_level
        That of the interval.
    **options
        As in `cmi_test`. `shuffle` and `groups` say whether rows depend on each other, which widens
        the interval. `k`, `transform` and the options of the surrogates play no part.

    Returns
    -------
    EffectSize
        The estimate as `nats`, its interval as `low` and `high`, and `correlation` on a scale from 0 to 1. Where x and
        y are each one number or have two levels, also `slope` in their own units, from `slope_low` to `slope_high`.

    Examples
    --------
    >>> import numpy as np
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 5000))
    >>> size = effect_size(5 * z + a, z**2 + 0.6 * a + 0.8 * b, z)
    >>> round(size.nats, 1), round(size.correlation, 1)  # -log(0.8) is 0.22
    (0.2, 0.6)
    >>> 0.15 < size.low < size.high < 0.3
    True
    >>> round(size.slope, 1)
    0.6
    """
    tester = CMITest(**options)
    return estimate_size(fields_of_arrays(x, y, z, tester.categorical), context_of(tester, x), confidence_level)
