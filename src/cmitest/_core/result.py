"""What a test returns."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cmitest._core.plot import plot_result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Finding:
    """The outcome of a test, without the estimate. `CMIResult` describes the fields."""

    pvalue: float
    score: float
    null_distribution: np.ndarray
    shuffle: str
    evidence: dict[str, float] = field(default_factory=dict)
    direction: int = 0
    at_floor: bool = False
    cause: str | None = None  # why nothing could be tested
    residuals: np.ndarray | None = None  # [X or Y, row], of some of the rows

    def __post_init__(self) -> None:
        self.null_distribution.flags.writeable = False  # a cache may hand the same array to several callers

    @property
    def reason(self) -> str | None:
        return self.cause and f"Nothing could be tested: {self.cause}."

    def swapped(self) -> "Finding":
        """As it reads with X and Y exchanged."""
        cause = self.cause and self.cause.translate(str.maketrans("XY", "YX"))
        return replace(self, cause=cause, residuals=None if self.residuals is None else self.residuals[::-1])


class CMIResult(tuple[float, float]):
    """The tuple `(statistic, pvalue)`, with the details of the test as attributes.

    Attributes
    ----------
    statistic : float
        The nearest-neighbour estimate of I(X; Y | Z), in nats. For a size to report, see `effect_size`.
    pvalue : float
        How often independence would give a score this large.
    score : float
        The value that decided the p-value. Under `shuffle="local"` it is the statistic.
    null_distribution : ndarray
        The score of each surrogate, in the order drawn. Read-only.
    evidence : dict
        An approximate p-value for each kind of dependence that was looked for: "trend", "curve or
        spread", "varies with Z" and "any form". Empty under `shuffle="local"`.
    direction : int
        1 if the trend is for Y to rise with X, and -1 if to fall. 0 for categories or several columns.
    shuffle : str
        The null that was used: "guided", "blocks", "groups" or "local".
    at_floor : bool
        Whether, under `shuffle="local"`, the p-value is the smallest that the shuffles allow.
    reason : str or None
        Why nothing could be tested, as when X is a function of Z. The p-value is then 1.
    n_samples : int
        The rows used.
    k : int
        The number of neighbours, as a count.
    """

    def __new__(cls, statistic: float, finding: Finding, n_samples: int, k: int) -> Self:
        return super().__new__(cls, (float(statistic), float(finding.pvalue)))

    def __init__(self, statistic: float, finding: Finding, n_samples: int, k: int) -> None:
        self.statistic, self.pvalue = self
        self.score, self.null_distribution = float(finding.score), finding.null_distribution
        self.evidence, self.direction = dict(finding.evidence), finding.direction
        self.shuffle, self.at_floor, self.reason = finding.shuffle, finding.at_floor, finding.reason
        self.n_samples, self.k, self._finding = n_samples, k, finding

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.statistic, self._finding, self.n_samples, self.k

    def __repr__(self) -> str:
        reason = f", reason={self.reason!r}" if self.reason else ""
        return (
            f"CMIResult(statistic={self.statistic:.4g}, pvalue={self.pvalue:.4g}, "
            f"n_samples={self.n_samples}, k={self.k}, shuffle={self.shuffle!r}{reason})"
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the null distribution of the score, and beside it the residuals against each other.

        Parameters
        ----------
        ax
            Axes to draw the null distribution in, alone. By default there is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            Those of the null distribution.

        Examples
        --------
        >>> from cmitest import cmi_test
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 300))
        >>> cmi_test(x, x**2 + noise).plot().get_xlabel()
        'score'
        """
        return plot_result(self.score, self.pvalue, self.null_distribution, self._finding.residuals, ax)
