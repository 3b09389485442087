"""What a test returns."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CMIResult(tuple[float, float]):
    """The tuple `(statistic, pvalue)`, with the details of the test as attributes."""

    null_distribution: np.ndarray
    """The statistic of each surrogate, in the order drawn. Read-only."""
    n_samples: int
    """The rows used."""
    k: int
    """The number of neighbours, as a count."""

    def __new__(cls, statistic: float, pvalue: float, null_distribution: np.ndarray, n_samples: int, k: int) -> Self:
        self = super().__new__(cls, (float(statistic), float(pvalue)))
        self.null_distribution, self.n_samples, self.k = null_distribution, n_samples, k
        null_distribution.flags.writeable = False  # a cache may hand the same array to several callers
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (*self, self.null_distribution, self.n_samples, self.k)

    @property
    def statistic(self) -> float:
        """The estimate of I(X; Y | Z), in nats."""
        return self[0]

    @property
    def pvalue(self) -> float:
        """How often independence would give a statistic this large."""
        return self[1]

    def __repr__(self) -> str:
        return (
            f"CMIResult(statistic={self.statistic:.4g}, pvalue={self.pvalue:.4g}, "
            f"n_samples={self.n_samples}, k={self.k})"
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the null distribution and the observed value. Needs Matplotlib."""
        from cmitest._api.plots import plot_null

        return plot_null(self, ax)
