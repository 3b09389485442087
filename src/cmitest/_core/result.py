"""What a test returns."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cmitest._core.finding import Finding
from cmitest._core.options import Options
from cmitest._core.picture import Picture, picture_of
from cmitest._core.plot import plot_result
from cmitest._core.row_order import warn_of
from cmitest._data.sample import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Description(NamedTuple):
    """What a result says in the user's own labels."""

    n_samples: int
    dropped: dict[str, int]
    levels: dict[str, tuple[Hashable, Hashable]]
    direction: int
    varies_with: Hashable | None
    picture: Picture | None


def describe(sample: Sample, finding: Finding) -> Description:
    modifier = None if finding.varies_with is None else sample.fields.z[finding.varies_with]
    direction = finding.trend and finding.trend * sample.orientation(0) * sample.orientation(1)
    picture = picture_of(sample, finding.varies_with) if finding.described else None
    return Description(sample.n, sample.dropped, sample.two_levels(), direction, modifier and modifier.label, picture)


class CMIResult(tuple[float, float]):
    """The tuple `(statistic, pvalue)`, with the details of the test as attributes.

    Attributes
    ----------
    statistic : float
        The nearest-neighbour estimate of I(X; Y | Z), in nats. For a size to report, see `effect_size`.
    pvalue : float
        How often independence would give a score this large.
    score : float
        Minus the log of the p-value, which it tells apart even below 1e-300. Under `shuffle="local"`, the statistic.
    null_distribution : ndarray
        `n_shuffle` draws of the score under independence: from its law, which is exponential, or under
        `shuffle="local"` from the shuffles. They end once `stop_after` of them have reached the score. Read-only.
    evidence : dict
        A p-value for each kind of dependence that was looked for: "trend", "curve or spread", "varies with Z"
        and "any form". Empty under `shuffle="local"`.
    direction : int
        1 if the trend is for Y to rise with X, and -1 if to fall. 0 for several columns, or over two categories.
    levels : dict
        For "x" and "y", if it is a category of two levels, the one that counts as lower and the one as higher.
    varies_with : hashable or None
        The column of Z with which the link changes, if one shows at level 0.05.
    shuffle : str
        What the rows were taken for: "guided" (independent), "blocks" (a series) or "groups"; or "local".
    at_floor : bool
        Whether, under `shuffle="local"`, the p-value is the smallest that the shuffles allow.
    reason : str or None
        Why nothing could be tested, as when X is a function of Z. The p-value is then 1.
    n_samples : int
        The rows used.
    dropped : dict
        How many rows were left out for each cause, of "missing values" and "copies".
    k : int
        The number of neighbours, as a count.
    """

    def __new__(cls, statistic: float, finding: Finding, description: Description, options: Options) -> Self:
        return super().__new__(cls, (float(statistic), float(finding.pvalue)))

    def __init__(self, statistic: float, finding: Finding, description: Description, options: Options) -> None:
        self.statistic, self.pvalue = self
        self.score, self.evidence = float(finding.score), dict(finding.evidence)
        self.shuffle, self.reason = finding.shuffle, finding.reason
        self.at_floor = finding.null is not None and bool(finding.score > finding.null.max())
        self.n_samples, self.dropped, self.levels, self.direction, self.varies_with, _ = description
        self.k = options.neighbours(self.n_samples)
        self._finding, self._description, self._options = finding, description, options

    @cached_property
    def null_distribution(self) -> np.ndarray:
        if self._finding.null is not None:
            return self._finding.null
        draws = np.random.default_rng([self._options.seed, self.n_samples]).exponential(size=self._options.n_shuffle)
        if self._options.stop_after is not None:
            draws = draws[: np.searchsorted((draws >= self.score).cumsum(), self._options.stop_after) + 1]
        draws.flags.writeable = False
        return draws

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.statistic, self._finding, self._description, self._options

    def __repr__(self) -> str:
        notes = {name: getattr(self, name) for name in ("varies_with", "dropped", "reason")}
        return (
            f"CMIResult(statistic={self.statistic:.4g}, pvalue={self.pvalue:.4g}, "
            f"n_samples={self.n_samples}, k={self.k}, shuffle={self.shuffle!r}"
            f"{''.join(f', {name}={note!r}' for name, note in notes.items() if note not in (None, {}))})"
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the null distribution of the score, and beside it the link: across `varies_with`, if there is one.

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
        label = "conditional mutual information (nats)" if self.shuffle == "local" else "score"
        return plot_result(self.score, self.pvalue, self.null_distribution, label, self._description.picture, ax)


def warned(result: CMIResult) -> CMIResult:
    """The same, after a `RowOrderWarning` if it calls for one."""
    warn_of(result._finding.doubt)
    return result
