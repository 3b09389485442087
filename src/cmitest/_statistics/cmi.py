"""The statistic of Runge (2018): the nearest-neighbour estimate of conditional mutual information."""

import numpy as np

from cmitest._data.sample import Sample, coordinates
from cmitest._knn.batch import Engine
from cmitest._knn.single import estimate
from cmitest._runtime.threads import Report
from cmitest._statistics.statistic import Statistic


def estimate_cmi(sample: Sample, k: int, threads: int, report: Report = None) -> float:
    """The estimate on the data alone, in nats. It is 0 if X or Y is constant."""
    return estimate(*coordinates(sample, k), k, threads, report) if sample.x and sample.y else 0.0


class NeighbourCMI(Statistic):
    """The estimate on surrogates. With no Z, their donors must be permutations."""

    def __init__(self, sample: Sample, k: int) -> None:
        self._engine = Engine(*coordinates(sample, k), k)
        self.batch_size = self._engine.batch_size

    def values(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        return self._engine.statistics(donors, threads, report)
