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
        ax = ax or new_axes(6.4, 4)
        null = self.null_distribution
        span = (min(null.min(), self.statistic), max(null.max(), self.statistic))
        bins = np.histogram_bin_edges(null, int(np.clip(len(null) ** 0.5 * 1.5, 5, 60)), None if np.ptp(null) else span)
        ax.hist(null, bins.tolist(), color="#8fb0cf", label=f"{len(null)} surrogates")
        ax.axvline(
            self.statistic, color="#b2182b", linewidth=2, label=f"observed: {self.statistic:.3g}, p = {self.pvalue:.3g}"
        )
        ax.set(xlabel="conditional mutual information (nats)", ylabel="surrogates")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
        return ax


def new_axes(width: float, height: float) -> "Axes":
    """The axes of a new figure. Matplotlib is optional, so it is imported only here."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib. Install it, or cmitest with its 'plot' extra.") from error
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
