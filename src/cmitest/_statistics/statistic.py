"""What the procedure asks of a statistic."""

from typing import NamedTuple, Protocol

import numpy as np

from cmitest._runtime.threads import Report
from cmitest._runtime.vector import LANES
from cmitest._surrogates.shuffles import Shuffle

BATCH_VALUES = 1 << 22  # speed only: the donors in a batch, which bounds its memory


class Statistic(Protocol):
    """A measure of dependence on one sample, or several. It must pickle, to be sent to a cluster."""

    batch_size: int  # how many surrogates it pays to take together

    def values(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        """The value or values for each surrogate, in which a row takes the X of row `donors[surrogate, row]`.

        A value depends neither on the rest of the batch nor on `threads`. `report` is passed
        each share of the batch that is done.
        """


def batch_for(n: int) -> int:
    return LANES * min(max(BATCH_VALUES // (LANES * n), 1), 16)


class Trial(NamedTuple):
    """Statistics that share their surrogates."""

    shuffle: Shuffle
    n: int  # the rows, or other units, that it draws donors for
    statistics: tuple[Statistic, ...]
