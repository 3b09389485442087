"""What the procedure asks of a statistic."""

from typing import Protocol

import numpy as np

from cmitest._runtime.threads import Report


class Statistic(Protocol):
    """A measure of dependence on one sample, larger for more. It must pickle, to be sent to a cluster."""

    @property
    def batch_size(self) -> int:
        """How many surrogates it pays to take together."""

    def values(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        """The value for each surrogate, in which a row takes the X of row `donors[surrogate, column, row]`.

        A value depends neither on the rest of the batch nor on `threads`. `report` is passed
        each share of the batch that is done.
        """
