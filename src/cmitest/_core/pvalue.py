"""From the statistics of the surrogates to a p-value."""

from collections.abc import Iterable

import numpy as np


def monte_carlo_pvalue(batches: Iterable[np.ndarray], stop_after: int | None) -> tuple[float, float, np.ndarray]:
    """The statistic, p-value and null distribution. The first value of the first batch is the observed one.

    With `stop_after=h` it stops at the first draw L by which h surrogates have reached the
    statistic, and gives h / L (Besag and Clifford 1991). Later batches are never asked for.
    """
    seen: list[np.ndarray] = []
    reached = -1  # the observed value reaches itself
    for batch in batches:
        seen.append(batch)
        reached += int(np.count_nonzero(batch >= seen[0][0]))
        if stop_after is not None and reached >= stop_after:
            break
    values = np.concatenate(seen)
    statistic, null = values[0], values[1:]
    if stop_after is not None and reached >= stop_after:
        draws = int(np.flatnonzero(null >= statistic)[stop_after - 1]) + 1
        return statistic, stop_after / draws, null[:draws]
    return statistic, (1 + reached) / (1 + len(null)), null
